"""A stage's weights on disk. A checkpoint takes its name once it has been read back, so one that exists is whole.

Orbax never sees a user's path, since it takes brackets as a pattern and backslashes as separators. It works on a copy.
"""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp

from manifold_jax.errors import ManifoldError
from manifold_jax.models import Run
from manifold_jax.store.folder import load_settings, reading


def stage_path(folder: str | os.PathLike, stage: str) -> Path:
    return Path(folder, "stages", stage).expanduser().absolute()


def _checkpointer() -> ocp.Checkpointer:
    """For this host alone: the trees are whole NumPy arrays, so no other has a part to play."""
    host = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(
        primary_host=host, active_processes={host}, barrier_sync_key_prefix=str(host)
    )
    return ocp.Checkpointer(ocp.PyTreeCheckpointHandler(multiprocessing_options=alone), multiprocessing_options=alone)


def save_stage(folder: Path, run: Run, weights: Mapping[str, Any] | None) -> None:
    """Save a stage, with its unfolded `weights` if the next stage goes on from them."""
    tree = jax.device_get({"params": run.params, "losses": run.losses} | ({"weights": weights} if weights else {}))
    path, part = stage_path(folder, run.stage), stage_path(folder, f"{run.stage}.part")
    shutil.rmtree(part, ignore_errors=True)
    try:
        _write(part, tree)
        if not all(jax.tree.leaves(jax.tree.map(np.array_equal, _read(part), tree))):
            raise ValueError("the weights that were read back are not those that were written")
    except (ValueError, OSError) as error:  # Orbax's storage raises the first
        raise OSError(
            f"Cannot save stage {run.stage} in {folder} by way of {tempfile.gettempdir()}, which TMPDIR moves: "
            f"{str(error).partition(' [source')[0]}"
        ) from error
    part.rename(path)


def _write(path: Path, tree: dict[str, Any]) -> None:
    with tempfile.TemporaryFile() as room:  # a full disk would make Orbax's threads print tracebacks
        room.write(bytes(2**18 + sum(leaf.nbytes for leaf in jax.tree.leaves(tree))))
    with tempfile.TemporaryDirectory() as scratch:
        _checkpointer().save(Path(scratch, "stage"), tree)
        shutil.copytree(Path(scratch, "stage"), path)


def _read(path: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        return _checkpointer().restore(shutil.copytree(path, Path(scratch, "stage")))


def restore_stage(folder: str | os.PathLike, stage: str | None) -> tuple[Run, dict[str, Any] | None]:
    settings = load_settings(folder)
    stage = settings.stage(stage).name
    path = stage_path(folder, stage)
    if not path.exists():
        raise ManifoldError(f"{folder} stopped before stage {stage} was saved. Run the same command to finish.")
    with reading(path, "Delete that folder and run the same command to train the stage again."):
        tree = _read(path)
        run = Run(jax.tree.map(jnp.asarray, tree["params"]), tree["losses"], settings, stage)
        found = jax.tree.map(lambda a: a.shape[1:] if len(a) == len(run.seeds) else None, run.params)
        if found != run.network.shapes():
            raise ValueError("the weights do not have the shapes that the settings describe")
        return run, tree.get("weights")


def load(folder: str | os.PathLike, stage: str | None = None) -> Run:
    """Open a saved run at its last stage, or at the one named."""
    return restore_stage(folder, stage)[0]
