"""One function for each command: call the library, print the result."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from manifold_jax import recipes, workflow
from manifold_jax.cli import tables
from manifold_jax.cli.runtime import configure_jax
from manifold_jax.data import load_data
from manifold_jax.errors import ManifoldError
from manifold_jax.evaluation import load_metrics


def ladder(geometry: str, feature: str, **arguments: Any) -> None:
    _experiment({feature: geometry}, recipes.LADDER, **arguments)


def train(plant: list[str], recipe: str, **arguments: Any) -> None:
    shapes = {}
    for pair in plant:
        label, _, shape = (part.strip() for part in pair.partition("="))
        if not shape or label in shapes:
            raise ManifoldError(f"Cannot plant {pair!r}. Name each label once, as in --plant country=sphere.")
        shapes[label] = shape
    _experiment(shapes, [recipes.recipe(recipe)], **arguments)


def _experiment(
    plant: dict[str, str],
    stages: Sequence[recipes.Stage],
    data: str | None = None,
    labels: list[str] | None = None,
    out: str | None = None,
    **options: Any,
) -> None:
    configure_jax()
    chosen = workflow.Options(**options)
    settings, dataset = workflow.plan(load_data(data, labels=labels), plant, stages, chosen)
    folder = Path(out).expanduser() if out else workflow.default_folder(settings)
    workflow.climb(settings, dataset, folder)
    tables.show(tables.metric_tables(settings, load_metrics(folder)))
    print(f"Saved in {folder}")
