"""Terms that teach the tail to predict the labels, and to read the planted one from the code."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Float

from manifold_jax.codes import Head
from manifold_jax.losses.forward import Forward, bce


def label_loss(planted: Sequence[Head], outputs: Array, labels: Array, weights: ArrayLike = 1.0) -> Float[Array, ""]:
    """The mean over labels of each one's own loss. `weights` are by row and column."""
    shaped, flags = [head for head in planted if not head.binary], np.ones(labels.shape[-1], bool)
    weights, total = jnp.broadcast_to(weights, labels.shape), jnp.zeros(())
    for head in shaped:
        flags[head.columns] = False
        total += jnp.mean(
            weights[..., head.column] * head.kind.loss(outputs[..., head.columns], labels[..., head.columns])
        )
    return (total + len(flags) * bce(outputs, labels * flags, weights * flags)) / (len(shaped) + flags.sum())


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
    return bce(logits, f.y) + optax.huber_loss(logits - f.site.shell.score(code)).mean()
