"""Score a run."""

from manifold_jax.evaluation.metrics import Measurement, evaluate
from manifold_jax.evaluation.table import load_metrics, save_metrics

__all__ = ["Measurement", "evaluate", "load_metrics", "save_metrics"]
