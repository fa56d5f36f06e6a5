"""Fit a run."""

from manifold_jax.training.devices import describe_devices, on_all_hosts
from manifold_jax.training.fit import fit
from manifold_jax.training.rows import training_material

__all__ = ["describe_devices", "fit", "on_all_hosts", "training_material"]
