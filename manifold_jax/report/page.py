"""Pages that need no network: the report of a run, and any figures with a title."""

import base64
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from manifold_jax.errors import ManifoldError
from manifold_jax.folders import written
from manifold_jax.measure.layers import Layer
from manifold_jax.precision import single_precision
from manifold_jax.report import figures
from manifold_jax.report.audit_tables import audit_tables, by_feature, verdicts
from manifold_jax.report.card import card
from manifold_jax.report.figures.space import ROWS, drawn, groups, projected
from manifold_jax.report.tables import Table, metric_tables
from manifold_jax.store.record import Record, Source
from manifold_jax.store.results import REPORT, save_results

POINTS = 500_000  # in all views of the codes together; a larger run shows fewer rows


class Section(NamedTuple):
    title: str
    about: str
    figures: Sequence[go.Figure] = ()
    tables: Iterable[Table] = ()


def write_page(path: Path, title: str, sections: Sequence[Section]) -> Path:
    """Write a page at a user's path. It may replace an earlier page, and nothing else."""
    page = _rendered("page.html", title=title, sections=sections)
    opening = page.partition(b"<title>")[0]
    if path.is_dir():
        raise ManifoldError(f"{path} is a folder. Name a file for --out, such as {path / 'page.html'}.")
    if path.exists():
        with path.open("rb") as old:
            if not opening.startswith(old.read(len(opening))):
                raise ManifoldError(f"{path} exists, and is not a page of this program. Choose another --out.")
    with written(path) as file:
        file.write(page)
    return path


def _rendered(template: str, **values: Any) -> bytes:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    pages.filters["plain"] = lambda figure: json.loads(figure.to_json())
    return pages.get_template(template).render(plotly=get_plotlyjs(), **values).encode(errors="replace")


@single_precision()
def write_report(folder: Source) -> Path:
    """Write `report.html` in a run's folder, and return its path. An outdated `audit.json` is renewed with it."""
    record = Record.of(folder)
    if record.folder is None:
        raise ManifoldError("A report belongs to a run's folder. For a model in memory, use mj.figures.")
    settings, features, sections = record.settings, record.run().features, []
    for site in settings.sites if settings.stages[1:] else ():
        about = "Test metrics after each stage. A shape is only decoration until interchange rises."
        sections.append(Section(f"The ladder: {site.label}", about, [figures.ladder(record, site.label)]))
    for feature in features:
        about = "If the network reads the code, the logit follows the code and not the row's own class."
        if not record.run().site(feature).radial:
            about = "What the network predicts as the code moves, with the rest of the layer held at its mean."
        if settings.causal:
            about = "The next word of one test prompt as its code moves. The rest of the layer stays as it is."
        sections.append(Section(f"Interventions: {feature}", about, [figures.interventions(record, feature)]))
        about = "Fresh probes look for the label outside its shape. An AUC of 0.5 is chance."
        if settings.pretrained:
            about += " The other tokens hold the words, so in a transformer it is present there, and is not judged."
        if feature in by_feature(record.audit()):
            sections.append(Section(f"Leakage: {feature}", about, [figures.leakage(record, feature)]))
    sections.append(Section("Training", "Each loss term before its weight, median of seeds.", [figures.losses(record)]))
    tables = [*(audit_tables(record.audit()) if features else ()), *metric_tables(settings, record.metrics)]
    sections.append(Section("All figures", "Open a table to see it.", tables=tables))

    planted = ", ".join(f"{site.label} on a {site.geometry.name}" for site in record.run().sites)
    more = {"audit": record.audit(), "verdicts": verdicts(record.audit()), "views": _views(record)} if features else {}
    page = _rendered(REPORT, title=planted or "A plain network", sections=sections, card=card(record), **more)
    save_results(record.folder, audit=record.audit() if features else None, report=page)
    return record.folder / REPORT


def _views(record: Record) -> dict[str, Any]:
    """Each feature's figure, and its codes at every stage and seed, as float32 `[seed, axis, row]` for each class."""
    settings = record.settings
    stages = [stage.name for stage in settings.stages if stage.kind != "plain"]
    rows = min(ROWS, max(5, POINTS // (2 * len(stages) * len(settings.seeds) * len(settings.sites))))
    features = []
    for site in settings.sites:
        shown, codes = drawn(record, site, rows), []
        for stage in stages:
            found = [Layer(model, site, shown).code for model in record.run(stage).models()]
            z = projected(site.geometry, np.array(found), scatter=True).astype("<f4")
            codes.append([base64.b64encode(z[:, own].mT.tobytes()).decode() for own in groups(site, shown.labels)])
        figure = json.loads(figures.codes(record, site.label, rows=rows).to_json())
        features.append({"name": site.label, "figure": figure, "codes": codes, "axes": list("xyz"[: z.shape[-1]])})
    return {"stages": stages, "seeds": settings.seeds, "features": features}
