"""Trained networks in memory, with the truth about what was planted in them."""

from manifold_jax.models.run import Model, Run
from manifold_jax.models.settings import Settings

__all__ = ["Model", "Run", "Settings"]
