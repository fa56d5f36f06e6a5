"""Terms that teach the tail to predict the labels, and to read the planted one from the code."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from manifold_jax.losses.forward import Forward, bce


def task(f: Forward) -> Float[Array, ""]:
    """Cross-entropy of all labels."""
    return bce(f.read(f.code), f.labels)


def causal(f: Forward) -> Float[Array, ""]:
    """An anchor in place of the code must decide the planted label and move no other."""
    negative, positive = f.read(f.anchors)
    column, labels = f.site.column, f.labels.shape[1]
    spill = jnp.mean((positive - negative) ** 2 * (jnp.arange(labels) != column)) * labels / max(labels - 1, 1)
    return bce(positive[:, column], 1) + bce(negative[:, column], 0) + spill / 2


def tail(f: Forward) -> Float[Array, ""]:
    """The planted logit must follow the geometry score, whatever the complement. Moves the tail only."""
    hidden = jax.lax.stop_gradient(f.hidden)
    code = f.site.code(hidden)
    logits = jnp.stack([f.reader(state)(code)[:, f.site.column] for state in (hidden, hidden.mean(0, keepdims=True))])
    return bce(logits, f.y) + optax.huber_loss(logits - f.site.geometry.score(code)).mean()
