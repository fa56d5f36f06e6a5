"""The only owner of a run's folder: its formats, its checkpoints, and exports."""

from manifold_jax.store.checkpoint import load, restore_stage, save_stage, stage_path
from manifold_jax.store.folder import claimed, load_settings, load_split, load_splits, reading, save_splits
from manifold_jax.store.pretrained import save_network
from manifold_jax.store.record import Record, audit_run
from manifold_jax.store.results import load_audit, load_metrics, save_results, saved_audit
from manifold_jax.store.snapshots import Snapshot

__all__ = [
    "Record",
    "Snapshot",
    "audit_run",
    "claimed",
    "load",
    "load_audit",
    "load_metrics",
    "load_settings",
    "load_split",
    "load_splits",
    "reading",
    "restore_stage",
    "save_network",
    "save_results",
    "save_splits",
    "save_stage",
    "saved_audit",
    "stage_path",
]
