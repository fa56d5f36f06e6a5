"""An epoch of optimiser steps, for one seed."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.networks import Tree
from manifold_jax.recipes import EPOCH, Batch, Recipe, Schedule
from manifold_jax.training.rows import TrainingData
from manifold_jax.training.sampling import Sampling

NOISE_ROWS = 512  # a step's noise is a window into this many spare rows, drawn once an epoch

State = tuple[Tree, optax.OptState]


class Shared(NamedTuple):
    """The arrays that all seeds of a stage have in common."""

    data: TrainingData
    sampling: Sampling
    constants: Any
    schedule: Schedule


def epoch(recipe: Recipe, state: State, key: PRNGKeyArray, shared: Shared, number: Array) -> tuple[State, Array]:
    """`EPOCH` steps, and each one's term values. Steps past the stage's end have a learning rate of zero."""
    (rows, _, scaling), sampling, constants, schedule = shared
    sites, inputs, optimiser = recipe.sites, rows.x.shape[1], recipe.optimiser(schedule)
    row_key, noise_key, window_key, *site_keys = jax.random.split(jax.random.fold_in(key, number), 3 + len(sites))
    picks = sampling.draw(row_key, EPOCH)
    drawn = [recipe.draw(k, site, picks.size) for k, site in zip(site_keys, sites, strict=True)]
    drawn = jax.tree.map(lambda a: a.reshape(2, *picks.shape, *a.shape[2:]).swapaxes(0, 1), drawn)
    reach = recipe.noise * (3 / inputs) ** 0.5
    noise = jax.random.uniform(noise_key, (NOISE_ROWS + picks.shape[1], inputs), minval=-reach, maxval=reach)
    windows = jax.random.randint(window_key, (EPOCH,), 0, NOISE_ROWS)
    if recipe.rowwise:  # each device takes its share of the same batch
        size = picks.shape[1] // jax.lax.axis_size("rows")
        share = partial(jax.lax.dynamic_slice_in_dim, start_index=size * jax.lax.axis_index("rows"), slice_size=size)
        picks, drawn = share(picks, axis=1), jax.tree.map(partial(share, axis=2), drawn)
    ramps = jnp.array([recipe.ramps.get(name, 0.0) for name in recipe.terms])
    ons = schedule.weights * jnp.minimum(schedule.progress(number * EPOCH + jnp.arange(EPOCH))[:, None] / ramps, 1)

    def loss(weights: Tree, batch: Batch, on: Array) -> tuple[Array, Array]:
        values = recipe.values(weights, constants, batch, on)
        return jnp.sum(on * values), values

    def step(state: State, given: tuple) -> tuple[State, Array]:
        (weights, moments), (picked, drawn, window, on) = state, given
        x = rows.x[picked]
        if recipe.noise:
            x += jax.lax.dynamic_slice_in_dim(noise, window, len(x))
        batch = Batch(picked, x, rows.labels[picked].astype(float), drawn, scaling, rows.tokens)
        gradient, values = jax.grad(loss, has_aux=True)(weights, batch, on)
        if recipe.rowwise:
            gradient, values = jax.lax.pmean((gradient, values), "rows")
        updates, moments = optimiser.update(gradient, moments, weights)
        return (optax.apply_updates(weights, updates), moments), values  # type: ignore[return-value]

    return jax.lax.scan(step, state, (picks, drawn, windows, ons))
