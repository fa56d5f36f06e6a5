"""One optimiser step, and an epoch of them, for one seed."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.losses import draw_anchors
from manifold_jax.recipes import EPOCH, RAMPED, Stage
from manifold_jax.training.program import Batch, Program
from manifold_jax.training.rows import Rows
from manifold_jax.training.sampling import Sampling
from manifold_jax.training.weights import Tree

WARM_UP, RAMP = 0.05, 0.2  # shares of a stage
WEIGHT_DECAY = 1e-4
NOISE_ROWS = 512  # a step's noise is a window into this many spare rows, drawn once an epoch
OPTIMISER = optax.flatten(
    optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(), optax.add_decayed_weights(WEIGHT_DECAY))
)

State = tuple[Tree, optax.OptState]


class Schedule(NamedTuple):
    """A stage as arrays, so that a new stage is not a new program."""

    weights: Array | np.ndarray
    steps: Array | np.ndarray
    learning_rate: Array | np.ndarray

    @staticmethod
    def of(stage: Stage) -> "Schedule":
        weights = [stage.weights.get(name, 0.0) for name in stage.architecture.terms]
        return Schedule(*(np.array(v, np.float32) for v in (weights, stage.steps, stage.learning_rate)))


def epoch(
    program: Program, state: State, key: PRNGKeyArray, rows: Rows, sampling: Sampling, schedule: Schedule, number: Array
) -> tuple[State, Array]:
    """`EPOCH` steps, and each one's term values. Steps past the stage's end have a learning rate of zero."""
    architecture, sites, inputs = program.architecture, program.sites, rows.x.shape[1]
    row_key, noise_key, window_key, *site_keys = jax.random.split(jax.random.fold_in(key, number), 3 + len(sites))
    picks = sampling.draw(row_key, EPOCH)
    anchors = jnp.stack([draw_anchors(k, site, picks.size) for k, site in zip(site_keys, sites, strict=True)])
    anchors = jnp.moveaxis(anchors.reshape(-1, 2, *picks.shape, 3), 2, 0)
    reach = architecture.noise * (3 / inputs) ** 0.5
    noise = jax.random.uniform(noise_key, (NOISE_ROWS + picks.shape[1], inputs), minval=-reach, maxval=reach)
    windows = jax.random.randint(window_key, (EPOCH,), 0, NOISE_ROWS)

    done = jnp.minimum((number * EPOCH + jnp.arange(EPOCH) + 0.5) / schedule.steps, 1)
    rates = schedule.learning_rate * jnp.minimum(done / WARM_UP, 1) * (1 + jnp.cos(jnp.pi * done)) / 2
    ramped = jnp.array([name in RAMPED for name in architecture.terms])
    ons = schedule.weights * jnp.where(ramped, jnp.minimum(done / RAMP, 1)[:, None], 1)

    def step(state: State, drawn: tuple[Array, ...]) -> tuple[State, Array]:
        (weights, moments), (picked, anchors, window, rate, on) = state, drawn
        x = rows.x[picked]
        if architecture.noise:
            x += jax.lax.dynamic_slice_in_dim(noise, window, len(x))
        batch = Batch(picked, x, rows.labels[picked].astype(float), anchors)
        gradient, values = jax.grad(program.objective, has_aux=True)(weights, sampling, batch, on)
        direction, moments = OPTIMISER.update(gradient, moments, weights)
        if architecture.input_decay:
            direction["dense1"]["kernel"] += architecture.input_decay * weights["dense1"]["kernel"]
        direction |= {name: optax.tree.scale(architecture.tail_rate, direction[name]) for name in ("dense4", "dense5")}
        return (optax.tree.add_scale(weights, -rate, direction), moments), values

    return jax.lax.scan(step, state, (picks, anchors, windows, rates, ons))
