"""Audit every seed and feature of a run."""

import os
from collections.abc import Sequence
from functools import cache

import jax
import numpy as np
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from manifold_jax.audit import use
from manifold_jax.audit.advice import advice
from manifold_jax.audit.hiding import hiding, outside_codes
from manifold_jax.audit.intervals import figure
from manifold_jax.audit.results import CLAIMS, FAIL, IDLE, PASS, UNSURE, Audit, SeedAudit, worst
from manifold_jax.audit.reverse import reverse_leak
from manifold_jax.audit.rules import FEWEST_ROWS, RULES, VERSION, Evidence, judge
from manifold_jax.audit.sample import Leaks, Sample, plain_model
from manifold_jax.audit.saved import digest
from manifold_jax.audit.unseen import unseen_rows
from manifold_jax.audit.verdict import claims, run_summary, seed_summary
from manifold_jax.data import SPLITS, Dataset, Split
from manifold_jax.errors import ManifoldError
from manifold_jax.evaluation import live_channels, shape_metrics
from manifold_jax.model import Site
from manifold_jax.precision import single_precision
from manifold_jax.run import Run, load, load_splits

MEASURABLE = 2  # rows of each class, without which no probe can be fitted and scored
NEEDS_LEARNING = ("target_auc", "target_accuracy", "complement_probe", "linear_probe")  # an unlearnt label meets these


def audit_run(run: Run | str | os.PathLike, data: Dataset | None = None, split: str = "test") -> Audit:
    """Audit a run's folder afresh, or a `Run` on the data given, with `split` as the held-out rows."""
    if not isinstance(run, Run):
        own = load_splits(run)
        return _audit(load(run), data or own, split, [own] * bool(data))
    if data is None:
        raise ManifoldError("A Run holds no rows. Pass its folder in its place, or add mj.load_splits(folder).")
    return _audit(run, data, split, [])


@single_precision()
def _audit(run: Run, data: Dataset, split: str, trained_on: Sequence[Dataset]) -> Audit:
    if not run.features:
        raise ManifoldError(f"Stage {run.stage} is a plain network with nothing to audit. Choose a planted stage.")
    data = data.select(run.label_names)
    given, plain, results = data.split(split), cache(lambda: plain_model(run, data)), []
    run.hidden(given.vectors[:1])  # refuses vectors of another width
    known = [one.split(name) for one in (data, *trained_on) for name in SPLITS[: max(1, SPLITS.index(split))]]
    bar = tqdm(total=len(run.seeds) * len(run.features), desc="audit", unit="seed", disable=None, leave=False)
    with bar, threadpool_limits(1):  # scikit-learn's threads spin when the cores are busy
        held_out, aside = unseen_rows(given, known, by_text=bool(data.encoder))
        for site in run.model.sites:
            rows = {"train": _classes(data.train, site), "held-out": _classes(held_out, site)}
            if min(min(counts) for counts in rows.values()) < MEASURABLE:
                results += [_unmeasured(seed, site, rows) for seed in run.seeds]
                continue
            sample = Sample.of(site, data.train, held_out, plain())
            nulls = sample.nulls(run.only(run.seeds[0]))
            for seed in run.seeds:
                results.append(_examine(run.only(seed), sample, nulls))
                bar.update()
    return {
        "rules": VERSION,
        "weights": digest(run),
        "stage": run.stage,
        "split": split,
        "set_aside": aside,
        "verdict": worst(result["verdict"] for result in results),
        "summary": run_summary(results, split, aside),
        "results": results,
    }


def _classes(rows: Split, site: Site) -> list[int]:
    return np.bincount(rows.labels[:, site.column], minlength=2).tolist()


def _unmeasured(seed: int, site: Site, rows: dict[str, list[int]]) -> SeedAudit:
    (negatives, positives), train = rows["held-out"], rows["train"]
    return {
        "seed": seed,
        "feature": site.label,
        "verdict": UNSURE,
        "claims": dict.fromkeys(CLAIMS, UNSURE),
        "summary": f"Too few rows to measure anything: {positives} positive and {negatives} negative held-out rows are "
        f"unseen, beside {train[1]} and {train[0]} training rows.\n"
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


def _examine(run: Run, sample: Sample, nulls: Leaks) -> SeedAudit:
    site, y = sample.site, sample.y
    seen, unseen = sample.layers(run)
    seen_code, code = (np.asarray(site.code(h)) for h in (seen, unseen))
    before, aucs, leaks = np.asarray(run.tail(unseen[None]))[0], sample.aucs(run), sample.leaks(seen, unseen)
    edits, flips = use.swaps(run, sample, unseen, before)
    evidence: dict[str, Evidence | str] = {
        **hiding(run, sample, unseen, leaks, nulls),
        **use.learning(sample, aucs, before),
        **use.reading(run, sample, unseen, before, edits["interchange"]),
        **use.side_effects(sample, edits["off_target_flips"], flips),
    }
    if judge("learnt", evidence["learnt"], sample.rarer)["verdict"] == FAIL:
        for name in NEEDS_LEARNING:
            if isinstance(one := evidence[name], Evidence):
                evidence[name] = one._replace(idle=one.idle or "the label is not learnt")
    checks = [judge(name, evidence[name], len(y) if name == "live_channels" else sample.rarer) for name in RULES]
    failed = {check["name"] for check in checks if check["verdict"] == FAIL}
    for check in checks:
        check["advice"] = advice(check, failed, run, sample, sample.accuracy(before)[0])

    verdicts = claims(checks)
    if verdicts["hidden"] == PASS and checks[0]["verdict"] == IDLE:
        verdicts["hidden"] = IDLE  # a live complement alone shows nothing hidden
    health = {
        "mean_auc": np.nanmean(aucs[:, 0]),
        "plain_mean_auc": np.nanmean(sample.plain_aucs[:, 0]),
        "target_auc": aucs[site.column, 0],
        "plain_target_auc": sample.plain_aucs[site.column, 0],
        "plain_balanced_accuracy": sample.accuracy(sample.plain_logits)[0],
        "live_channels": live_channels(outside_codes(run, unseen)),
        **jax.device_get(shape_metrics(site.geometry, code, y)),
        "anchor_surface_coverage": sample.anchor_coverage[0],
    }
    return {
        "seed": run.seeds[0],
        "feature": site.label,
        "verdict": worst(verdicts.values()),
        "claims": verdicts,
        "summary": seed_summary(checks),
        "checks": checks,
        "probes": [
            {"reads": key[0], "model": key[1], "fitted_on": key[2], "auc": figure(auc), "null": figure(nulls[key])}
            for key, auc in leaks.items()
        ],
        "floor": figure(sample.floor),
        "use": {name: figure(draws) for name, draws in edits.items()},
        "flips": dict(zip(run.label_names, flips[:, 0].tolist(), strict=True)),
        "reverse_leak": reverse_leak(sample, run.label_names, seen_code, code),
        "health": {name: float(value) for name, value in health.items()},
        "rows": {"train": _classes(sample.train, site), "held-out": _classes(sample.held_out, site)},
    }
