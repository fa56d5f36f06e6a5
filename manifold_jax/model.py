"""The network: an MLP whose third hidden layer reserves three channels for each planted label."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from manifold_jax.errors import ManifoldError
from manifold_jax.geometry import Geometry


@jax.tree_util.register_static
@dataclass(frozen=True)
class Site:
    """A planted label: its name, its column among the logits, its shape, and the first of its three channels."""

    label: str
    column: int
    geometry: Geometry
    start: int = 0

    @property
    def channels(self) -> tuple[int, int, int]:
        return self.start, self.start + 1, self.start + 2

    def _layer(self, h: ArrayLike) -> Array:
        if jnp.shape(h)[-1:] < (self.start + 3,):
            raise ManifoldError(
                f"Got shape {jnp.shape(h)} for a layer that holds a code in channels {self.channels}. "
                "Give the whole layer, as `hidden` returns it."
            )
        return jnp.asarray(h)

    def code(self, h: Float[ArrayLike, "*n width"]) -> Float[Array, "*n 3"]:
        """The reserved channels of a layer, without their offset."""
        return self._layer(h)[..., self.start : self.start + 3] - self.geometry.offset

    def complement(self, h: Float[ArrayLike, "*n width"]) -> Float[Array, "*n width-3"]:
        """All the other channels."""
        h = self._layer(h)
        return jnp.concatenate([h[..., : self.start], h[..., self.start + 3 :]], axis=-1)

    def with_code(self, h: Float[ArrayLike, "... width"], z: Float[ArrayLike, "... 3"]) -> Array:
        """A layer with `z` plus the offset in the reserved channels. Leading axes broadcast."""
        h, values = self._layer(h), jnp.asarray(z) + self.geometry.offset
        if values.shape[-1:] != (3,):
            raise ManifoldError(f"Got shape {values.shape} for a code. Give three numbers on the last axis.")
        rows = paired_rows(h.shape[:-1], values.shape[:-1], "codes")
        parts = h[..., : self.start], values, h[..., self.start + 3 :]
        return jnp.concatenate([jnp.broadcast_to(part, (*rows, part.shape[-1])) for part in parts], axis=-1)


def paired_rows(rows: tuple, given: tuple, what: str) -> tuple:
    """The leading axes of a layer and of what is given for its rows, broadcast. A column is not crossed with them."""
    problem = f"Got {what} for rows of shape {given}, but the layer's rows have shape {rows}."
    try:
        both = jnp.broadcast_shapes(rows, given)
    except ValueError:
        raise ManifoldError(f"{problem} Give one for each row, or one for all.") from None
    if given[-2:] == (*rows[-1:], 1) and math.prod(both) > math.prod(rows):
        raise ManifoldError(f"{problem} That would pair every row with every other. Drop the axis of length one.")
    return both


def draw_anchors(key: PRNGKeyArray, site: Site, rows: int) -> Float[Array, "2 rows 3"]:
    """For each row, a fresh negative and a fresh positive anchor at one position."""
    return jax.vmap(lambda y: site.geometry.sample(key, jnp.full(rows, y)))(jnp.arange(2))


class Bottleneck(nn.Module):
    """An activation with no weights: each site's channels go through its chart, the rest through a ReLU."""

    sites: tuple[Site, ...]

    def __call__(self, a: Float[Array, "*n width"]) -> Float[Array, "*n width"]:
        h = nn.relu(a)
        for site in self.sites:
            h = site.with_code(h, site.geometry.chart(a[..., site.start : site.start + 3]))
        return h


class MLP(nn.Module):
    """Five dense layers. With no sites it is a plain ReLU network."""

    labels: int
    sites: tuple[Site, ...] = ()
    width: int = 64
    dot_general: Callable | None = None  # in place of lax.dot_general, as in nn.Dense

    def setup(self) -> None:
        # TPUs and GPUs round products by default, and the tail reads small differences of the code.
        dense = partial(nn.Dense, precision=jax.lax.Precision.HIGHEST, dot_general=self.dot_general)
        self.dense1, self.dense2, self.dense3, self.dense4 = (dense(self.width) for _ in range(4))
        self.dense5 = dense(self.labels)
        self.bottleneck = Bottleneck(self.sites)

    def encode(self, x: Float[ArrayLike, "*n inputs"]) -> Float[Array, "*n width"]:
        return self.bottleneck(self.dense3(nn.relu(self.dense2(nn.relu(self.dense1(x))))))

    def tail(self, h: Float[ArrayLike, "*n width"]) -> Float[Array, "*n labels"]:
        return self.dense5(nn.relu(self.dense4(h)))

    def __call__(self, x: Float[ArrayLike, "*n inputs"]) -> Float[Array, "*n labels"]:
        return self.tail(self.encode(x))
