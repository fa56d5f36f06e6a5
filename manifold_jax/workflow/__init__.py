"""Whole experiments: from data to a scored run in a folder."""

import os
from collections.abc import Mapping
from typing import Any

from manifold_jax import recipes
from manifold_jax.data import Dataset
from manifold_jax.folders import output_path
from manifold_jax.geometry import Geometry
from manifold_jax.recipes import Stage
from manifold_jax.run import Run
from manifold_jax.workflow.climb import climb, default_folder
from manifold_jax.workflow.plan import Options, plan

__all__ = ["Options", "climb", "default_folder", "ladder", "plan", "train"]


def train(
    data: Dataset,
    plant: Mapping[str, str | Geometry],
    out: str | os.PathLike,
    recipe: str | Stage = recipes.DEFAULT,
    **options: Any,
) -> Run:
    """Train one recipe from scratch, and save and score it in `out`. `options` are the fields of `Options`."""
    folder, stage = output_path(out), recipes.recipe(recipe) if isinstance(recipe, str) else recipe
    return climb(*plan(data, plant, [stage], Options.of(options)), folder)


def ladder(data: Dataset, plant: Mapping[str, str | Geometry], out: str | os.PathLike, **options: Any) -> Run:
    """Train, save and score every stage of the ladder in `out`, and return the last."""
    folder = output_path(out)
    return climb(*plan(data, plant, recipes.LADDER, Options.of(options)), folder)
