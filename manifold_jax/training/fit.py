"""Fit one stage for all seeds."""

import logging
import time
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from manifold_jax.errors import ManifoldError
from manifold_jax.losses import label_loss
from manifold_jax.models import Run, Settings
from manifold_jax.networks import Fresh, Tree
from manifold_jax.recipes import EPOCH, RECIPES, Recipe, Stage
from manifold_jax.training.devices import each_seed, gather, replicate, seed_mesh, shard
from manifold_jax.training.rows import TrainingData
from manifold_jax.training.sampling import class_sizes, sampling
from manifold_jax.training.step import Shared, State, epoch

log = logging.getLogger(__name__)

SAVE_EVERY = 10.0  # seconds


@runtime_checkable
class Snapshots(Protocol):
    """Where a stage's state is kept as it trains, so that a killed run loses little."""

    def save(self, arrays: list[np.ndarray]) -> None: ...

    def load(self) -> list[np.ndarray] | None: ...


def mesh_of(settings: Settings, stage: Stage) -> Mesh:
    rowwise = RECIPES[stage.kind].rowwise
    return seed_mesh(len(settings.seeds), settings.batch_size // rowwise if rowwise else 1)


def prepare(settings: Settings, stage: Stage, data: TrainingData) -> tuple[Recipe, Shared]:
    (rows, scaling), sites = jax.device_get((data.train, data.scaling)), settings.sites
    sizes = class_sizes(rows.labels, sites, settings.batch_size)
    positives = None if sites[1:] or not sites[0].binary else int(sizes[0, 0])
    recipe = RECIPES[stage.kind](settings.network(stage), sites, settings.sinkhorn_iterations, positives)
    draws, importance = sampling(rows.labels, sites, sizes)
    with threadpool_limits(1):  # scikit-learn's threads spin when the cores are busy
        parts = draws, recipe.constants(rows, scaling, importance), recipe.schedule(stage)
    mesh = mesh_of(settings, stage)
    return recipe, Shared(replicate(data, mesh) if rows.tokens else data, *replicate(parts, mesh))


def epochs(
    settings: Settings, stage: Stage, recipe: Recipe, shared: Shared, weights: Tree | None, saved: Any = None
) -> Iterator[tuple[State, Array]]:
    """After each epoch, the sharded state and the `[seed, step, term]` values. It goes on from a `saved` snapshot."""
    mesh = mesh_of(settings, stage)
    names = shard(np.array([(seed, zlib.crc32(stage.name.encode())) for seed in settings.seeds], np.uint32), mesh)
    state = _start(recipe, mesh, names, weights and shard(weights, mesh), shared)
    if saved:
        state = shard(jax.tree.unflatten(jax.tree.structure(state), saved[1:]), mesh)
    for number in range(len(saved[0]) if saved else 0, -(-stage.steps // EPOCH)):
        state, values = train_epoch(recipe, mesh, state, names, shared, np.int32(number))
        yield state, values


def fit(
    settings: Settings,
    stage: Stage,
    data: TrainingData,
    weights: Tree | None = None,
    snapshots: Snapshots | None = None,
) -> tuple[Run, Tree]:
    """Train a stage from `weights`, or from fresh ones. Returns it, and the weights to go on from."""
    seeds, mesh, best = len(settings.seeds), mesh_of(settings, stage), None
    recipe, shared = prepare(settings, stage, data)
    saved = snapshots.load() if snapshots else None
    history, last = list(saved[0] if saved else ()), time.monotonic()
    first = len(history)
    if saved:
        log.info("%s: going on from step %d", stage.name, EPOCH * len(history))
    shown = {"desc": f"{stage.name:<10}", "unit": "step", "disable": None, "leave": False}
    with tqdm(total=stage.steps, initial=EPOCH * len(history), **shown) as bar:
        began = time.monotonic()
        for number, (state, values) in enumerate(epochs(settings, stage, recipe, shared, weights, saved), first):
            if recipe.stops_early:
                best = _better(recipe, mesh, state[0], best, data)
            values, weights = gather(values, seeds)[:, : stage.steps - number * EPOCH], best[0] if best else state[0]
            if not np.isfinite(values).all():
                step, seed, term = np.argwhere(~np.isfinite(values.swapaxes(0, 1)))[0]
                raise ManifoldError(
                    f"The loss term {recipe.terms[term]} is not finite in stage {stage.name}, at step "
                    f"{number * EPOCH + step + 1} of seed {settings.seeds[seed]}. Check the vectors for huge values, "
                    "or lower the stage's learning rate."
                )
            history.append(values.mean(axis=1))
            bar.update(values.shape[1])
            done, took, began = EPOCH * len(history), time.monotonic() - began, time.monotonic()
            if snapshots and not best and done < stage.steps and began - last > SAVE_EVERY:
                snapshots.save([np.array(history), *jax.tree.leaves(gather(state, seeds))])
                last, left = time.monotonic(), took * (stage.steps - done) / EPOCH
                if bar.disable and number > first:  # the first epoch's time holds its compiling
                    log.info("%s: step %d of %d is saved, with about %.0f s to go", stage.name, done, stage.steps, left)

    curves = dict(zip(recipe.terms, np.transpose(history, (2, 1, 0)), strict=True))
    params = jax.device_put(gather(_params(recipe, mesh, weights, shared), seeds))
    return Run(params, {name: curves[name] for name in stage.weights}, settings, stage.name), gather(weights, seeds)


def _key(name: Array, purpose: int) -> Array:
    """Keys derive from (seed, stage), so a seed's result does not depend on its neighbours or on a resume."""
    return jax.random.fold_in(jax.random.fold_in(jax.random.key(name[0]), name[1]), purpose)


@partial(jax.jit, static_argnums=(0, 1))
def _start(recipe: Recipe, mesh: Mesh, names: Array, weights: Tree | None, shared: Shared) -> State:
    def one(name: Array, weights: Tree | None, shared: Shared) -> State:
        weights = weights or recipe.initial(_key(name, 0), shared.constants)
        return weights, recipe.optimiser(shared.schedule).init(weights)

    return each_seed(one, mesh, (names, weights), shared)


@partial(jax.jit, static_argnums=(0, 1))
def train_epoch(recipe: Recipe, mesh: Mesh, state: State, names: Array, *shared: object) -> tuple[State, Array]:
    """One epoch of every seed: the compiled program. `shared` holds the last two arguments of `epoch`."""
    return each_seed(lambda one, name, *rest: epoch(recipe, one, _key(name, 1), *rest), mesh, (state, names), *shared)


@partial(jax.jit, static_argnums=(0, 1))
def _better(recipe: Recipe, mesh: Mesh, weights: Tree, best: tuple | None, data: TrainingData) -> tuple[Tree, Array]:
    """For each seed, whichever of these weights and the best so far has the lower validation loss, and that loss."""

    def one(weights: Tree, best: tuple | None, data: TrainingData) -> tuple[Tree, Array]:
        assert isinstance(recipe.network, Fresh)
        h = recipe.network.train_below(weights, data.scaling, data.validation.x)
        loss = label_loss(recipe.sites, recipe.network.train_above(weights, h), data.validation.labels)
        return jax.tree.map(partial(jnp.where, loss < best[1]), (weights, loss), best) if best else (weights, loss)

    return each_seed(one, mesh, (weights, best), data)


@partial(jax.jit, static_argnums=(0, 1))
def _params(recipe: Recipe, mesh: Mesh, weights: Tree, shared: Shared) -> Tree:
    return each_seed(recipe.fold, mesh, (weights,), shared.constants, shared.data.scaling)
