"""One function for each command: call the library, print the result."""

from collections.abc import Sequence
from dataclasses import fields
from json import dumps
from pathlib import Path
from typing import Any

from manifold_jax import recipes, workflow
from manifold_jax.audit import FAIL, PASS, UNSURE, Audit, audit_run, load_audit
from manifold_jax.cli.runtime import configure_jax
from manifold_jax.cli.show import show
from manifold_jax.data import Request, load_data
from manifold_jax.errors import ManifoldError
from manifold_jax.evaluation import load_metrics
from manifold_jax.report.audit_tables import audit_tables, verdicts
from manifold_jax.report.tables import metric_tables, prediction_table
from manifold_jax.run import load, load_settings, load_splits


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


def audit(run: str, stage: str | None = None, json: bool = False) -> int:
    configure_jax()
    found = audit_run(load(run, stage), load_splits(run))
    if json:
        print(dumps(found, indent=1))
    else:
        _show_audit(found)
    return {PASS: 0, FAIL: 1, UNSURE: 3}[found["verdict"]]


def predict(run: str, texts: list[str], encoder: str | None = None) -> None:
    configure_jax()
    show([prediction_table(load_settings(run), texts, workflow.predict(run, texts, encoder))])


def _show_audit(found: Audit) -> None:
    show([*audit_tables(found), verdicts(found)])
    print(found["summary"])


def _experiment(
    plant: dict[str, str],
    stages: Sequence[recipes.Stage],
    data: str | None = None,
    out: str | None = None,
    **options: Any,
) -> None:
    configure_jax()
    request = {field.name: options.pop(field.name) for field in fields(Request) if field.name in options}
    chosen = workflow.Options(**options)
    settings, dataset = workflow.plan(load_data(data, targets=list(plant), **request), plant, stages, chosen)
    folder = Path(out).expanduser() if out else workflow.default_folder(settings)
    run = workflow.climb(settings, dataset, folder)
    show(metric_tables(settings, load_metrics(folder)))
    if run.features:
        _show_audit(load_audit(folder))
    print(f"Saved in {folder}")
