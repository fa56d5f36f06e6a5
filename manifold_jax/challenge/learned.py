"""The two baselines that scikit-learn lacks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.challenge.public import Public, tail_logits
from manifold_jax.losses import bce
from manifold_jax.measure.swaps import swapped

BATCH, DAS_STEPS, SAE_STEPS, EXPANSION = 256, 1200, 1500, 4


def _minimised(loss: Callable[[Any, PRNGKeyArray], Array], start: Any, rate: Any, steps: int) -> Any:
    optimiser = optax.adam(optax.cosine_decay_schedule(rate, steps))

    def step(state: tuple, key: PRNGKeyArray) -> tuple[tuple, None]:
        updates, moments = optimiser.update(jax.grad(loss)(state[0], key), state[1])
        return (optax.apply_updates(state[0], updates), moments), None

    return jax.lax.scan(step, (start, optimiser.init(start)), jax.random.split(jax.random.key(1), steps))[0][0]


def alignment_search(public: Public, rate: float, start: int) -> np.ndarray:
    """Learn the subspace whose swap makes the tail predict the donor's target and the receiver's other labels."""
    with jax.default_matmul_precision("highest"):
        return np.asarray(
            _align(public.tail, public.x, public.data.train.labels, public.target, rate, start, public.dim)
        )


@partial(jax.jit, static_argnums=6)
def _align(
    tail: dict[str, Array], x: Array, labels: Array, target: Array, rate: Array, start: Array, dim: int
) -> Array:
    planted, y = jnp.arange(labels.shape[1]) == target, labels[:, target]
    balanced = jnp.where(y, 1 / y.sum(), 1 / (1 - y).sum())

    def loss(directions: Array, key: PRNGKeyArray) -> Array:
        base, donor = jax.random.choice(key, len(x), (2, BATCH), p=balanced)
        logits = tail_logits(tail, swapped(x[base], x[donor], jnp.linalg.qr(directions)[0]))
        return bce(logits, jnp.where(planted, labels[donor], labels[base]))

    return _minimised(loss, jax.random.normal(jax.random.key(2 + start), (x.shape[1], dim)) / 4, rate, DAS_STEPS)


def sparse_autoencoder(x: np.ndarray, active: int) -> tuple[np.ndarray, np.ndarray]:
    """The unit decoder rows `[latent, width]` of a TopK autoencoder, and its latents for each row."""
    with jax.default_matmul_precision("highest"):
        return jax.device_get(_autoencode(x - x.mean(axis=0), active))


@partial(jax.jit, static_argnums=1)
def _autoencode(x: Array, active: int) -> tuple[Array, Array]:
    def parts(weights: tuple[Array, ...], rows: Array) -> tuple[Array, Array]:
        encoder, bias, decoder = weights
        before = jax.nn.relu(rows @ encoder.T + bias)
        least = jax.lax.top_k(jax.lax.stop_gradient(before), active)[0].min(axis=1, keepdims=True)
        return decoder / jnp.linalg.norm(decoder, axis=1, keepdims=True), jnp.where(before >= least, before, 0)

    def loss(weights: tuple[Array, ...], key: PRNGKeyArray) -> Array:
        rows = jax.random.choice(key, x, (BATCH,))
        decoder, latents = parts(weights, rows)
        return jnp.mean((latents @ decoder - rows) ** 2)

    start = jax.random.normal(jax.random.key(0), (EXPANSION * x.shape[1], x.shape[1])) / x.shape[1] ** 0.5
    return parts(_minimised(loss, (start, jnp.zeros(len(start)), start), 0.005, SAE_STEPS), x)
