"""One training loop for every network and recipe, with seeds shared out over devices."""

from manifold_jax.training.devices import describe_devices, on_all_hosts
from manifold_jax.training.fit import fit
from manifold_jax.training.rows import TrainingData

__all__ = ["TrainingData", "describe_devices", "fit", "on_all_hosts"]
