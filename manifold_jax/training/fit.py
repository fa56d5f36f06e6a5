"""Fit one stage for all seeds."""

import zlib
from collections.abc import Iterator
from functools import partial

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array
from tqdm.auto import tqdm

from manifold_jax.data import Dataset
from manifold_jax.errors import ManifoldError
from manifold_jax.recipes import Stage
from manifold_jax.run import Run, Settings
from manifold_jax.training.devices import each_seed, gather, replicate, seed_mesh, shard
from manifold_jax.training.step import EPOCH, OPTIMISER, Program, Rows, Schedule, State, epoch
from manifold_jax.training.weights import Tree, fold, initial_weights


def training_rows(data: Dataset, settings: Settings) -> Rows:
    """The training split on the devices. Centred vectors train at a mean squared norm of one."""
    x, labels = data.train.vectors, data.train.labels.astype(np.float32)
    order = np.argsort(-labels[:, settings.sites[0].column], kind="stable")
    spread = np.sqrt(x.var(axis=0).sum()) or np.float32(1)
    return Rows(*replicate((x, labels, order, x.mean(axis=0), spread), seed_mesh(len(settings.seeds))))


def program_for(settings: Settings, stage: Stage, rows: Rows) -> Program:
    size, (site, *more) = settings.batch_size, settings.sites
    rate = np.asarray(rows.labels)[:, site.column].mean()
    positives = None if more else int(np.clip(round(rate * size), 2, size - 2))
    model = settings.model(stage.name)
    return Program(model, settings.sites, stage.architecture, size, settings.sinkhorn_iterations, positives)


def epochs(settings: Settings, stage: Stage, rows: Rows, weights: Tree | None) -> Iterator[tuple[Tree, Array]]:
    """After each epoch, the sharded weights and the `[seed, step, term]` values."""
    program, mesh = program_for(settings, stage, rows), seed_mesh(len(settings.seeds))
    names = shard(np.array([(seed, zlib.crc32(stage.name.encode())) for seed in settings.seeds], np.uint32), mesh)
    state = _start(mesh, _fresh(program, mesh, names, rows) if weights is None else shard(weights, mesh))
    schedule = replicate(Schedule.of(stage), mesh)
    for number in range(-(-stage.steps // EPOCH)):
        state, values = train_epoch(program, mesh, state, names, rows, schedule, np.int32(number))
        yield state[0], values


def fit(settings: Settings, stage: Stage, rows: Rows, weights: Tree | None = None) -> tuple[Run, Tree]:
    """Train a stage from `weights`, or from fresh ones. Returns it, and the weights to go on from."""
    seeds, history = len(settings.seeds), []
    with tqdm(total=stage.steps, desc=f"{stage.name:<10}", unit="step", disable=None, leave=False) as bar:
        for number, (latest, values) in enumerate(epochs(settings, stage, rows, weights)):
            values, weights = gather(values, seeds)[:, : stage.steps - number * EPOCH], latest
            _check_finite(values, stage, settings, number)
            history.append(values.mean(axis=1))
            bar.update(values.shape[1])

    curves = dict(zip(stage.architecture.terms, np.transpose(history, (2, 1, 0)), strict=True))
    params = _fold(program_for(settings, stage, rows), seed_mesh(seeds), weights, rows)
    losses = {name: curves[name] for name in stage.weights}
    return Run(jax.device_put(gather(params, seeds)), losses, settings, stage.name), gather(weights, seeds)


def _check_finite(values: np.ndarray, stage: Stage, settings: Settings, number: int) -> None:
    if not np.isfinite(values).all():
        step, seed, term = np.argwhere(~np.isfinite(values.swapaxes(0, 1)))[0]
        raise ManifoldError(
            f"The loss term {stage.architecture.terms[term]} is not finite in stage {stage.name}, at step "
            f"{number * EPOCH + step + 1} of seed {settings.seeds[seed]}. Check the vectors for huge values, "
            "or lower the stage's learning rate."
        )


def _key(name: Array, purpose: int) -> Array:
    """Keys derive from (seed, stage), so a seed's result does not depend on its neighbours or on a resume."""
    return jax.random.fold_in(jax.random.fold_in(jax.random.key(name[0]), name[1]), purpose)


@partial(jax.jit, static_argnums=(0, 1))
def _fresh(program: Program, mesh: Mesh, names: Array, rows: Rows) -> Tree:
    return each_seed(lambda name: initial_weights(_key(name, 0), program.model, rows.x.shape[1]), mesh, (names,))


@partial(jax.jit, static_argnums=0)
def _start(mesh: Mesh, weights: Tree) -> State:
    return each_seed(lambda one: (one, OPTIMISER.init(one)), mesh, (weights,))


@partial(jax.jit, static_argnums=(0, 1))
def train_epoch(
    program: Program, mesh: Mesh, state: State, names: Array, rows: Rows, schedule: Schedule, number: Array
) -> tuple[State, Array]:
    """One epoch of every seed: the compiled program."""

    def one(state: State, name: Array, rows: Rows, schedule: Schedule, number: Array) -> tuple[State, Array]:
        return epoch(program, state, _key(name, 1), rows, schedule, number)

    return each_seed(one, mesh, (state, names), rows, schedule, number)


@partial(jax.jit, static_argnums=(0, 1))
def _fold(program: Program, mesh: Mesh, weights: Tree, rows: Rows) -> Tree:
    return each_seed(
        lambda one, *scaling: fold(one, program.model, *scaling), mesh, (weights,), rows.centre, rows.spread
    )
