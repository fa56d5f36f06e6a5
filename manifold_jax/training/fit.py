"""Fit one stage for all seeds."""

import zlib
from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array
from tqdm.auto import tqdm

from manifold_jax.errors import ManifoldError
from manifold_jax.losses import bce
from manifold_jax.recipes import EPOCH, Stage
from manifold_jax.run import Run, Settings
from manifold_jax.training.devices import each_seed, gather, replicate, seed_mesh, shard
from manifold_jax.training.program import Program
from manifold_jax.training.rows import Material, Rows
from manifold_jax.training.sampling import Sampling, class_sizes, sampling
from manifold_jax.training.step import OPTIMISER, Schedule, State, epoch
from manifold_jax.training.weights import Tree


def prepare(settings: Settings, stage: Stage, rows: Rows) -> tuple[Program, Sampling]:
    labels, architecture = np.asarray(rows.labels), stage.architecture
    sizes = class_sizes(labels, settings.sites, settings.batch_size)
    positives = None if settings.sites[1:] else int(sizes[0, 0])
    program = Program(settings.model(stage.name), settings.sites, architecture, settings.sinkhorn_iterations, positives)
    return program, sampling(labels, settings.sites, sizes, conditional="critic" in architecture.terms)


def epochs(
    settings: Settings, stage: Stage, program: Program, draws: Sampling, rows: Rows, weights: Tree | None
) -> Iterator[tuple[Tree, Array]]:
    """After each epoch, the sharded weights and the `[seed, step, term]` values."""
    mesh = seed_mesh(len(settings.seeds))
    names = shard(np.array([(seed, zlib.crc32(stage.name.encode())) for seed in settings.seeds], np.uint32), mesh)
    draws, schedule = replicate((draws, Schedule.of(stage)), mesh)
    fresh = weights is None
    state = _start(mesh, _fresh(program, mesh, settings.inputs, names, draws) if fresh else shard(weights, mesh))
    for number in range(-(-stage.steps // EPOCH)):
        state, values = train_epoch(program, mesh, state, names, rows, draws, schedule, np.int32(number))
        yield state[0], values


def fit(settings: Settings, stage: Stage, material: Material, weights: Tree | None = None) -> tuple[Run, Tree]:
    """Train a stage from `weights`, or from fresh ones. Returns it, and the weights to go on from."""
    seeds, mesh, history, best = len(settings.seeds), seed_mesh(len(settings.seeds)), [], None
    program, draws = prepare(settings, stage, material.train)
    with tqdm(total=stage.steps, desc=f"{stage.name:<10}", unit="step", disable=None, leave=False) as bar:
        for number, (latest, values) in enumerate(epochs(settings, stage, program, draws, material.train, weights)):
            if stage.stop_early:
                best = _better(program, mesh, latest, best, material.validation)
            values, weights = gather(values, seeds)[:, : stage.steps - number * EPOCH], best[0] if best else latest
            _check_finite(values, stage, settings, number)
            history.append(values.mean(axis=1))
            bar.update(values.shape[1])

    curves = dict(zip(stage.architecture.terms, np.transpose(history, (2, 1, 0)), strict=True))
    params = gather(_params(program, mesh, weights), seeds)
    params["dense1"] = material.scaling.absorb(params["dense1"])
    losses = {name: curves[name] for name in stage.weights}
    return Run(jax.device_put(params), losses, settings, stage.name), gather(weights, seeds)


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


@partial(jax.jit, static_argnums=(0, 1, 2))
def _fresh(program: Program, mesh: Mesh, inputs: int, names: Array, draws: Sampling) -> Tree:
    return each_seed(lambda name, draws: program.initial(_key(name, 0), inputs, draws), mesh, (names,), draws)


@partial(jax.jit, static_argnums=0)
def _start(mesh: Mesh, weights: Tree) -> State:
    return each_seed(lambda one: (one, OPTIMISER.init(one)), mesh, (weights,))


@partial(jax.jit, static_argnums=(0, 1))
def train_epoch(program: Program, mesh: Mesh, state: State, names: Array, *shared: object) -> tuple[State, Array]:
    """One epoch of every seed: the compiled program. `shared` holds the last four arguments of `epoch`."""
    return each_seed(lambda one, name, *rest: epoch(program, one, _key(name, 1), *rest), mesh, (state, names), *shared)


@partial(jax.jit, static_argnums=(0, 1))
def _better(program: Program, mesh: Mesh, weights: Tree, best: tuple | None, rows: Rows) -> tuple[Tree, Array]:
    """For each seed, whichever of these weights and the best so far has the lower validation loss, and that loss."""

    def one(weights: Tree, best: tuple | None, rows: Rows) -> tuple[Tree, Array]:
        loss = bce(program.model.bind({"params": program.params(weights)})(rows.x), rows.labels)
        return jax.tree.map(partial(jnp.where, loss < best[1]), (weights, loss), best) if best else (weights, loss)

    return each_seed(one, mesh, (weights, best), rows)


@partial(jax.jit, static_argnums=(0, 1))
def _params(program: Program, mesh: Mesh, weights: Tree) -> Tree:
    return each_seed(program.params, mesh, (weights,))
