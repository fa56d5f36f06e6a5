"""Terms that teach the tail to predict the labels, and to read the planted one from the code."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from manifold_jax.losses.forward import Forward, bce


def task(f: Forward) -> Float[Array, ""]:
    """Cross-entropy of all labels."""
    return bce(f.tail(f.hidden), f.labels)


def causal(f: Forward) -> Float[Array, ""]:
    """An anchor in place of the code must decide the planted label and move no other."""
    negative, positive = (f.tail(f.site.with_code(f.hidden, anchors)) for anchors in f.anchors)
    column, labels = f.site.column, f.labels.shape[1]
    spill = jnp.mean((positive - negative) ** 2 * (jnp.arange(labels) != column)) * labels / max(labels - 1, 1)
    return bce(positive[:, column], 1) + bce(negative[:, column], 0) + spill / 2


def tail(f: Forward) -> Float[Array, ""]:
    """The planted logit must follow the geometry score, whatever the complement. Moves the tail only."""
    hidden = jax.lax.stop_gradient(f.hidden)
    code = f.site.code(hidden)
    states = hidden, f.site.with_code(hidden.mean(axis=0), code)
    logits = jnp.stack([f.tail(state)[:, f.site.column] for state in states])
    return bce(logits, f.y) + optax.huber_loss(logits - f.site.geometry.score(code)).mean()
