"""The named curves."""

import numpy as np

from manifold_jax.errors import ManifoldError
from manifold_jax.geometry.base import Geometry
from manifold_jax.geometry.clearance import check_overlap
from manifold_jax.geometry.helix import Helix
from manifold_jax.geometry.tracing import tube

LAP = np.linspace(0, 2 * np.pi, 1025)
MAX_TURNS = 20


def helix(
    turns: float = 1.0, pitch: float | None = None, inner: float | None = None, outer: float | None = None
) -> Geometry:
    """A helix of radius 1 that rises by `pitch` each radian. One turn is the article's, with its constants."""
    if turns == 1:
        given = {"pitch": pitch, "inner": inner, "outer": outer}
        return check_overlap(Helix(**{name: value for name, value in given.items() if value is not None}))
    if not 0 < turns <= MAX_TURNS:
        raise ManifoldError(f"A helix cannot have {turns} turns. Choose more than 0 and at most {MAX_TURNS}.")
    s = turns * LAP
    points = np.column_stack([np.cos(s), np.sin(s), (0.25 if pitch is None else pitch) * s])
    return tube(points, inner=inner, outer=outer, closed=False, title=f"{turns:g}-turn helix")


def torus(inner: float | None = None, outer: float | None = None) -> Geometry:
    """Tubes around the unit circle."""
    return tube(np.column_stack([np.cos(LAP), np.sin(LAP), 0 * LAP]), inner=inner, outer=outer, title="torus")


def trefoil(inner: float | None = None, outer: float | None = None) -> Geometry:
    """Tubes around the knot that winds twice round the unit circle, and three times about it at a distance of 0.5."""
    ring = 1 + 0.5 * np.cos(3 * LAP)
    points = np.column_stack([ring * np.cos(2 * LAP), ring * np.sin(2 * LAP), 0.5 * np.sin(3 * LAP)])
    return tube(points, inner=inner, outer=outer, title="trefoil")
