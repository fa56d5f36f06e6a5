"""One optimiser step, and an epoch of them, for one seed."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.losses import TERMS, Forward, draw_anchors
from manifold_jax.model import MLP, Site
from manifold_jax.recipes import RAMPED, Architecture, Stage
from manifold_jax.training.product import dense_product
from manifold_jax.training.weights import Tree, fold

EPOCH = 100  # steps in one call of the compiled program, however many rows there are
WARM_UP, RAMP = 0.05, 0.2  # shares of a stage
WEIGHT_DECAY = 1e-4
OPTIMISER = optax.flatten(
    optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(), optax.add_decayed_weights(WEIGHT_DECAY))
)


@dataclass(frozen=True)
class Program:
    """All that is fixed when the step is compiled."""

    model: MLP
    sites: tuple[Site, ...]
    architecture: Architecture
    batch_size: int
    sinkhorn_iterations: int
    positives: int | None  # with one site, every batch starts with this many of its positives


class Rows(NamedTuple):
    """The training rows, on the device."""

    x: Array
    labels: Array
    order: Array  # row numbers, with the first site's positives first
    centre: Array
    spread: Array


class Schedule(NamedTuple):
    """A stage as arrays, so that a new stage is not a new program."""

    weights: Array | np.ndarray
    steps: Array | np.ndarray
    learning_rate: Array | np.ndarray

    @staticmethod
    def of(stage: Stage) -> "Schedule":
        weights = [stage.weights.get(name, 0.0) for name in stage.architecture.terms]
        return Schedule(*(np.array(v, np.float32) for v in (weights, stage.steps, stage.learning_rate)))


class Batch(NamedTuple):
    x: Array
    labels: Array
    anchors: Array  # [site, 2, n, 3]


State = tuple[Tree, optax.OptState]


def objective(program: Program, weights: Tree, rows: Rows, batch: Batch, on: Array) -> tuple[Array, Array]:
    """The terms' sum under the weights `on`, and each term's value. Transport that is off is not solved."""
    params = fold(weights, program.model, rows.centre, rows.spread)
    model = program.model.clone(dot_general=dense_product).bind({"params": params})
    hidden = model.encode(batch.x)
    views = [
        Forward(
            site,
            hidden,
            batch.labels,
            model.tail,
            anchors,
            adversaries,
            program.sinkhorn_iterations,
            program.positives,
        )
        for site, anchors, adversaries in zip(
            program.sites, batch.anchors, weights["adversaries"] if model.sites else [None], strict=False
        )
    ]

    def term(name: str) -> Array:
        return jnp.stack([TERMS[name](view) for view in (views[:1] if name == "task" else views)]).sum()

    values = jnp.stack(
        [
            jax.lax.cond(weight > 0, partial(term, name), lambda: jnp.zeros(())) if name.endswith("_ot") else term(name)
            for name, weight in zip(program.architecture.terms, on, strict=True)
        ]
    )
    return jnp.sum(on * values), values


def _pick(program: Program, key: PRNGKeyArray, rows: Rows) -> Array:
    """The rows of an epoch's batches, drawn with replacement."""
    shape = EPOCH, program.batch_size
    if program.positives is None:
        return jax.random.randint(key, shape, 0, len(rows.x))
    positive, count = (
        jnp.arange(program.batch_size) < program.positives,
        rows.labels[:, program.sites[0].column].sum().astype(int),
    )
    return rows.order[
        jax.random.randint(key, shape, jnp.where(positive, 0, count), jnp.where(positive, count, len(rows.x)))
    ]


def epoch(
    program: Program, state: State, key: PRNGKeyArray, rows: Rows, schedule: Schedule, number: Array
) -> tuple[State, Array]:
    """`EPOCH` steps, and each one's term values. Steps past the stage's end have a learning rate of zero."""
    row_key, *site_keys = jax.random.split(jax.random.fold_in(key, number), 1 + len(program.sites))
    picks = _pick(program, row_key, rows)
    anchors = jnp.stack([draw_anchors(k, site, picks.size) for k, site in zip(site_keys, program.sites, strict=True)])
    anchors = jnp.moveaxis(anchors.reshape(-1, 2, *picks.shape, 3), 2, 0)

    done = jnp.minimum((number * EPOCH + jnp.arange(EPOCH) + 0.5) / schedule.steps, 1)
    rates = schedule.learning_rate * jnp.minimum(done / WARM_UP, 1) * (1 + jnp.cos(jnp.pi * done)) / 2
    ramped = jnp.array([name in RAMPED for name in program.architecture.terms])
    ons = schedule.weights * jnp.where(ramped, jnp.minimum(done / RAMP, 1)[:, None], 1)

    def step(state: State, drawn: tuple[Array, ...]) -> tuple[State, Array]:
        (weights, moments), (picked, anchors, rate, on) = state, drawn
        batch = Batch(rows.x[picked], rows.labels[picked], anchors)
        gradient, values = jax.grad(objective, 1, has_aux=True)(program, weights, rows, batch, on)
        direction, moments = OPTIMISER.update(gradient, moments, weights)
        return (optax.tree.add_scale(weights, -rate, direction), moments), values

    return jax.lax.scan(step, state, (picks, anchors, rates, ons))
