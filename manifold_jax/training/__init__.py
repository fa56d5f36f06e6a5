"""Fit a run."""

from manifold_jax.training.fit import fit, training_rows

__all__ = ["fit", "training_rows"]
