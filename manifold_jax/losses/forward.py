"""What a loss term sees."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Float

from manifold_jax.codes import Site
from manifold_jax.transport import ITERATIONS

Reader = Callable[[Array], Array]


def bce(logits: Array, labels: ArrayLike, weights: ArrayLike = 1.0) -> Float[Array, ""]:
    """Mean binary cross-entropy."""
    return jnp.mean(weights * optax.sigmoid_binary_cross_entropy(logits, jnp.asarray(labels)))


@dataclass(frozen=True)
class Forward:
    """One batch at the planted layer, from the point of view of one site."""

    site: Site
    hidden: Float[Array, "n width"]
    labels: Float[Array, "n labels"]
    tail: Callable[[Array], Array]  # from the layer to the logits
    anchors: Float[Array, "2 n dim"]  # from `draw_anchors`
    adversaries: Float[Array, "2 width+1"] | None = None  # trainable; only the two adversary terms read it
    sinkhorn_iterations: int = ITERATIONS
    positives: int | None = None  # if the first so many rows are the positives, saying so halves class_ot's work
    fast_reader: Callable[[Site, Array], Reader] | None = None  # for a tail that can share work between codes

    @property
    def y(self) -> Array:
        return self.labels[:, self.site.column]

    @property
    def code(self) -> Array:
        return self.site.code(self.hidden)

    @property
    def complement(self) -> Array:
        return self.site.complement(self.hidden)

    def reader(self, hidden: Array) -> Reader:
        """From codes `[..., n, dim]` to the logits with them in place of the code of `hidden`."""
        if self.fast_reader:
            return self.fast_reader(self.site, hidden)
        return lambda code: self.tail(self.site.with_code(hidden, code))

    @cached_property
    def read(self) -> Reader:
        return self.reader(self.hidden)

    @property
    def own_anchors(self) -> Array:
        """For each row, an anchor of its own class. Together they are a sample of the batch's mixture."""
        return jnp.where(self.y[:, None] > 0, self.anchors[1], self.anchors[0])
