"""The two baselines that scikit-learn lacks."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.challenge.dictionaries import Dictionary
from manifold_jax.challenge.public import Public, tail_logits
from manifold_jax.codes import Head
from manifold_jax.measure.swaps import swapped
from manifold_jax.recipes.base import minimised

BATCH, DAS_STEPS, SAE_STEPS, EXPANSION, ACTIVE = 256, 1200, 1500, 4, 16
RELAXED_RANK, SHRINK = 16, 0.002


def alignment_search(public: Public, rate: float, start: int, relaxed: bool) -> np.ndarray:
    """Learn the subspace whose swap makes the tail predict the donor's target and the receiver's other labels.

    From a random start, the search stops in a local optimum on a knotted shape. A `relaxed` one spends half of its
    steps on a swap of higher rank that may be partial, under a penalty on its size, and goes on from its main axes.
    """
    rank, steps = max(RELAXED_RANK, 2 * public.dim) if relaxed else public.dim, DAS_STEPS // (1 + relaxed)
    basis = np.random.default_rng(start).normal(size=(public.x.shape[1], rank)) / public.x.shape[1] ** 0.5
    chances = 1 / np.bincount(public.strata)[public.strata]
    search = partial(_align, tuple(public.heads), public.head, steps, public.tail, public.x, public.data.train.labels)
    with jax.default_matmul_precision("highest"):
        if relaxed:
            basis, rate = np.linalg.svd(search(chances, basis, rate, soft=True))[0][:, : public.dim], rate / 10
        return np.asarray(search(chances, basis, rate, soft=False))


@partial(jax.jit, static_argnums=(0, 1, 2), static_argnames="soft")
def _align(
    heads: tuple[Head, ...],
    target: Head,
    steps: int,
    tail: dict[str, Array],
    x: Array,
    labels: Array,
    chances: Array,
    start: Array,
    rate: Array,
    soft: bool,
) -> Array:
    def loss(directions: Array, key: PRNGKeyArray) -> Array:
        base, donor = jax.random.choice(key, len(x), (2, BATCH), p=chances)
        logits = tail_logits(tail, swapped(x[base], x[donor], directions if soft else jnp.linalg.qr(directions)[0]))
        wanted = labels[base].at[:, target.columns].set(labels[donor, target.columns]).astype(float)
        losses = [head.kind.loss(logits[:, head.columns], wanted[:, head.columns]) for head in heads]
        return jnp.mean(jnp.array(losses)) + soft * SHRINK * jnp.sum(directions**2)

    return minimised(loss, start, optax.adam(optax.cosine_decay_schedule(rate, steps)), steps)


def sparse_autoencoder(x: np.ndarray) -> Dictionary:
    """A TopK autoencoder with unit decoder rows."""
    centre, size = x.mean(axis=0), np.sqrt(x.var(axis=0).mean())
    with jax.default_matmul_precision("highest"):
        weights = _autoencode((x - centre) / size)
    directions = size * np.asarray(_unit(weights[2]))
    return Dictionary(lambda rows: np.asarray(_latents(weights, (rows - centre) / size)), directions, centre)


def _unit(rows: Array) -> Array:
    return rows / jnp.linalg.norm(rows, axis=1, keepdims=True)


@jax.jit
def _latents(weights: tuple[Array, ...], rows: Array) -> Array:
    before = jax.nn.relu(rows @ weights[0].T + weights[1])
    least = jax.lax.top_k(jax.lax.stop_gradient(before), ACTIVE)[0].min(axis=1, keepdims=True)
    return jnp.where(before >= least, before, 0)


@jax.jit
def _autoencode(x: Array) -> tuple[Array, ...]:
    def loss(weights: tuple[Array, ...], key: PRNGKeyArray) -> Array:
        rows = jax.random.choice(key, x, (BATCH,))
        return jnp.mean((_latents(weights, rows) @ _unit(weights[2]) - rows) ** 2)

    start = jax.random.normal(jax.random.key(0), (EXPANSION * x.shape[1], x.shape[1])) / x.shape[1] ** 0.5
    optimiser = optax.adam(optax.cosine_decay_schedule(0.005, SAE_STEPS))
    return minimised(loss, (start, jnp.zeros(len(start)), start), optimiser, SAE_STEPS)
