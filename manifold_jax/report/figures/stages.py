"""Metrics and losses, stage by stage."""

import numpy as np
import plotly.graph_objects as go

from manifold_jax.measure.published import published
from manifold_jax.recipes import EPOCH
from manifold_jax.report.figures.style import BLUE, ORANGE, PALETTE, panels, whiskers
from manifold_jax.store.record import Record, Source

METRICS = {  # a title, and the unit of the axis
    "mean_auc": ("All labels", "mean AUC"),
    "target_auc": ("The target", "AUC"),
    "geometry_probe": ("Geometry probe", "AUC"),
    "linear_probe": ("Linear probe on the layer", "AUC"),
    "complement_auc": ("Linear probe on the complement", "AUC"),
    "interchange": ("Interchange", "accuracy"),
    "causal_delta": ("Causal delta", "logits"),
    "coverage": ("Coverage", "share of full entropy"),
    "radius_mae": ("Radius error", "mean distance"),
}


def ladder(folder: Source, feature: str | None = None) -> go.Figure:
    """Each stage's test metrics: the median and range over seeds, and on BlueDot's data the article's figure."""
    record = Record.of(folder)
    feature, article, stages = (
        record.feature(feature),
        published(record.settings),
        [s.name for s in record.settings.stages],
    )
    figure, places = panels([title for title, _ in METRICS.values()], 3, 270)
    for place, (metric, (_, unit)) in zip(places, METRICS.items(), strict=True):
        values: dict[str, list[float]] = {}
        for row in record.metrics:
            if (row.feature, row.metric) == (feature, metric):
                values.setdefault(row.stage, []).append(row.value)
        middle, low, high = ([float(f(seeds)) for seeds in values.values()] for f in (np.median, np.min, np.max))
        shared = {"showlegend": place == places[0], **place}
        ours = {"name": "median and range of seeds", "legendgroup": "ours", "mode": "lines+markers"}
        figure.add_scatter(
            x=list(values), y=middle, error_y=whiskers(middle, low, high), marker_color=BLUE, **ours, **shared
        )
        if theirs := {stage: row[metric] for stage, row in article.items() if metric in row and stage in stages}:
            marker = {"color": ORANGE, "symbol": "diamond", "size": 9}
            named = {"name": "the article", "legendgroup": "article", "mode": "markers"}
            figure.add_scatter(x=list(theirs), y=list(theirs.values()), marker=marker, **named, **shared)
        figure.update_yaxes(title=unit, **place)
    return figure.update_xaxes(categoryarray=stages, range=[-0.5, len(stages) - 0.5], tickangle=-35)


def losses(folder: Source) -> go.Figure:
    """Each term's unweighted value in training, as the median over seeds."""
    record, start = Record.of(folder), 0
    terms = list(dict.fromkeys(term for stage in record.settings.stages for term in stage.weights))
    figure, places = panels(terms, min(4, len(terms)), 200)
    for index, stage in enumerate(record.settings.stages):
        for number, term in enumerate(stage.weights):
            curves = record.run(stage.name).losses[term]
            steps = start + np.minimum(EPOCH * np.arange(1, curves.shape[1] + 1), stage.steps)
            figure.add_scatter(
                x=steps,
                y=np.median(curves, axis=0),
                mode="lines" if len(steps) > 1 else "markers",
                marker_color=PALETTE[index % len(PALETTE)],
                name=stage.name,
                legendgroup=stage.name,
                showlegend=number == 0,
                **places[terms.index(term)],
            )
        start += stage.steps
    figure.update_xaxes(title={"text": "step", "standoff": 2}, range=[0, 1.02 * start])
    return figure.update_yaxes(rangemode="tozero").update_yaxes(title="loss", col=1)
