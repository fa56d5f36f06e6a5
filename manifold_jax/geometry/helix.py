"""Tubes around one turn of a helix."""

import math
from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array, Float

from manifold_jax.geometry.tubes import Tube

TURN = 2 * math.pi


@dataclass(frozen=True, kw_only=True)
class Helix(Tube):
    """The curve (cos s, sin s, pitch * (s - pi)), for s from 0 to 2 pi."""

    inner: float = 0.15
    outer: float = 1.00
    pitch: float = 0.12

    @property
    def periodic(self) -> tuple[bool, bool]:
        return False, True

    @property
    def scaffold_power(self) -> float:
        return 1 + (self.pitch * TURN) ** 2 / 12

    @property
    def scaffold_reach(self) -> float:
        return max(1.0, abs(self.pitch) * TURN / 2)

    def _centre(self, t: Float[Array, ""]) -> Float[Array, "3"]:
        return jnp.stack([jnp.cos(TURN * t), jnp.sin(TURN * t), self.pitch * TURN * (t - 0.5)])

    def _frame(self, t: Float[Array, ""]) -> Float[Array, "2 3"]:
        cos, sin = jnp.cos(TURN * t), jnp.sin(TURN * t)
        binormal = jnp.array([-self.pitch * sin, self.pitch * cos, -1]) / math.hypot(1, self.pitch)
        return jnp.stack([jnp.array([cos, sin, 0]), binormal])

    def _nearest(self, point: Float[Array, "3"]) -> Float[Array, ""]:
        # The distance has at most one minimum inside each lap about the point's own azimuth.
        ring, azimuth = jnp.hypot(point[0], point[1]), jnp.arctan2(point[1], point[0])
        laps = azimuth + TURN * jnp.arange(2)
        level = point[2] + self.pitch * TURN / 2
        s = jnp.clip(laps, 0, TURN)
        for _ in range(4):  # Newton's method, with the curvature kept positive
            slope = ring * jnp.sin(s - laps) + self.pitch * (self.pitch * s - level)
            s = jnp.clip(s - slope / (ring * jnp.maximum(jnp.cos(s - laps), 0.1) + self.pitch**2), 0, TURN)
        s = jnp.concatenate([s, jnp.array([0, TURN])])
        return s[jnp.argmin((self.pitch * s - level) ** 2 - 2 * ring * jnp.cos(s - azimuth))] / TURN
