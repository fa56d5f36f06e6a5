"""Shapes that a label lies along: a curve in any dimension, and a simplex. Both have a root mean square size of 1."""

from dataclasses import dataclass, field
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jaxtyping import Array, ArrayLike, Float

from manifold_jax.geometry.base import apart, safe_sqrt

ROOM = 0.5  # between a shape and a channel's zero, so that no ReLU cuts a code off


@dataclass(frozen=True, kw_only=True)
class Track:
    """Straight, equal steps through many points. A position is a share of its length. Make one with `track`."""

    points: tuple[tuple[float, ...], ...] = field(repr=False)  # on a closed curve the last is the first
    closed: bool
    name: str = "curve"

    scale = unit = 1.0

    @property
    def dim(self) -> int:
        return len(self.points[0])

    @cached_property
    def length(self) -> float:
        return float(np.linalg.norm(np.diff(self.points, axis=0), axis=1).sum())

    @cached_property
    def offset(self) -> float:
        return float(np.abs(self.points).max()) + ROOM

    def point(self, position: Float[ArrayLike, "*n"] | ArrayLike) -> Float[Array, "... dim"]:
        """A closed curve goes round again, and an open one stops at its ends."""
        points, steps = jnp.asarray(np.array(self.points), float), len(self.points) - 1
        place = steps * self._within(jnp.asarray(position, float))
        index = jnp.clip(place.astype(int), 0, steps - 1)
        return points[index] + (place - index)[..., None] * (points[index + 1] - points[index])

    def locate(self, z: Float[ArrayLike, "*n dim"]) -> tuple[Float[Array, "*n"], Float[Array, "*n"]]:
        """The position of the nearest point, and the distance to it."""
        points, steps = np.array(self.points), len(self.points) - 1
        held = jax.lax.stop_gradient(z := jnp.asarray(z, float))
        index = jnp.argmin(sum((held[..., [axis]] - points[:, axis]) ** 2 for axis in range(self.dim)), axis=-1)
        vertex, tangent = (jnp.asarray(table, float)[index] for table in (points, np.gradient(points, axis=0)))
        onward = jnp.sum((held - vertex) * tangent, axis=-1) / jnp.sum(tangent**2, axis=-1)
        position = self._within((index + jnp.clip(onward, -0.5, 0.5)) / steps)
        return position, safe_sqrt(jnp.sum((z - self.point(position)) ** 2, axis=-1))

    def distances(self, z: Float[ArrayLike, "n dim"]) -> Float[Array, "n n"]:
        """Between codes, along the curve."""
        return self.length * apart(self.locate(z)[0], self.closed)

    def _within(self, position: Array) -> Array:
        return position % 1 if self.closed else jnp.clip(position, 0, 1)


@dataclass(frozen=True, kw_only=True)
class Simplex:
    """Corners at equal distances, and all that lies between them. A position is a weight for each corner."""

    corners: int

    name = "simplex"
    scale = unit = 1.0
    offset = 1 + ROOM

    @property
    def dim(self) -> int:
        return self.corners - 1

    @cached_property
    def points(self) -> np.ndarray:
        return scipy.linalg.helmert(self.corners).T.astype(np.float32) * (self.corners / self.dim) ** 0.5

    def point(self, position: Float[ArrayLike, "*n corners"]) -> Float[Array, "*n dim"]:
        return jnp.dot(position, self.points, precision="highest")

    def distances(self, z: Float[ArrayLike, "n dim"]) -> Float[Array, "n n"]:
        """Between the codes' nearest points. A straight line never leaves a simplex."""
        points = np.asarray(self.point(self.locate(z)[0]))
        return jnp.asarray(scipy.spatial.distance.cdist(points, points))

    def locate(self, z: Float[ArrayLike, "*n dim"]) -> tuple[Float[Array, "*n corners"], Float[Array, "*n"]]:
        """The position of the nearest point, and the distance to it."""
        held = jax.lax.stop_gradient(z := jnp.asarray(z, float))
        weights = (jnp.dot(held, self.points.T, precision="highest") * self.dim + 1) / self.corners
        excess = (jnp.sort(weights, descending=True).cumsum(axis=-1) - 1) / jnp.arange(1, self.corners + 1)
        position = jnp.maximum(weights - excess.max(axis=-1, keepdims=True), 0)
        return position, safe_sqrt(jnp.sum((z - self.point(position)) ** 2, axis=-1))
