"""Train, save and score the stages of a run, one after another; then audit the last and write the report."""

import hashlib
import json
import logging
import re
import time
from collections.abc import Iterator
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import jax

from manifold_jax.audit import PASS, audit_run, save_audit, saved_audit
from manifold_jax.data import Dataset
from manifold_jax.evaluation import Measurement, evaluate, save_metrics
from manifold_jax.precision import single_precision
from manifold_jax.report import write_report
from manifold_jax.run import Run, Settings, claimed, restore_stage, save_splits, save_stage, stage_path
from manifold_jax.training import describe_devices, fit, on_all_hosts, training_material

log = logging.getLogger(__name__)


def default_folder(settings: Settings) -> Path:
    """A folder under `runs/` that no other settings would choose."""
    name = "ladder" if len(settings.stages) > 1 else settings.stages[0].name
    shapes = "-".join(re.sub(r"\W+", "-", site.geometry.name) for site in settings.sites[:4])
    digest = hashlib.sha256(json.dumps(settings.to_json()).encode()).hexdigest()
    return Path("runs", f"{name}-{shapes}-{digest[:8]}")


@single_precision()
def climb(settings: Settings, data: Dataset, folder: Path) -> Run:
    """Fill a run's folder and return its last stage. What the folder already holds is kept.

    With several hosts, all of them train, and the first one scores and writes.
    """
    writer = jax.process_index() == 0
    with claimed(folder, settings) if writer else nullcontext():
        log.info("%s", describe_devices(len(settings.seeds)))
        if writer:
            save_splits(folder, data)
        runs = list(_stages(settings, data, folder, writer))
        if writer:
            save_metrics(
                folder, [*(row for run in runs for row in evaluate(run, data)), *_audit(runs[-1], data, folder)]
            )
            write_report(folder)
    on_all_hosts(True)  # so that no host goes on before the folder is whole
    return runs[-1]


def _stages(settings: Settings, data: Dataset, folder: Path, writer: bool) -> Iterator[Run]:
    material, weights, architecture = cache(lambda: training_material(data, settings)), None, None
    for stage in settings.stages:
        saved, start = stage_path(folder, stage.name).exists(), time.perf_counter()
        if on_all_hosts(saved):
            log.info("%s: already in %s, kept as it is", stage.name, folder)
            run, weights = restore_stage(folder, stage.name)
        else:
            run, weights = fit(settings, stage, material(), weights if stage.architecture == architecture else None)
            if writer and not saved:
                save_stage(folder, run, weights)
            log.info("%s: %d steps in %.1f s", stage.name, stage.steps, time.perf_counter() - start)
        architecture = stage.architecture
        yield run


def _audit(run: Run, data: Dataset, folder: Path) -> list[Measurement]:
    """Save the audit, and return the one figure of it that `evaluate` lacks."""
    if not run.features:
        return []
    audit = saved_audit(folder, run) or audit_run(run, data)
    save_audit(folder, audit)
    log.log(logging.INFO if audit["verdict"] == PASS else logging.WARNING, "%s", audit["summary"])
    return [
        Measurement(run.stage, result["seed"], result["feature"], check["name"], check["figure"]["value"])
        for result in audit["results"]
        for check in result["checks"]
        if check["name"] == "complement_probe" and check["figure"]
    ]
