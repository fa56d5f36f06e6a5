"""A trained run, in memory and on disk."""

from manifold_jax.run.checkpoint import load, restore_stage, save_stage, stage_path
from manifold_jax.run.folder import claimed, load_settings, load_split, load_splits, reading, save_splits
from manifold_jax.run.hosts import wait_for_hosts
from manifold_jax.run.settings import Settings
from manifold_jax.run.trained import Run

__all__ = [
    "Run",
    "Settings",
    "claimed",
    "load",
    "load_settings",
    "load_split",
    "load_splits",
    "reading",
    "restore_stage",
    "save_splits",
    "save_stage",
    "stage_path",
    "wait_for_hosts",
]
