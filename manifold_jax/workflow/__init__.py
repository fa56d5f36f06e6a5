"""Whole experiments: from data to a planted model in memory, or to a scored run in a folder."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax

from manifold_jax import recipes
from manifold_jax.codes import Site
from manifold_jax.data import Dataset
from manifold_jax.folders import output_path
from manifold_jax.geometry import Shape
from manifold_jax.measure import PASS
from manifold_jax.models import Model, Run
from manifold_jax.precision import single_precision
from manifold_jax.recipes import Stage
from manifold_jax.training import TrainingData, fit
from manifold_jax.workflow.plan import Options, plan
from manifold_jax.workflow.stages import default_folder, run_stages

__all__ = ["Options", "default_folder", "ladder", "plan", "plant", "run_stages", "train"]

log = logging.getLogger(__name__)

Shapes = Mapping[str, str | os.PathLike | Shape]


@single_precision()
def plant(
    network: Sequence[nn.Module] | str | os.PathLike | None,
    sites: Shapes | Sequence[Site] | Site,
    data: Dataset,
    recipe: str | Stage = recipes.DEFAULT,
    **options: Any,
) -> Model:
    """Train one model in memory.

    `network` is None for ours, a pair of Flax modules below and above the site, or a BERT's or GPT-2's name or folder.
    """
    if isinstance(network, str | os.PathLike):
        network, options = None, options | {"network": network}
    settings, data = plan(data, sites, [_stage(recipe)], Options.of(options, without="seeds"), network)
    rows = TrainingData.of(data, 1, settings.network(settings.stages[0]))
    return fit(settings, settings.stages[0], rows)[0].model().replace(data=data)


def train(
    data: Dataset, plant: Shapes, out: str | os.PathLike, recipe: str | Stage = recipes.DEFAULT, **options: Any
) -> Run:
    """Train one recipe from scratch, and save and score it in `out`. `options` are the fields of `Options`."""
    return _saved(data, plant, output_path(out), [_stage(recipe)], options)


def ladder(data: Dataset, plant: Shapes, out: str | os.PathLike, **options: Any) -> Run:
    """Train, save and score every stage of the ladder in `out`, and return the last."""
    return _saved(data, plant, output_path(out), recipes.LADDER, options)


def _saved(data: Dataset, plant: Shapes, folder: Path, stages: Sequence[Stage], options: Mapping[str, Any]) -> Run:
    record = run_stages(*plan(data, plant, stages, Options.of(options)), folder)
    if record.run().sites and jax.process_index() == 0:
        audit = record.audit()
        log.log(logging.INFO if audit["verdict"] == PASS else logging.WARNING, "%s", audit["summary"])
    return record.run()


def _stage(recipe: str | Stage) -> Stage:
    return recipes.stage_named(recipe) if isinstance(recipe, str) else recipe
