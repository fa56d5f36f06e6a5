"""The fixed suite of challenges, built from the built-in data and two public models."""

import json
import logging
import os
from collections.abc import Sequence
from typing import NamedTuple

from manifold_jax import recipes
from manifold_jax.challenge.making import make
from manifold_jax.challenge.public import check_track
from manifold_jax.challenge.scoring import SUITE
from manifold_jax.data import load_data
from manifold_jax.errors import ManifoldError
from manifold_jax.folders import cache_folder, check_empty, output_path, written
from manifold_jax.measure import PASS
from manifold_jax.store import Record, reading
from manifold_jax.workflow.plan import Options, plan
from manifold_jax.workflow.stages import default_folder, run_stages

log = logging.getLogger(__name__)


class Task(NamedTuple):
    data: str | None  # None is the built-in corpus
    label: str
    shape: str
    network: str | None = None


VERSION = 1  # raise it when a task, its data, its recipe or the disguise changes
TASKS = {  # from easy to hard
    "line": Task("reviews", "rating", "line"),
    "ring": Task("reviews", "day", "ring"),
    "sphere": Task(None, "country", "sphere"),
    "helix": Task("reviews", "rating", "helix"),
    "trefoil": Task(None, "country", "trefoil"),
    "bert": Task(None, "country", "sphere", "sentence-transformers/all-MiniLM-L6-v2"),
    "gpt2": Task("weekdays", "day", "ring", "distilbert/distilgpt2"),
}
SEEDS = 3  # the first whose audit passes is taken


def build_suite(out: str | os.PathLike, only: Sequence[str] | None = None, track: str = "weights") -> None:
    """Write each challenge, or `only` some, in a folder of its name. Those that `out` already holds are kept."""
    check_track(track)
    folder, names = (
        output_path(out),
        [name.strip().lower() for name in ([only] if isinstance(only, str) else only or TASKS)],
    )
    if unknown := [name for name in names if name not in TASKS]:
        raise ManifoldError(f"The suite has no challenge {unknown[0]!r}. Choose from: {', '.join(TASKS)}.")
    about = {"version": VERSION, "track": track, "challenges": {name: task._asdict() for name, task in TASKS.items()}}
    if (folder / SUITE).exists():
        with reading(folder / SUITE, "Choose another --out."):
            held = json.loads((folder / SUITE).read_bytes())
            if held != about:
                raise ManifoldError(
                    f"{folder} holds version {held['version']} of the suite, on the {held['track']} track. "
                    "Give that --track, or choose another --out."
                )
    else:
        check_empty(folder)
        with written(folder / SUITE) as file:
            file.write(json.dumps(about, indent=1).encode())
    for name in (name for name in TASKS if name in names):
        if not all((folder / name / part).is_dir() for part in ("public", "answer")):
            log.info("Building %s.", name)
            make(_passed(name, TASKS[name]), folder / name, secret=f"suite {VERSION} {name}", track=track)


def _passed(name: str, task: Task) -> Record:
    """Runs are kept in the cache, so that the other track, or a build that was stopped, need not train again."""
    data, stages = load_data(task.data, targets=[task.label]), [recipes.stage_named(recipes.DEFAULT)]
    for seed in range(SEEDS):
        settings, rows = plan(data, {task.label: task.shape}, stages, Options(network=task.network, seed=seed))
        folder = cache_folder() / f"suite-{VERSION}" / default_folder(settings).name
        finished = (folder / "report.html").exists()
        record = Record.of(folder) if finished else run_stages(settings, rows, folder)
        if record.audit()["verdict"] == PASS:
            return record
    raise ManifoldError(f"No seed of {name} passed its audit; see {folder}. Build the others with --only.")
