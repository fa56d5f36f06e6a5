"""Fit one stage for all seeds."""

import zlib
from functools import partial

import jax
import numpy as np
from jaxtyping import Array
from tqdm.auto import tqdm

from manifold_jax.data import Dataset
from manifold_jax.errors import ManifoldError
from manifold_jax.recipes import Stage
from manifold_jax.run import Run, Settings
from manifold_jax.training.step import EPOCH, OPTIMISER, Program, Rows, Schedule, State, epoch
from manifold_jax.training.weights import Tree, fold, initial_weights


def training_rows(data: Dataset, settings: Settings) -> Rows:
    x = data.train.vectors
    spread = np.sqrt(x.var(axis=0).mean()) or np.float32(1)
    labels = data.train.labels.astype(np.float32)
    order = np.argsort(-labels[:, settings.sites[0].column], kind="stable")
    return Rows(*jax.device_put((x, labels, order, x.mean(axis=0), spread)))


def program_for(settings: Settings, stage: Stage, rows: Rows) -> Program:
    size, (site, *more) = settings.batch_size, settings.sites
    rate = np.asarray(rows.labels)[:, site.column].mean()
    positives = None if more else int(np.clip(round(rate * size), 2, size - 2))
    return Program(
        settings.model(stage.name),
        settings.sites,
        stage.architecture,
        size,
        settings.sinkhorn_iterations,
        positives,
    )


def fit(settings: Settings, stage: Stage, rows: Rows, weights: Tree | None = None) -> tuple[Run, Tree]:
    """Train a stage from `weights`, or from fresh ones. Returns it, and the weights to go on from."""
    program = program_for(settings, stage, rows)
    # Each seed's keys derive from (seed, stage, epoch), so its result does not depend on its neighbours.
    seeds = np.array([(seed, zlib.crc32(stage.name.encode())) for seed in settings.seeds], np.uint32)
    if weights is None:
        weights = _fresh(program, settings.inputs, seeds)
    state, schedule, history = _start(weights), Schedule.of(stage), []

    with tqdm(total=stage.steps, desc=f"{stage.name:<10}", unit="step", disable=None) as bar:
        for number, done in enumerate(range(0, stage.steps, EPOCH)):
            state, values = train_epoch(program, state, seeds, rows, schedule, np.int32(number))
            history.append(_checked(np.asarray(values)[:, : stage.steps - done], stage, settings, done))
            bar.update(min(EPOCH, stage.steps - done))

    curves = dict(zip(stage.architecture.terms, np.transpose(history, (2, 1, 0)), strict=True))
    losses = {name: curves[name] for name in stage.weights}
    return Run(_fold(program, state[0], rows), losses, settings, stage.name), state[0]


def _checked(values: np.ndarray, stage: Stage, settings: Settings, done: int) -> np.ndarray:
    """The means of an epoch's `[seed, step, term]` values, if all are finite."""
    if not np.isfinite(values).all():
        step, seed, term = np.argwhere(~np.isfinite(values.swapaxes(0, 1)))[0]
        raise ManifoldError(
            f"The loss term {stage.architecture.terms[term]} is not finite in stage {stage.name}, at step "
            f"{done + step + 1} of seed {settings.seeds[seed]}. Check the vectors for huge values, "
            "or lower the stage's learning rate."
        )
    return values.mean(axis=1)


def _key(seed: Array, purpose: int) -> Array:
    return jax.random.fold_in(jax.random.fold_in(jax.random.key(seed[0]), seed[1]), purpose)


@partial(jax.jit, static_argnums=(0, 1))
def _fresh(program: Program, inputs: int, seeds: Array) -> Tree:
    return jax.lax.map(lambda seed: initial_weights(_key(seed, 0), program.model, inputs), seeds)


@jax.jit
def _start(weights: Tree) -> State:
    return weights, jax.vmap(OPTIMISER.init)(weights)


@partial(jax.jit, static_argnums=0)
def train_epoch(
    program: Program, state: State, seeds: Array, rows: Rows, schedule: Schedule, number: Array
) -> tuple[State, Array]:
    """One epoch of every seed."""
    return jax.lax.map(
        lambda one: epoch(program, one[0], _key(one[1], 1), rows, schedule, number), (state, seeds)
    )


@partial(jax.jit, static_argnums=0)
def _fold(program: Program, weights: Tree, rows: Rows) -> Tree:
    return jax.lax.map(lambda one: fold(one, program.model, rows.centre, rows.spread), weights)
