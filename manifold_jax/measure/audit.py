"""Audit every seed and feature of a run."""

from collections import deque
from collections.abc import Iterator

import jax
import numpy as np
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from manifold_jax.codes import Site
from manifold_jax.errors import ManifoldError
from manifold_jax.measure import along, beside, language, use
from manifold_jax.measure.advice import advice
from manifold_jax.measure.effects import shape_metrics
from manifold_jax.measure.hiding import hiding
from manifold_jax.measure.intervals import estimate
from manifold_jax.measure.layers import Layer
from manifold_jax.measure.probing import Leaks, workers
from manifold_jax.measure.results import CLAIMS, FAIL, HIDDEN, IDLE, PASS, UNSURE, USED, Audit, SeedAudit, worst
from manifold_jax.measure.reverse import reverse_leak
from manifold_jax.measure.rules import FEWEST_ROWS, RULES, VERSION, Evidence, judge
from manifold_jax.measure.sample import HeldOut, Sample, class_counts, live_channels, outside
from manifold_jax.measure.verdict import claims, run_summary, seed_summary
from manifold_jax.models import Run, Settings
from manifold_jax.precision import single_precision

# A label that is not learnt meets these.
NEEDS_LEARNING = ("target_auc", "target_accuracy", "complement_probe", "worst_probe", "linear_probe", "whitened_probe")


@single_precision()
def audit_models(run: Run, held_out: HeldOut) -> Audit:
    if not run.features:
        raise ManifoldError(f"Stage {run.stage} is a plain network with nothing to audit. Choose a planted stage.")
    results = []
    ordinary = {model.seed: language.unchanged(model, held_out.prose) for model in run.models() if held_out.answers}
    bar = tqdm(total=len(run.seeds) * len(run.features), desc="audit", unit="seed", disable=None, leave=False)
    with bar, threadpool_limits(1):  # scikit-learn's threads spin when the cores are busy
        for site in run.sites:
            if (sample := held_out.sample(site)) is None:
                results += [_unmeasured(seed, site, held_out.counts(site)) for seed in run.seeds]
                continue
            for seen, unseen, leaks, nulls in _probed(run, sample):
                results.append(_examine(sample, seen, unseen, leaks, nulls, ordinary.get(seen.model.seed, {})))
                bar.update()
    return {
        "rules": VERSION,
        "weights": run.digest,
        "stage": run.stage,
        "split": held_out.split,
        "set_aside": held_out.unseen[1],
        "verdict": worst(result["verdict"] for result in results),
        "summary": run_summary(results, held_out.split, held_out.unseen[1], _caveat(run.settings, results)),
        "results": results,
    }


def _probed(run: Run, sample: Sample) -> Iterator[tuple[Layer, Layer, Leaks, Leaks]]:
    """Each seed's layers, what probes find in them, and the first seed's nulls. Later seeds are probed meanwhile."""
    submit, ahead = workers(0 if run.settings.pretrained else len(run.seeds))  # a transformer's layers are large
    waiting, nulls = deque[tuple](), None
    for model in run.models():
        readable = sample.readable(layers := sample.layers(model))
        nulls = nulls or submit(sample.prober.nulls, readable)
        waiting.append((*layers, submit(sample.prober.leaks, readable)))
        while len(waiting) > ahead * (model.seed != run.seeds[-1]):
            seen, unseen, leaks = waiting.popleft()
            _ = sample.plain_aucs, sample.floors  # while the workers start
            yield seen, unseen, leaks.result(), nulls.result()


def _judged(settings: Settings) -> tuple[str, ...]:
    """Another network may have routes that the site does not see, so there hiding is only reported."""
    return (USED,) if settings.modules or settings.pretrained else CLAIMS


def _caveat(settings: Settings, results: list[SeedAudit]) -> str:
    hidden, passed = worst(one["claims"][HIDDEN] for one in results), all(one["verdict"] == PASS for one in results)
    if settings.pretrained:
        found = f" Probes also find the label outside the code: there it is present{' but unused' * passed}."
        return " In a transformer it judges use alone." + found * (hidden == FAIL)
    return f" In your own network it judges use alone; on hiding, it finds: {hidden}." * bool(settings.modules)


def _unmeasured(seed: int, site: Site, rows: dict[str, list[int]]) -> SeedAudit:
    held, train = rows["held-out"], rows["train"]
    cause = f"the rarest class or range has {min(held)} unseen held-out rows, and {min(train)} training rows"
    if site.binary:
        cause = f"{held[1]} positive and {held[0]} negative held-out rows are unseen, beside {train[1]} and {train[0]}"
        cause += " training rows"
    return {
        "seed": seed,
        "feature": site.label,
        "verdict": UNSURE,
        "claims": dict.fromkeys(CLAIMS, UNSURE),
        "summary": f"Too few rows to measure anything: {cause}.\n"
        f"Try: Give at least {FEWEST_ROWS} held-out rows of each class that occur in no other split.",
        "checks": [],
        "probes": [],
        "floor": None,
        "use": {},
        "flips": {},
        "reverse_leak": {},
        "health": {},
        "rows": rows,
    }


def _examine(
    sample: Sample, seen: Layer, unseen: Layer, leaks: Leaks, nulls: Leaks, given: dict[str, Evidence]
) -> SeedAudit:
    model, site, y, code, before = unseen.model, sample.site, sample.y, unseen.code, unseen.outputs
    aucs = sample.aucs(model, unseen)
    (edits, flips), rest = use.swaps(sample, unseen), outside(model.sites, unseen.h)
    evidence: dict[str, Evidence | str] = {
        **hiding(sample, rest, leaks, nulls),
        **use.learning(sample, aucs, before),
        **use.reading(sample, unseen, edits["interchange"]),
        **use.side_effects(sample, edits["off_target_flips"], flips),
    }
    if model.settings.pretrained:
        evidence |= beside.neighbours(sample, unseen, edits["random_channels"])
    figures = {name: one.draws[0] for name, one in given.items()}
    if answers := sample.source.answers:
        said, more = language.saying(sample, unseen, answers)
        evidence, figures = evidence | given | said, figures | more
    if judge("learnt", evidence["learnt"], sample.rarer)["verdict"] == FAIL:
        for name in NEEDS_LEARNING:
            if isinstance(one := evidence.get(name), Evidence):
                evidence[name] = one._replace(idle=one.idle or "the label is not learnt")
    checks = [
        judge(name, evidence[name], len(y) if name in ("live_channels", *given) else sample.rarer)
        for name in RULES
        if name in evidence
    ]
    outcomes = {check["name"]: check["verdict"] for check in checks}
    failed = {name for name, outcome in outcomes.items() if outcome == FAIL}
    for check in checks:
        check["advice"] = advice(check, failed, model, sample, sample.accuracy(before)[0])

    verdicts = claims(checks)
    if verdicts[HIDDEN] == PASS and outcomes["complement_probe"] == IDLE:
        verdicts[HIDDEN] = IDLE  # a live complement alone shows nothing hidden
    health = {
        "mean_auc": np.nanmean(aucs[:, 0]),
        "plain_mean_auc": np.nanmean(sample.plain_aucs[:, 0]),
        "target_auc": aucs[sample.own, 0],
        "plain_target_auc": sample.plain_aucs[sample.own, 0],
        f"plain_{'balanced_accuracy' if site.kind.discrete else 'r2'}": sample.accuracy(sample.plain_logits)[0],
        "live_channels": live_channels(rest),
    }
    if model.settings.pretrained:
        beside.present_but_unused(checks)
        health |= beside.naturalness(unseen) | figures
    if site.radial:
        health |= jax.device_get(shape_metrics(site.shell, code, y))
        health["anchor_surface_coverage"] = sample.anchor_coverage[0]
    else:
        health |= along.shape_metrics(site, code, sample.held_out.labels, before)
    return {
        "seed": model.seed,
        "feature": site.label,
        "verdict": worst([*map(verdicts.__getitem__, _judged(model.settings)), outcomes["live_channels"]]),
        "claims": verdicts,
        "summary": seed_summary(checks),
        "checks": checks,
        "probes": [
            {
                "reads": key[0],
                "model": key[1],
                "fitted_on": key[2],
                "auc": estimate(auc[0]),
                "null": estimate(nulls[key][0]),
            }
            for key, auc in leaks.items()
        ],
        "floor": estimate(sample.floor),
        "use": {name: estimate(draws) for name, draws in edits.items()},
        "flips": {head.label: float(draws[0]) for head, draws in zip(sample.heads, flips, strict=True)},
        "reverse_leak": reverse_leak(sample, seen.code, code),
        "health": {name: float(value) for name, value in health.items()},
        "rows": {"train": class_counts(sample.train, site), "held-out": class_counts(sample.held_out, site)},
    }
