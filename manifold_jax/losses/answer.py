"""The terms on a language model's codes and its next word."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array

from manifold_jax.codes import Along, Site


def misplaced(sites: Sequence[Site], site: Site, h: Array, labels: Array, donors: Array) -> Array:
    """How far a code is from its anchor. Planted facts go on as the donors', so the answer must be theirs."""
    squares = jnp.sum((site.code(h) - anchors(site, donors if sites[1:] and site == sites[0] else labels)) ** 2, -1)
    return jnp.mean(jnp.sqrt(squares + 0.01) + squares)


def anchors(site: Site, labels: Array) -> Array:
    assert isinstance(site.encoding, Along)
    return site.encoding.point(site.values(labels))


def missaid(logits: Array, wanted: tuple[Array, Array]) -> Array:
    """The cross-entropy of a lesson, over the answer's words followed by their rivals."""
    shares, weights = wanted
    return -jnp.mean(weights * jnp.sum(shares * jax.nn.log_softmax(logits)[..., : shares.shape[-1]], axis=-1))
