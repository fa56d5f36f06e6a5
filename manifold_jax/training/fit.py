"""Fit one stage for all seeds."""

import zlib
from collections.abc import Iterator
from functools import partial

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
from manifold_jax.networks import Tree
from manifold_jax.recipes import EPOCH, RECIPES, Recipe, Stage
from manifold_jax.training.devices import each_seed, gather, replicate, seed_mesh, shard
from manifold_jax.training.rows import TrainingData
from manifold_jax.training.sampling import class_sizes, sampling
from manifold_jax.training.step import Shared, State, epoch


def prepare(settings: Settings, stage: Stage, data: TrainingData) -> tuple[Recipe, Shared]:
    (rows, scaling), sites = jax.device_get((data.train, data.scaling)), settings.sites
    sizes = class_sizes(rows.labels, sites, settings.batch_size)
    positives = None if sites[1:] or not sites[0].binary else int(sizes[0, 0])
    recipe = RECIPES[stage.kind](settings.network(stage), sites, settings.sinkhorn_iterations, positives)
    draws, importance = sampling(rows.labels, sites, sizes)
    with threadpool_limits(1):  # scikit-learn's threads spin when the cores are busy
        parts = draws, recipe.constants(rows, scaling, importance), recipe.schedule(stage)
    return recipe, Shared(data, *replicate(parts, seed_mesh(len(settings.seeds))))


def epochs(
    settings: Settings, stage: Stage, recipe: Recipe, shared: Shared, weights: Tree | None
) -> Iterator[tuple[Tree, Array]]:
    """After each epoch, the sharded weights and the `[seed, step, term]` values."""
    mesh = seed_mesh(len(settings.seeds))
    names = shard(np.array([(seed, zlib.crc32(stage.name.encode())) for seed in settings.seeds], np.uint32), mesh)
    state = _start(recipe, mesh, names, weights and shard(weights, mesh), shared)
    for number in range(-(-stage.steps // EPOCH)):
        state, values = train_epoch(recipe, mesh, state, names, shared, np.int32(number))
        yield state[0], values


def fit(settings: Settings, stage: Stage, data: TrainingData, weights: Tree | None = None) -> tuple[Run, Tree]:
    """Train a stage from `weights`, or from fresh ones. Returns it, and the weights to go on from."""
    seeds, mesh, history, best = len(settings.seeds), seed_mesh(len(settings.seeds)), [], None
    recipe, shared = prepare(settings, stage, data)
    with tqdm(total=stage.steps, desc=f"{stage.name:<10}", unit="step", disable=None, leave=False) as bar:
        for number, (latest, values) in enumerate(epochs(settings, stage, recipe, shared, weights)):
            if recipe.stops_early:
                best = _better(recipe, mesh, latest, best, data)
            values, weights = gather(values, seeds)[:, : stage.steps - number * EPOCH], best[0] if best else latest
            if not np.isfinite(values).all():
                step, seed, term = np.argwhere(~np.isfinite(values.swapaxes(0, 1)))[0]
                raise ManifoldError(
                    f"The loss term {recipe.terms[term]} is not finite in stage {stage.name}, at step "
                    f"{number * EPOCH + step + 1} of seed {settings.seeds[seed]}. Check the vectors for huge values, "
                    "or lower the stage's learning rate."
                )
            history.append(values.mean(axis=1))
            bar.update(values.shape[1])

    curves = dict(zip(recipe.terms, np.transpose(history, (2, 1, 0)), strict=True))
    params = jax.device_put(gather(_params(recipe, mesh, weights, data), seeds))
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
        h = recipe.network.train_below(weights, data.scaling, data.validation.x)
        loss = label_loss(recipe.sites, recipe.network.train_above(weights, h), data.validation.labels)
        return jax.tree.map(partial(jnp.where, loss < best[1]), (weights, loss), best) if best else (weights, loss)

    return each_seed(one, mesh, (weights, best), data)


@partial(jax.jit, static_argnums=(0, 1))
def _params(recipe: Recipe, mesh: Mesh, weights: Tree, data: TrainingData) -> Tree:
    return each_seed(recipe.network.fold, mesh, (weights,), data.scaling)
