"""Tubes around any smooth curve, held as points so that a saved run needs none of the code that made it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import jax.numpy as jnp
import numpy as np
import scipy
from jaxtyping import Array, Float

from manifold_jax.geometry.tubes import Tube

FINE = 8  # rows of the table from one point to the next
CENTRE, FRAME, TANGENT, BEND = slice(3), slice(3, 9), slice(9, 12), slice(12, 15)  # its columns


@dataclass(frozen=True, kw_only=True)
class Curve(Tube):
    """The cubic spline through points at equal steps of arc length. Make one with `tube`."""

    points: tuple[tuple[float, ...], ...] = field(repr=False)  # on a closed curve the last is the first
    closed: bool
    title: str = "curve"

    @property
    def name(self) -> str:
        return self.title

    @property
    def periodic(self) -> tuple[bool, bool]:
        return self.closed, True

    @cached_property
    def scaffold_power(self) -> float:
        return float(np.trapezoid(np.sum(self._table[:, CENTRE] ** 2, axis=1)) / (len(self._table) - 1))

    @cached_property
    def scaffold_reach(self) -> float:
        return float(np.abs(self._table[:, CENTRE]).max())

    @cached_property
    def length(self) -> float:
        return float(np.linalg.norm(np.diff(self._table[:, CENTRE], axis=0), axis=1).sum())

    @cached_property
    def _table(self) -> np.ndarray:
        curve = spline(np.linspace(0, 1, len(self.points)), np.array(self.points), self.closed)
        t = np.linspace(0, 1, FINE * (len(self.points) - 1) + 1)
        speed = np.linalg.norm(curve(t, 1), axis=1, keepdims=True)
        tangents = curve(t, 1) / speed
        normals = _normals(curve(t), tangents, self.closed)
        return np.hstack([curve(t), normals, np.cross(tangents, normals), tangents, curve(t, 2) / speed**2])

    def _row(self, t: Array) -> Array:
        steps, table = len(self._table) - 1, jnp.asarray(self._table, float)
        place = (t % 1 if self.closed else t) * steps
        index = jnp.clip(place.astype(int), 0, steps - 1)
        return table[index] + (place - index) * (table[index + 1] - table[index])

    def _centre(self, t: Float[Array, ""]) -> Float[Array, "3"]:
        return self._row(t)[CENTRE]

    def _frame(self, t: Float[Array, ""]) -> Float[Array, "2 3"]:
        return self._row(t)[FRAME].reshape(2, 3)

    def _nearest(self, point: Float[Array, "3"]) -> Float[Array, ""]:
        step = 1 / (len(self.points) - 1)
        across, along, up = (
            (point[axis] - jnp.array(values)) ** 2 for axis, values in enumerate(zip(*self.points, strict=True))
        )
        t = step * jnp.argmin(across + along + up)
        for _ in range(2):  # Newton's method, with the curvature kept positive
            row = self._row(t)
            away = point - row[CENTRE]
            move = jnp.sum(away * row[TANGENT]) / jnp.maximum(1 - jnp.sum(away * row[BEND]), 0.2) / self.length
            t += jnp.clip(move, -step / 2, step / 2)
            t = t % 1 if self.closed else jnp.clip(t, 0, 1)
        return t


def spline(t: np.ndarray, points: np.ndarray, closed: bool) -> Callable[..., np.ndarray]:
    return scipy.interpolate.CubicSpline(t, points, bc_type="periodic" if closed else "not-a-knot")


def _normals(centres: np.ndarray, tangents: np.ndarray, closed: bool) -> np.ndarray:
    """A rotation-minimising normal, by double reflection. Round a closed curve, an even twist makes it meet itself."""

    def reflect(vector: np.ndarray, mirror: np.ndarray) -> np.ndarray:
        return vector - 2 * (vector @ mirror) / (mirror @ mirror) * mirror

    first = np.cross(tangents[0], np.eye(3)[np.abs(tangents[0]).argmin()])
    carried = [first / np.linalg.norm(first)]
    for chord, before, after in zip(np.diff(centres, axis=0), tangents, tangents[1:], strict=False):
        carried.append(reflect(reflect(carried[-1], chord), after - reflect(before, chord)))
    normals, binormals = np.array(carried), np.cross(tangents, carried)
    mismatch = np.arctan2(normals[0] @ binormals[-1], normals[0] @ normals[-1]) if closed else 0
    twist = np.linspace(0, mismatch, len(normals))[:, None]
    return np.cos(twist) * normals + np.sin(twist) * binormals
