"""What probes can read."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from manifold_jax.errors import ManifoldError
from manifold_jax.measure import Estimate, Inspection
from manifold_jax.report.audit_tables import by_feature, worst_probes
from manifold_jax.report.figures.style import BLUE, CLASSES, GREEN, GREY, RED, literal, panels, styled, whiskers
from manifold_jax.store.record import Record, Source


def leakage(folder: Source, feature: str | None = None) -> go.Figure:
    """Each of the audit's probes at its worst seed, against shuffled labels, the floor and the bar."""
    record = Record.of(folder)
    results = by_feature(record.audit()).get(record.feature(feature))
    if not (results and (floor := results[0]["floor"])):
        raise ManifoldError("The audit had too few unseen rows to fit any probe. Add test rows that are new.")
    probes = worst_probes(results)
    names = [f"{probe['model']} on the {probe['reads']}, {probe['fitted_on']}" for probe in probes]
    figure = styled(go.Figure(), 480)
    _dots(figure, [probe["auc"] for probe in probes], -0.15, "true labels, worst seed", BLUE, "circle")
    _dots(figure, [probe["null"] for probe in probes], 0.15, "shuffled labels", GREY, "square")
    band = {"fillcolor": GREEN, "opacity": 0.15, "line_width": 0, "layer": "below"}
    figure.add_vrect(floor["low"], floor["high"], name="floor: from the other true labels", showlegend=True, **band)
    bars = {check["name"]: check["bar"] for check in results[0]["checks"]}
    on_layer = {"linear": "linear_probe", "whitened linear": "whitened_probe"}
    elsewhere = {"complement": "complement_probe", "other tokens": "token_probe"}
    limits = [bars[elsewhere.get(probe["reads"]) or on_layer[probe["model"]]] for probe in probes]
    line = {"color": RED, "dash": "dash", "shape": "vhv"}
    figure.add_scatter(
        x=limits, y=list(range(len(probes))), mode="lines+markers", line=line, marker_size=1, name="the audit's bar"
    )
    return _rows(figure, names, "probe, and the rows that it is fitted on")


def inspection(found: Inspection) -> list[go.Figure]:
    """Linear against nonlinear readability, then held-out rows in the subspace of each label that needs one."""
    labels, figure = found["labels"], styled(go.Figure(), 160 + 36 * len(found["labels"]))
    _dots(figure, [label["linear"] for label in labels], -0.15, "linear probe", GREY, "square")
    _dots(figure, [label["nonlinear"] for label in labels], 0.15, "best nonlinear probe", BLUE, "circle")
    figures = [_rows(figure, [literal(label["name"]) for label in labels], "label")]
    for label in labels:
        if subspace := label["subspace"]:
            points, y = np.array(subspace["coordinates"]), np.array(subspace["classes"])
            size = points.shape[1]
            figure, _ = panels(
                [f"{literal(label['name'])} in its subspace of {size} dimension{'s' * (size > 1)}"], 1, 480
            )
            for value, (name, colour) in CLASSES.items():
                shown = {**dict(zip("xyz", points[y == value].T, strict=False)), "name": name, "marker_color": colour}
                if size == 1:
                    figure.add_histogram(**shown, opacity=0.7, bingroup="both", nbinsx=80)
                else:
                    (figure.add_scatter if size == 2 else figure.add_scatter3d)(**shown, mode="markers", marker_size=3)
            titles = {f"{axis}axis_title": f"direction {number}" for number, axis in enumerate("xyz"[:size], 1)}
            layout = {"scene": titles} if size > 2 else {"yaxis_title": "rows", **titles}
            figures.append(figure.update_layout(barmode="overlay", **layout))
    return figures


def _dots(figure: go.Figure, found: Sequence[Estimate], shift: float, name: str, colour: str, symbol: str) -> None:
    middle, low, high = zip(*((one["value"], one["low"], one["high"]) for one in found), strict=True)
    marker, rows = {"color": colour, "symbol": symbol, "size": 8}, np.arange(len(found)) + shift
    error = whiskers(middle, low, high)
    figure.add_scatter(x=middle, y=rows, error_x=error, mode="markers", marker=marker, name=name, hoverinfo="x")


def _rows(figure: go.Figure, names: Sequence[str], title: str) -> go.Figure:
    figure.update_yaxes(tickvals=list(range(len(names))), ticktext=names, autorange="reversed", title=title)
    return figure.update_xaxes(title="AUC on held-out rows, with 95% interval")
