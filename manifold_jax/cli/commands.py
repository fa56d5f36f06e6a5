"""One function for each command: call the library, print the result."""

import csv
import logging
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import fields
from json import dumps
from pathlib import Path
from shlex import quote
from typing import Any

import jax

import manifold_jax as mj
from manifold_jax import recipes
from manifold_jax.cli.show import show
from manifold_jax.data import Request
from manifold_jax.errors import ManifoldError
from manifold_jax.folders import output_path
from manifold_jax.geometry import Geometry, Track, overlap
from manifold_jax.measure import FAIL, PASS, UNSURE
from manifold_jax.report import Section, figures, tables, write_page
from manifold_jax.report.audit_tables import audit_tables, inspection_table, verdicts
from manifold_jax.report.card import COLUMNS, LINES, card, wrapped
from manifold_jax.store import load_settings, saved_audit

log = logging.getLogger(__name__)


def ladder(geometry: str, feature: str, **arguments: Any) -> None:
    _experiment({feature: geometry}, recipes.LADDER, **arguments)


def train(
    plant: list[str], recipe: str | None = None, order: Sequence[str] = (), period: Sequence[str] = (), **arguments: Any
) -> None:
    orders = {
        label: next(csv.reader([text], skipinitialspace=True))
        for label, text in _pairs(order, "order", "size=small,large").items()
    }
    periods = {label: _number(text) for label, text in _pairs(period, "period", "angle=360").items()}
    if layers := arguments.pop("layer", ()):
        usual, named = ([one for one in layers if ("=" in one) == own] for own in (False, True))
        if usual[1:]:
            raise ManifoldError("--layer is given twice with no label. For one feature, write --layer country=3.")
        blocks: dict = {None: "".join(usual) or None, **_pairs(named, "layer", "country=3")}
        arguments["layer"] = {label: text and _number(text, int) for label, text in blocks.items()}
    stages = [recipes.stage_named(recipe or recipes.DEFAULT)]
    _experiment(_pairs(plant, "plant", "country=sphere"), stages, order=orders, period=periods, **arguments)


def _pairs(given: Sequence[str], option: str, example: str) -> dict[str, str]:
    found = {}
    for pair in given:
        label, _, value = (part.strip() for part in pair.partition("="))
        if not value or label in found:
            raise ManifoldError(f"Cannot read --{option} {pair!r}. Name each label once, as in --{option} {example}.")
        found[label] = value
    return found


def _number(text: str, kind: type = float) -> Any:
    """What is no number is refused later, with its label."""
    try:
        return kind(text)
    except ValueError:
        return text


def audit(run: str, stage: str | None = None, json: bool = False) -> int:
    model = mj.load(run, stage)
    found = mj.audit_run(model, mj.load_splits(run))
    if stage is None and not saved_audit(run, model):
        log.warning("The saved audit and report are out of date. To renew them: manifold-jax report %s", quote(run))
    if json:
        print(dumps(found, indent=1))
    else:
        show([*audit_tables(found), verdicts(found)])
        print(found["summary"])
    return {PASS: 0, FAIL: 1, UNSURE: 3}[found["verdict"]]


def report(run: str) -> None:
    print(f"Wrote {mj.write_report(run)}")


def predict(run: str, texts: list[str], encoder: str | None = None) -> None:
    show([tables.prediction_table(load_settings(run), texts, mj.predict(run, texts, encoder))])


def export(run: str, out: str, **choices: Any) -> None:
    mj.export_run(run, out, **choices)
    print(f"Wrote {out}")


def shape(shape: str, out: str = "shape.html", along: bool = False) -> None:
    geometry = mj.parse_geometry(shape, along)
    about = "It has a corner for each class, and one dimension fewer. This one has four."
    if isinstance(geometry, Geometry):
        about = (
            f"Positives lie at radius {geometry.inner:g} and negatives at {geometry.outer:g}. "
            f"The overlap is {overlap(geometry):.1%}."
        )
    elif isinstance(geometry, Track):
        ends = "closed" if geometry.closed else "open"
        about = f"A label lies along this {ends} curve of length {geometry.length:.3g}, in {geometry.dim} dimension(s)."
    section = Section("The shape", about, [figures.shape(geometry)])
    print(f"{about}\nWrote {write_page(output_path(out), f'A {geometry.name}', [section])}")


def inspect(activations: str, out: str = "inspect.html", json: bool = False, **options: Any) -> None:
    path, found = output_path(out), mj.inspect_layer(activations, **options)
    table = inspection_table(found)
    section = Section("Readability", "Probes are scored on held-out rows.", figures.inspection(found), [table])
    write_page(path, Path(activations).name, [section])
    if json:
        print(dumps(found))
    else:
        show([table])
        print(f"Wrote {path}")


def challenge_make(run: str, out: str, **choices: Any) -> None:
    mj.challenge.make(run, out, **choices)
    print(f"Wrote {out}. Share {Path(out, 'public')}, and keep {Path(out, 'answer')}.")


def challenge_suite(out: str, **choices: Any) -> None:
    mj.build_suite(out, **choices)
    print(f"Wrote {out}. To score a method: manifold-jax challenge score {quote(out)} method.py")


def challenge_score(folder: str, submission: str, json: bool = False, figure: str | None = None) -> None:
    from manifold_jax.challenge.scoring import SUITE
    from manifold_jax.cli.scores import score_tables, suite_table

    whole = Path(folder, SUITE).expanduser().exists()
    with redirect_stdout(sys.stderr):  # a user's method may print
        found = (mj.challenge.score_suite if whole else mj.challenge.score)(folder, submission, figure)
    if json:
        print(dumps(found, indent=1))
    else:
        show([suite_table(found)] if whole else score_tables(found))
    if figure:
        log.info("Wrote %s", figure)


def _experiment(
    plant: dict[str, str],
    stages: Sequence[recipes.Stage],
    data: str | None = None,
    out: str | None = None,
    **options: Any,
) -> None:
    from manifold_jax import workflow  # late, so that the other commands wait for neither ott nor scikit-learn

    request = {field.name: options.pop(field.name) for field in fields(Request) if field.name in options}
    chosen, folder = workflow.Options(**options), output_path(out) if out else None
    settings, dataset = workflow.plan(mj.load_data(data, targets=list(plant), **request), plant, stages, chosen)
    folder = folder or workflow.default_folder(settings)
    record = workflow.run_stages(settings, dataset, folder)
    if jax.process_index() == 0:
        if stages[1:]:
            show(tables.metric_tables(settings, record.metrics))
        after = _next_steps(folder, bool(record.run().sites) and record.audit()["verdict"] != PASS)
        print(*card(record, LINES - len(after)), *after, sep="\n")


def _next_steps(folder: Path, doubtful: bool) -> list[str]:
    """With DIR for a folder whose name would not fit."""
    for name in quote(str(folder)), "DIR":
        command = f"audit {name}" if doubtful else f"export {name} --out exported"
        lines = [f"Pictures: {Path(name, 'report.html')}", f"Next:     manifold-jax {command}"]
        if len(lines[1]) <= COLUMNS:
            break
    return (wrapped(str(folder), 3, "DIR is    ") if name == "DIR" else []) + lines
