"""Terms that close the label's other routes."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from manifold_jax.errors import ManifoldError
from manifold_jax.losses.forward import Forward, bce


@jax.custom_vjp
def reverse_gradient(x: Array) -> Array:
    """The identity, with the sign of its gradient flipped."""
    return x


reverse_gradient.defvjp(lambda x: (x, None), lambda _, gradient: (-gradient,))


def _adversary(f: Forward, which: int, channels: Array) -> Array:
    if f.adversaries is None:
        raise ManifoldError("The adversary terms need weights. Give Forward a trainable [2, width + 1] array.")
    weights, bias = f.adversaries[which, : channels.shape[1]], f.adversaries[which, -1]
    return bce(jnp.sum(reverse_gradient(channels) * weights, axis=1) + bias, f.y)


def _squared_correlations(channels: Array, y: Array) -> Array:
    channels, y = channels - channels.mean(axis=0), y - y.mean()
    covariance = jnp.mean(channels * y[:, None], axis=0)
    return jnp.sum(covariance**2 / (jnp.mean(channels**2, axis=0) * jnp.mean(y**2) + 1e-6))


def adversary(f: Forward) -> Float[Array, ""]:
    """A linear classifier of the label on the whole layer. It learns, and the layer learns to defeat it."""
    return _adversary(f, 0, f.hidden)


def complement_adversary(f: Forward) -> Float[Array, ""]:
    """`adversary`, on the complement alone."""
    return _adversary(f, 1, f.complement)


def leak(f: Forward) -> Float[Array, ""]:
    """The sum over channels of their squared correlation with the label."""
    return _squared_correlations(f.hidden, f.y)


def complement_leak(f: Forward) -> Float[Array, ""]:
    """`leak`, on the complement alone."""
    return _squared_correlations(f.complement, f.y)
