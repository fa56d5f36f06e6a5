"""One training loop for every network and recipe, with seeds shared out over devices."""

from manifold_jax.training.devices import describe_devices, on_all_hosts
from manifold_jax.training.fit import Snapshots, fit, mesh_of
from manifold_jax.training.rows import TrainingData

__all__ = ["Snapshots", "TrainingData", "describe_devices", "fit", "mesh_of", "on_all_hosts"]
