"""Score a run."""

from manifold_jax.evaluation.effects import shape_metrics
from manifold_jax.evaluation.metrics import Measurement, evaluate, live_channels
from manifold_jax.evaluation.table import load_metrics, save_metrics

__all__ = ["Measurement", "evaluate", "live_channels", "load_metrics", "save_metrics", "shape_metrics"]
