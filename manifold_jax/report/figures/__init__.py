"""Plotly figures. All but `shape` and `inspection` take a run's folder or a planted model."""

from manifold_jax.report.figures.edits import interventions
from manifold_jax.report.figures.probes import inspection, leakage
from manifold_jax.report.figures.space import codes, shape
from manifold_jax.report.figures.stages import ladder, losses

__all__ = ["codes", "inspection", "interventions", "ladder", "leakage", "losses", "shape"]
