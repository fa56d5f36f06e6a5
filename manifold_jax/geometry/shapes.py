"""The named curves: with a tube around them, and as tracks."""

import numpy as np

from manifold_jax.errors import ManifoldError
from manifold_jax.geometry.base import Geometry
from manifold_jax.geometry.clearance import check_overlap
from manifold_jax.geometry.helix import Helix
from manifold_jax.geometry.tracing import track, tube
from manifold_jax.geometry.tracks import Track

LAP = np.linspace(0, 2 * np.pi, 1025)
MAX_TURNS, MAX_HARMONICS = 20, 8


def helix(
    turns: float = 1.0, pitch: float | None = None, inner: float | None = None, outer: float | None = None
) -> Geometry:
    """A helix of radius 1 that rises by `pitch` each radian. One turn is the article's, with its constants."""
    if turns == 1:
        given = {"pitch": pitch, "inner": inner, "outer": outer}
        return check_overlap(Helix(**{name: value for name, value in given.items() if value is not None}))
    points = _coil(turns, 0.25 if pitch is None else pitch)
    return tube(points, inner=inner, outer=outer, closed=False, title=f"{turns:g}-turn helix")


def _coil(turns: float, pitch: float = 0.0) -> np.ndarray:
    if not 0 < turns <= MAX_TURNS:
        raise ManifoldError(f"A curve cannot have {turns} turns. Choose more than 0 and at most {MAX_TURNS}.")
    s = turns * LAP
    return np.column_stack([np.cos(s), np.sin(s), pitch * s])


def torus(inner: float | None = None, outer: float | None = None) -> Geometry:
    """Tubes around the unit circle."""
    return tube(np.column_stack([np.cos(LAP), np.sin(LAP), 0 * LAP]), inner=inner, outer=outer, title="torus")


def trefoil(inner: float | None = None, outer: float | None = None) -> Geometry:
    """Tubes around the knot."""
    return tube(_knot(), inner=inner, outer=outer, title="trefoil")


def _knot() -> np.ndarray:
    """It winds twice round the unit circle, and three times about it at a distance of 0.5."""
    ring = 1 + 0.5 * np.cos(3 * LAP)
    return np.column_stack([ring * np.cos(2 * LAP), ring * np.sin(2 * LAP), 0.5 * np.sin(3 * LAP)])


def line() -> Track:
    return track([[-1], [1]], title="line")


def arc(turns: float = 0.5) -> Track:
    return track(_coil(turns), closed=False, title="arc")


def spiral(turns: float = 1.5) -> Track:
    """Its radius grows evenly to three times what it starts with."""
    return track(_coil(turns) * np.linspace(1, 3, len(LAP))[:, None], closed=False, title="spiral")


def helix_track(turns: float = 1.5, pitch: float = 0.2) -> Track:
    """With an odd half turn, the straight line between its ends passes its values out of order."""
    return track(_coil(turns, pitch), closed=False, title="helix")


def ring(harmonics: float = 1.0) -> Track:
    """The unit circle, anticlockwise. Each further harmonic is one more circle, gone round once more often."""
    if harmonics not in range(1, MAX_HARMONICS + 1):
        raise ManifoldError(f"A ring cannot have {harmonics:g} harmonics. Choose from 1 to {MAX_HARMONICS}.")
    return track(np.hstack([_coil(turns + 1.0) for turns in range(int(harmonics))]), title="ring")


def trefoil_track() -> Track:
    return track(_knot(), title="trefoil")
