"""Train, save and score the stages of a run, one after another; then audit the last and write the report."""

import hashlib
import json
import logging
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path

import jax
from threadpoolctl import threadpool_limits

from manifold_jax import store
from manifold_jax.data import Dataset
from manifold_jax.errors import ManifoldError
from manifold_jax.geometry import KINDS
from manifold_jax.models import Run, Settings
from manifold_jax.precision import single_precision
from manifold_jax.report import write_report
from manifold_jax.store.manifest import to_json
from manifold_jax.training import TrainingData, describe_devices, fit, mesh_of, on_all_hosts

log = logging.getLogger(__name__)


def default_folder(settings: Settings) -> Path:
    """A folder under `runs/` that no other settings would choose."""
    name = "ladder" if len(settings.stages) > 1 else settings.stages[0].name
    shapes = "-".join(re.sub(r"\W+", "-", site.geometry.name) for site in settings.sites[:4])
    digest = hashlib.sha256(json.dumps(to_json(settings)).encode()).hexdigest()
    return Path("runs", f"{name}-{shapes}-{digest[:8]}")


@single_precision()
def run_stages(settings: Settings, data: Dataset, folder: Path) -> store.Record:
    """Fill a run's folder. What it already holds is kept.

    With several hosts, all of them train, and the first one scores and writes.
    """
    for kind in {type(site.geometry) for site in settings.sites} - set(KINDS.values()):
        raise ManifoldError(f"A folder cannot store a {kind.__name__}. Use mj.plant, or make the shape with mj.tube.")
    writer, record = jax.process_index() == 0, store.Record(settings, folder, data)
    with store.claimed(folder, settings) if writer else nullcontext():
        log.info("%s", describe_devices(mesh_of(settings, settings.stages[-1]), len(settings.seeds)))
        if writer:
            store.save_splits(folder, data)
            if settings.pretrained:
                store.save_network(folder, settings.pretrained)
        with _meanwhile(record):
            record.runs = {run.stage: run for run in _stages(settings, data, folder, writer)}
        if writer:
            if record.run().sites:
                store.save_results(folder, audit=record.audit())
            store.save_results(folder, record.metrics)
            write_report(record)
    on_all_hosts(True)  # so that no host goes on before the folder is whole
    return record


@contextmanager
def _meanwhile(record: store.Record) -> Iterator[None]:
    """One seed of the built-in network leaves a core idle, which makes what the audit will compare it with."""
    settings, last = record.settings, record.settings.stages[-1]
    trained = store.stage_path(record.folder or "", last.name).exists()
    if trained or settings.pretrained or settings.seeds[1:] or last.kind == "plain" or jax.process_count() > 1:
        yield
        return
    # The limit is shared by all threads, so one that covers both keeps rounding the same from run to run.
    with threadpool_limits(1), ThreadPoolExecutor(1) as pool:
        prepared = pool.submit(record.held_out.prepare)
        yield
        prepared.result()


def _stages(settings: Settings, data: Dataset, folder: Path, writer: bool) -> Iterator[Run]:
    rows, weights = (
        cache(lambda: TrainingData.of(data, len(settings.seeds), settings.network(settings.stages[0]))),
        None,
    )
    for stage, following in zip(settings.stages, [*settings.stages[1:], None], strict=True):
        saved, start = store.stage_path(folder, stage.name).exists(), time.perf_counter()
        continued = following is not None and following.kind == stage.kind
        snapshot = store.Snapshot(folder, stage.name)
        if on_all_hosts(saved):
            log.info("%s: already in %s, kept as it is", stage.name, folder)
            run, weights = store.restore_stage(folder, stage.name)
        else:
            run, weights = fit(settings, stage, rows(), weights, snapshot if jax.process_count() == 1 else None)
            if writer and not saved:
                store.save_stage(folder, run, weights if continued else None)
            log.info("%s: %d steps in %.1f s", stage.name, stage.steps, time.perf_counter() - start)
        if writer:
            snapshot.discard()
        weights = weights if continued else None
        yield run
