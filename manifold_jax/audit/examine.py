"""Audit every seed and feature of a run."""

import os

import jax
import numpy as np
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from manifold_jax.audit.intervals import constant, figure, largest
from manifold_jax.audit.results import Audit, SeedAudit, worst
from manifold_jax.audit.reverse import reverse_leak
from manifold_jax.audit.sample import Sample, plain_model
from manifold_jax.audit.use import swaps
from manifold_jax.audit.verdict import excused, first_remedy, judge, run_summary, seed_summary
from manifold_jax.data import Dataset
from manifold_jax.errors import ManifoldError
from manifold_jax.evaluation import live_channels, shape_metrics
from manifold_jax.run import Run, load, load_splits


def audit_run(run: Run | str | os.PathLike, data: Dataset | None = None, split: str = "test") -> Audit:
    """Audit a run's folder afresh, or a `Run` on the data given, with `split` as the held-out rows."""
    if not isinstance(run, Run):
        return audit_run(load(run), data or load_splits(run), split)
    if data is None:
        raise ManifoldError("A Run holds no rows. Pass its folder in its place, or add mj.load_splits(folder).")
    if not run.features:
        raise ManifoldError(f"Stage {run.stage} is a plain network with nothing to audit. Choose a planted stage.")
    data = data.select(run.label_names)
    held_out, plain, results = data.split(split), plain_model(run, data), []
    bar = tqdm(total=len(run.seeds) * len(run.features), desc="audit", unit="seed", disable=None, leave=False)
    with bar, threadpool_limits(1):  # scikit-learn's threads spin when the cores are busy
        for site in run.model.sites:
            sample = Sample.of(site, data.train, held_out, plain)
            nulls = sample.nulls(run.only(run.seeds[0]))
            for seed in run.seeds:
                results.append(_examine(run.only(seed), sample, nulls))
                bar.update()
    verdict = worst(result["verdict"] for result in results)
    return {"stage": run.stage, "split": split, "verdict": verdict, "summary": run_summary(results), "results": results}


def _examine(run: Run, sample: Sample, nulls: dict[tuple[str, str, str], np.ndarray]) -> SeedAudit:
    site, y = sample.site, sample.y
    seen, unseen = sample.layers(run)
    seen_code, code = (np.asarray(site.code(h)) for h in (seen, unseen))
    leaks, (use, flips) = sample.leaks(seen, unseen), swaps(run, sample, unseen)
    (mean_auc, target_auc), (plain_mean_auc, plain_target_auc) = sample.task_aucs(run), sample.plain_aucs

    def leak(reads: str) -> tuple[np.ndarray, np.ndarray]:
        aucs, chance = ([auc for key, auc in table.items() if key[0] == reads] for table in (leaks, nulls))
        return largest(*aucs), largest(excused(sample.floor), *chance, constant(0.5))

    compared = {
        "complement_probe": leak("complement"),
        "linear_probe": leak("layer"),
        "interchange": (use["interchange"], sample.plain_accuracy),
        "off_target_flips": (use["off_target_flips"], constant(0.0)),
        "mean_auc": (mean_auc, plain_mean_auc),
        "surface_coverage": (sample.surface_coverage(code), sample.anchor_coverage),
    }
    remedy = first_remedy(sample.floor, sealed=bool(run.settings.stage(run.stage).architecture.gate))
    checks = [judge(name, *pair, int(np.bincount(y).min()), remedy) for name, pair in compared.items()]
    health = {
        "mean_auc": mean_auc[0],
        "plain_mean_auc": plain_mean_auc[0],
        "target_auc": target_auc[0],
        "plain_target_auc": plain_target_auc[0],
        "plain_balanced_accuracy": sample.plain_accuracy[0],
        "live_channels": live_channels(np.delete(unseen, site.channels, axis=1)),
        **jax.device_get(shape_metrics(site.geometry, code, y)),
        "anchor_surface_coverage": sample.anchor_coverage[0],
    }
    return {
        "seed": run.seeds[0],
        "feature": site.label,
        "verdict": worst(check["verdict"] for check in checks),
        "summary": seed_summary(checks),
        "checks": checks,
        "probes": [
            {"reads": key[0], "model": key[1], "fitted_on": key[2], "auc": figure(auc), "null": figure(nulls[key])}
            for key, auc in leaks.items()
        ],
        "floor": figure(sample.floor),
        "use": {name: figure(draws) for name, draws in use.items()},
        "flips": dict(zip(run.label_names, flips.tolist(), strict=True)),
        "reverse_leak": reverse_leak(sample, run.label_names, seen_code, code),
        "health": {name: float(value) for name, value in health.items()},
        "rows": {"train": np.bincount(sample.train_y).tolist(), "held-out": np.bincount(y).tolist()},
    }
