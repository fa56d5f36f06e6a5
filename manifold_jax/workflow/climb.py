"""Train, save and score the stages of a run, one after another."""

import hashlib
import json
import logging
import time
from pathlib import Path

from manifold_jax.data import Dataset
from manifold_jax.evaluation import evaluate, save_metrics
from manifold_jax.run import Run, Settings, claimed, restore_stage, save_splits, save_stage, stage_path
from manifold_jax.training import fit, training_rows

log = logging.getLogger(__name__)


def default_folder(settings: Settings) -> Path:
    """A folder under `runs/` that no other settings would choose."""
    name = "ladder" if len(settings.stages) > 1 else settings.stages[0].name
    shapes = "-".join(type(site.geometry).__name__.lower() for site in settings.sites)
    digest = hashlib.sha256(json.dumps(settings.to_json()).encode()).hexdigest()
    return Path("runs", f"{name}-{shapes}-{digest[:8]}")


def climb(settings: Settings, data: Dataset, folder: Path) -> Run:
    """Fill a run's folder and return its last stage. Stages that the folder already holds are kept."""
    with claimed(folder, settings):
        if not (folder / "stages").exists():
            save_splits(folder, data)
        rows, weights, architecture, measurements = training_rows(data, settings), None, None, []
        for stage in settings.stages:
            if stage_path(folder, stage.name).exists():
                log.info("%s: already in %s, kept as it is", stage.name, folder)
                run, weights = restore_stage(folder, stage.name)
            else:
                start = time.perf_counter()
                run, weights = fit(settings, stage, rows, weights if stage.architecture == architecture else None)
                save_stage(folder, run, weights)
                log.info("%s: %d steps in %.1f s", stage.name, stage.steps, time.perf_counter() - start)
            architecture = stage.architecture
            measurements += evaluate(run, data)
        save_metrics(folder, measurements)
    return run
