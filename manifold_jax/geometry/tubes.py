"""Two tubes around one curve."""

import abc
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from manifold_jax.geometry.base import Geometry, safe_sqrt, turn


@dataclass(frozen=True, kw_only=True)
class Tube(Geometry):
    """The scaffold is a curve. A position is (share of the curve's length, angle around it)."""

    coverage_bins = 24

    @abc.abstractmethod
    def _centre(self, t: Float[Array, ""]) -> Float[Array, "3"]:
        """The curve's point at a share `t` of its length."""

    @abc.abstractmethod
    def _frame(self, t: Float[Array, ""]) -> Float[Array, "2 3"]:
        """Two unit normals of the curve at `t`."""

    @abc.abstractmethod
    def _nearest(self, point: Float[Array, "3"]) -> Float[Array, ""]:
        """The `t` of the curve's point nearest to a raw point."""

    def _place(self, position: Float[Array, "2"], radius: Float[Array, ""]) -> Float[Array, "3"]:
        t, angle = position[0], 2 * jnp.pi * position[1]
        first, second = self._frame(t)
        return self._centre(t) + radius * (jnp.cos(angle) * first + jnp.sin(angle) * second)

    def _find(self, point: Float[Array, "3"]) -> tuple[Float[Array, "2"], Float[Array, ""]]:
        # At the nearest point the distance is stationary in t, so its gradient needs none from the search.
        t = self._nearest(jax.lax.stop_gradient(point))
        away = point - self._centre(t)
        first, second = jnp.sum(self._frame(t) * away, axis=1)
        return jnp.stack([t, turn(first, second)]), safe_sqrt(jnp.sum(away**2))
