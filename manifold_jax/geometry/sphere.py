"""Two concentric shells."""

from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from manifold_jax.geometry.base import Geometry, safe_sqrt, turn


@dataclass(frozen=True, kw_only=True)
class Sphere(Geometry):
    """The scaffold is the origin. A position is (azimuth, height)."""

    inner: float = 0.30
    outer: float = 0.85

    scaffold_power = scaffold_reach = 0.0
    chart_slope = 2.0  # so that the height is tanh(a)

    @property
    def periodic(self) -> tuple[bool, bool]:
        return True, False

    def distances(self, z: Float[ArrayLike, "n dim"]) -> Float[Array, "n n"]:
        """By great circles, and from one radius to the other."""
        radius = self.radius(z) / self.scale
        products = radius[:, None] * radius
        angles = jnp.arccos(jnp.clip(jnp.inner(z, z, precision="highest") / products, -1, 1))
        return jnp.hypot(radius[:, None] - radius, jnp.sqrt(products) * angles)

    def _place(self, position: Float[Array, "2"], radius: Float[Array, ""]) -> Float[Array, "3"]:
        azimuth, height = 2 * jnp.pi * position[0], 2 * position[1] - 1
        ring = safe_sqrt(1 - height**2)
        return radius * jnp.stack([ring * jnp.cos(azimuth), ring * jnp.sin(azimuth), height])

    def _find(self, point: Float[Array, "3"]) -> tuple[Float[Array, "2"], Float[Array, ""]]:
        radius = safe_sqrt(jnp.sum(point**2))
        return jnp.stack([turn(point[0], point[1]), (point[2] / radius + 1) / 2]), radius
