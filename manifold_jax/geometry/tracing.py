"""From a user's function or points to a tube around their curve, or to a track along it."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from manifold_jax.errors import ManifoldError
from manifold_jax.geometry.base import BAND
from manifold_jax.geometry.clearance import check_overlap, roomy_radii
from manifold_jax.geometry.curve import Curve, spline
from manifold_jax.geometry.tracks import Track

MAX_POINTS, MAX_DIM, SAMPLES = 100_000, 64, 2048
STEPS, CLEARANCE = 256, 0.1  # a track has at least so many steps, and its distant parts stay this far apart
KNOTS, TURN_A_KNOT = (64, 1024), 0.2  # a curve is kept as one point for each so many radians that it turns
INNER_SHARE, OUTER_SHARE = 0.2, 0.7  # by default, of the outer radius; and at most, of the curve's own size


def tube(
    curve: Any,
    *,
    inner: float | None = None,
    outer: float | None = None,
    closed: bool | None = None,
    title: str = "curve",
) -> Curve:
    """A tube around `curve`: a function from a number in [0, 1] to three coordinates, or points `[n, 3]` in order.

    The curve is centred, and radii are in its units. By default they are as large as leaves the tube clear of
    itself, and the curve is closed if its ends are no further apart than its neighbouring points.
    """
    knots, closed = _traced(curve, closed)
    if knots.shape[1] != 3:
        raise ManifoldError(f"A tube lies around a curve of three coordinates, not {knots.shape[1]}. Give it three.")
    size = float(np.sqrt(np.mean(np.sum(knots**2, axis=1))))
    kept = tuple(map(tuple, knots.astype(np.float32).tolist()))
    shape = Curve(points=kept, closed=closed, title=title, inner=INNER_SHARE * size, outer=size, band=0.0)
    if outer is None:
        roomy_inner, outer = roomy_radii(shape, INNER_SHARE * OUTER_SHARE * size, OUTER_SHARE * size)
        inner = roomy_inner if inner is None else inner
    inner = INNER_SHARE * outer if inner is None else inner
    band = min(BAND * outer, inner)
    return check_overlap(dataclasses.replace(shape, inner=float(inner), outer=float(outer), band=float(band)))


def track(curve: Any, *, closed: bool | None = None, title: str = "curve") -> Track:
    """A curve for a label to lie along: a function from a number in [0, 1] to coordinates, or points in order.

    It is centred and scaled to a root mean square size of 1, and keeps only the dimensions that it needs.
    """
    knots, closed = _traced(curve, closed)
    t = np.linspace(0, 1, 1 + max(STEPS, 4 * len(knots) - 4))
    points = spline(np.linspace(0, 1, len(knots)), knots, closed)(t)
    _, sizes, axes = np.linalg.svd(points, full_matrices=False)
    if (rank := (sizes > 1e-4 * sizes[0]).sum()) < points.shape[1]:
        varied = np.ptp(points, axis=0) > 1e-4 * np.ptp(points)
        points = points[:, varied] if varied.sum() == rank else points @ axes[:rank].T
    points /= np.trapezoid(np.sum(points**2, axis=1), t) ** 0.5
    shape = Track(points=tuple(map(tuple, points.astype(np.float32).tolist())), closed=closed, name=title)

    apart = np.ptp(t[scipy.spatial.KDTree(points).query_pairs(CLEARANCE, output_type="ndarray")], axis=1)
    if (np.minimum(apart, 1 - apart * closed) * shape.length > 4 * CLEARANCE).any():
        raise ManifoldError(
            f"The {title} comes within {CLEARANCE} of its size of itself, so two values would share a code. "
            "Spread it out, give it another dimension, or close it if its ends are meant to meet."
        )
    return shape


def _traced(curve: Any, closed: bool | None) -> tuple[np.ndarray, bool]:
    points = _points(curve)
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    gap = np.linalg.norm(points[-1] - points[0])
    meets = gap < 1e-5 * steps.sum()
    if closed is None:
        closed = bool(meets or (len(points) >= 8 and gap < 1.5 * max(steps[0], steps[-1])))
    if closed:
        points = np.vstack([points[:-1] if meets else points, points[0]])
    return _even(points, closed), closed


def _points(curve: Callable | Any) -> np.ndarray:
    given = [curve(float(t)) for t in np.linspace(0, 1, SAMPLES)] if callable(curve) else curve
    remedy = "Give a function from a number in [0, 1] to finite coordinates, or such points in order."
    try:
        points = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise ManifoldError(f"The curve is not made of numbers ({error}). {remedy}") from error
    if points.ndim != 2 or not (1 <= points.shape[1] <= MAX_DIM and 2 <= len(points) <= MAX_POINTS):
        raise ManifoldError(
            f"The curve has shape {points.shape}, not 2 to {MAX_POINTS:,} points by 1 to {MAX_DIM}. {remedy}"
        )
    if not (finite := np.isfinite(points).all(axis=1)).all():
        raise ManifoldError(f"Point {finite.argmin() + 1} of the curve is not finite. {remedy}")
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    if not 1e-6 < steps.sum() < 1e9:
        raise ManifoldError(f"The curve's length is {steps.sum():.3g}. Give one whose length is from 1e-6 to 1e9.")
    return points[np.r_[True, steps > 1e-9 * steps.sum()]]


def _even(points: np.ndarray, closed: bool) -> np.ndarray:
    """Points at equal steps along the smooth curve through the given ones, centred on its mean."""

    def travelled(points: np.ndarray) -> np.ndarray:
        distances = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
        return distances / distances[-1]

    curve, t = spline(travelled(points), points, closed), np.linspace(0, 1, 8 * SAMPLES)
    t = np.interp(t, travelled(curve(t)), t)
    tangents = curve(t, 1) / np.linalg.norm(curve(t, 1), axis=1, keepdims=True).clip(1e-30)
    turns = np.linalg.norm(np.diff(tangents, axis=0), axis=1)
    if not turns.max() < 1 or turns.sum() > KNOTS[1] * TURN_A_KNOT:
        raise ManifoldError(
            f"The curve doubles back on itself, or winds more than {KNOTS[1] * TURN_A_KNOT / (2 * np.pi):.0f} times. "
            "Put its points in order, smooth them, and take it round only once."
        )
    knots = curve(
        np.interp(np.linspace(0, 1, int(max(turns.sum() / TURN_A_KNOT, KNOTS[0]))), np.linspace(0, 1, len(t)), t)
    )
    if closed:
        knots[-1] = knots[0]
    return knots - curve(t).mean(axis=0)
