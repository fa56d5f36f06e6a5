"""Fit a run."""

from manifold_jax.training.fit import fit
from manifold_jax.training.rows import training_material

__all__ = ["fit", "training_material"]
