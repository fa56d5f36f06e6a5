"""Train, save and score the stages of a run, one after another, and audit the last."""

import hashlib
import json
import logging
import re
import time
from pathlib import Path

from manifold_jax.audit import PASS, audit_run, save_audit
from manifold_jax.data import Dataset
from manifold_jax.evaluation import Measurement, evaluate, save_metrics
from manifold_jax.run import Run, Settings, claimed, restore_stage, save_splits, save_stage, stage_path
from manifold_jax.training import fit, training_material

log = logging.getLogger(__name__)


def default_folder(settings: Settings) -> Path:
    """A folder under `runs/` that no other settings would choose."""
    name = "ladder" if len(settings.stages) > 1 else settings.stages[0].name
    shapes = "-".join(re.sub(r"\W+", "-", site.geometry.name) for site in settings.sites[:4])
    digest = hashlib.sha256(json.dumps(settings.to_json()).encode()).hexdigest()
    return Path("runs", f"{name}-{shapes}-{digest[:8]}")


def climb(settings: Settings, data: Dataset, folder: Path) -> Run:
    """Fill a run's folder and return its last stage. Stages that the folder already holds are kept."""
    with claimed(folder, settings):
        if not (folder / "stages").exists():
            save_splits(folder, data)
        material, weights, architecture, measurements = training_material(data, settings), None, None, []
        for stage in settings.stages:
            if stage_path(folder, stage.name).exists():
                log.info("%s: already in %s, kept as it is", stage.name, folder)
                run, weights = restore_stage(folder, stage.name)
            else:
                start = time.perf_counter()
                run, weights = fit(settings, stage, material, weights if stage.architecture == architecture else None)
                save_stage(folder, run, weights)
                log.info("%s: %d steps in %.1f s", stage.name, stage.steps, time.perf_counter() - start)
            architecture = stage.architecture
            measurements += evaluate(run, data)
        if run.features:
            audit = audit_run(run, data)
            save_audit(folder, audit)
            log.log(logging.INFO if audit["verdict"] == PASS else logging.WARNING, "%s", audit["summary"])
            measurements += [
                Measurement(run.stage, result["seed"], result["feature"], check["name"], check["figure"]["value"])
                for result in audit["results"]
                for check in result["checks"]
                if check["name"] == "complement_probe"
            ]
        save_metrics(folder, measurements)
    return run
