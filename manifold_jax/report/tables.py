"""Tables of text, and those of a run's metrics."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from manifold_jax.measure import Measurement
from manifold_jax.measure.published import INTERVENTION_METRICS, published
from manifold_jax.models import Settings

GROUPS = {
    "Task and probes": ("mean_auc", "mean_accuracy", "target_auc", "linear_probe", "complement_auc"),
    "Shape": ("geometry_probe", "coverage", "surface_coverage", "radius_mae", "live_channels"),
    "Use of the code": ("causal_delta", "interchange", "off_target_flips"),
}
ALONG = {  # for a label that lies along its shape; each kind has some of these
    "Task and probes": ("mean_auc", "target_auc", "target_accuracy", "spearman", "target_r2", "complement_auc"),
    "Shape and use": ("shape_distance", "anchor_error", "position_correlation", "interchange", "off_target_flips"),
    "Language model": ("next_word_accuracy", "next_word_interchange", "between", "perplexity", "divergence"),
}


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    prose: bool = False  # the cells are words, not numbers


def number(value: float) -> str:
    """A number, with as many decimals as its size calls for."""
    return f"{value:.{4 if abs(value) < 2 else 0 if value % 1 == 0 or abs(value) >= 100 else 2}f}"


def spread(values: Sequence[float], separator: str = "\n") -> str:
    """The median, and the range if the values differ."""
    ends = f"{separator}({number(min(values))} to {number(max(values))})" if min(values) < max(values) else ""
    return number(float(np.median(values))) + ends


def metric_tables(settings: Settings, measurements: Iterable[Measurement]) -> Iterator[Table]:
    """For each feature, every stage's metrics, then the interventions on the stages that teach the tail."""
    values, article = defaultdict(list), published(settings)
    for row in measurements:
        values[row.feature, row.stage, row.metric].append(row.value)

    def cell(feature: str, stage: str, metric: str) -> str:
        ours, theirs = values[feature, stage, metric], article.get(stage, {}).get(metric)
        return (spread(ours) if ours else "-") + ("" if theirs is None else f"\narticle {number(theirs)}")

    stages = [stage.name for stage in settings.stages]
    causal = [stage.name for stage in settings.stages if "causal" in stage.weights or stage.kind == "sealed"] or stages[
        -1:
    ]
    seeds = f"median and range of {len(settings.seeds)} seeds" if settings.seeds[1:] else "one seed"
    for site in settings.sites:
        about = f"{site.label} on a {site.geometry.name}, test rows, {seeds}"
        for title, names in (GROUPS if site.radial else ALONG).items():
            metrics = tuple(
                name
                for name in names
                if (site.radial and not settings.pretrained) or values[site.label, stages[-1], name]
            )
            rows = [[stage, *(cell(site.label, stage, metric) for metric in metrics)] for stage in stages]
            if metrics:
                yield Table(f"{title}: {about}", ["stage", *(name.replace("_", " ") for name in metrics)], rows)
        rows = [[name, *(cell(site.label, stage, name) for stage in causal)] for name in INTERVENTION_METRICS]
        if site.radial and not settings.pretrained:
            yield Table(f"Interventions: {about}", ["metric", *causal], rows)


def prediction_table(settings: Settings, texts: Sequence[str], expected: np.ndarray) -> Table:
    """A label or a class in each row, and a text in each column."""
    rows = []
    for head in settings.heads:
        found = dict(zip(settings.label_names[head.columns], expected[..., head.columns].T, strict=True))
        if not head.kind.discrete:
            found = {head.label: head.values(expected).T}
        rows += [[name, *map(spread, values.tolist())] for name, values in found.items()]
        if head.kind.classes and not head.binary:
            each = (dict.fromkeys(map(head.kind.spelt, values)) for values in head.values(expected).T)
            rows.append([f"{head.label}, as a class", *map(" or ".join, each)])
    seeds = f", median and range of {len(settings.seeds)} seeds" if settings.seeds[1:] else ""
    what = "Probability" if all(head.kind.discrete for head in settings.heads) else "Probability or value"
    return Table(f"{what} of each label{seeds}", ["label", *texts], rows)


def markdown(table: Table) -> str:
    lines = [table.header, ["---"] * len(table.header), *table.rows]
    body = "\n".join("| " + " | ".join(cell.replace("\n", "<br>") for cell in line) + " |" for line in lines)
    return f"{table.title}.\n\n{body}\n"
