"""Shapes and codes, in two or three dimensions."""

from itertools import combinations
from typing import Any

import jax
import numpy as np
import plotly.graph_objects as go

from manifold_jax.codes import Along, Angle, Site
from manifold_jax.data import Split
from manifold_jax.geometry import Geometry, Shape, Simplex, Sphere, Track, parse_geometry
from manifold_jax.measure.layers import Layer
from manifold_jax.report.figures.style import CLASSES, GREY, GRID, colours, literal, styled
from manifold_jax.store.record import Record, Source

ROWS, STREAMED_ROWS = 750, 250  # the most test rows of each of two classes that are drawn; and of a transformer
PROMPTS = 30  # and of each class in a language model
NAMED = 24  # the most classes whose names stand at their anchors


def shape(geometry: str | Shape) -> go.Figure:
    """Samples of a target shape's two classes, or the shape that a label would lie along."""
    found, figure = parse_geometry(geometry), styled(go.Figure(), 640)
    if isinstance(found, Geometry):
        y = np.arange(6000) % 2
        _points(figure, Site("class", 0, found), jax.jit(found.sample)(jax.random.key(0), y), y[:, None], None)
    return _outlined(figure, found)


def codes(
    folder: Source,
    feature: str | None = None,
    stage: str | None = None,
    seed: int | None = None,
    rows: int = ROWS,
) -> go.Figure:
    """The codes of test rows over their target shape, with each one's text on hover. The first traces are `groups`."""
    record, figure = Record.of(folder), styled(go.Figure(), 640)
    model = record.run(stage).model(seed)
    site = model.site(feature)
    shown = drawn(record, site, rows)
    _points(figure, site, Layer(model, site, shown).code, shown.labels, shown.texts)
    _outlined(figure, site.geometry)
    if isinstance(encoding := site.encoding, Along) and 0 < len(site.kind.classes) <= NAMED:
        names = {"text": list(map(literal, site.kind.classes)), "textposition": "top center", "textfont_size": 14}
        marker = {"color": "black", "size": 4, "symbol": "diamond"}
        anchors = projected(site.geometry, encoding.anchors()[0])
        _add(figure, anchors, mode="markers+text", name="anchors", marker=marker, hoverinfo="text", **names)
    return figure


def drawn(record: Record, site: Site, rows: int = ROWS) -> Split:
    """The test rows that a figure shows. Each costs a transformer far more."""
    most = PROMPTS if record.settings.causal else STREAMED_ROWS if record.settings.pretrained else rows
    return site.capped(record.test, min(rows, most))


def groups(site: Site, labels: np.ndarray) -> list[np.ndarray]:
    """The rows of each class, with positives first; or of a real label, all."""
    if not site.kind.discrete:
        return [np.arange(len(labels))]
    strata = site.strata(labels)
    return [np.flatnonzero(strata == one) for one in (CLASSES if site.binary else range(site.kind.outputs))]


def projected(shape: Shape, z: Any, scatter: bool = False) -> np.ndarray:
    """Codes `[..., n, dim]` on two or three axes. On a line, `scatter` spreads the rows upward so that they show."""
    z = np.asarray(z)
    if shape.dim == 1:
        return np.concatenate([z, 0 * z + scatter * (np.arange(z.shape[-2])[:, None] * 0.618 % 1 - 0.5) / 2], axis=-1)
    if shape.dim <= 3:
        return z
    if isinstance(shape, Simplex):  # every direction is alike, so take those that put the corners in a circle
        turn = 2 * np.pi * np.arange(shape.corners) / shape.corners
        return z @ np.linalg.qr(shape.points.T @ np.column_stack([np.cos(turn), np.sin(turn)]))[0]
    return z @ np.linalg.svd(np.nan_to_num(_outline(shape, 0)), full_matrices=False)[2][:3].T


def _add(figure: go.Figure, points: np.ndarray, **trace: Any) -> None:
    (figure.add_scatter3d if points.shape[1] == 3 else figure.add_scatter)(
        **dict(zip("xyz", points.T, strict=False)), **trace
    )


def _points(figure: go.Figure, site: Site, z: Any, labels: np.ndarray, texts: tuple[str, ...] | None) -> None:
    points, label, kind = projected(site.geometry, z, scatter=True), literal(site.label), site.kind
    styles: list[tuple[str, dict[str, Any]]]
    if site.binary:
        styles = [(f"{label}: {name}", {"color": colour}) for name, colour in CLASSES.values()]
    elif kind.discrete:
        styles = [(literal(name), {"color": c}) for name, c in zip(kind.classes, colours(kind.outputs), strict=True)]
    else:
        ticks = {"tickvals": kind.stops, "ticktext": list(map(literal, kind.classes))} if kind.classes else {}
        scale = {"colorscale": "phase" if isinstance(kind, Angle) else "viridis", "showscale": True}
        styles = [(label, {"color": site.values(labels), "colorbar": {"title": f"true {label}", **ticks}, **scale})]
    size = (2.5 if len(points) < 2000 else 1.5) * (1 if points.shape[1] == 3 else 2)
    for rows, (name, marker) in zip(groups(site, labels), styles, strict=True):
        hover = {"text": texts and [literal(texts[row]) for row in rows], "hoverinfo": "text" if texts else "x+y+z"}
        _add(figure, points[rows], mode="markers", name=name, marker={"size": size, **marker}, **hover)


def _outlined(figure: go.Figure, shape: Shape) -> go.Figure:
    parts = {value: (f"target for {name}s", colour) for value, (name, colour) in CLASSES.items()}
    for value, (name, colour) in (parts if isinstance(shape, Geometry) else {0: (literal(shape.name), GREY)}).items():
        line = {"color": colour, "width": 1 if isinstance(shape, Geometry) else 2}
        _add(
            figure,
            projected(shape, _outline(shape, value)),
            name=name,
            mode="lines",
            line=line,
            opacity=0.4,
            hoverinfo="skip",
        )
    titles = [
        f"code {number}" if shape.dim <= 3 else f"projection {number} of {shape.dim} dimensions" for number in (1, 2, 3)
    ]
    if isinstance(figure.data[-1], go.Scatter):
        figure.update_yaxes(title=titles[1], scaleanchor="x", visible=shape.dim > 1)
        return figure.update_xaxes(title=titles[0]).update_layout(uirevision=True)
    scene = {f"{axis}axis": {"title": title, "gridcolor": GRID} for title, axis in zip(titles, "xyz", strict=True)}
    camera = {"eye": {"x": 1.5, "y": 1.5, "z": 1.0}, "center": {"x": 0, "y": 0, "z": -0.2}}
    margin = {"l": 0, "r": 0, "t": 30, "b": 0}
    return figure.update_layout(scene={**scene, "aspectmode": "data", "camera": camera}, margin=margin, uirevision=True)


def _outline(shape: Shape, y: int) -> np.ndarray:
    """Lines, parted by rows of NaN: a curve, a simplex's edges, or both coordinates of one class's surface."""
    if isinstance(shape, Track):
        return np.array(shape.points)
    if isinstance(shape, Simplex):
        return np.vstack([[*edge, np.nan * edge[0]] for edge in combinations(shape.points[:NAMED], 2)])
    fine, across = np.r_[np.linspace(0, 1, 120), np.nan], 13 if isinstance(shape, Sphere) else 37
    along = np.stack(np.meshgrid(fine, np.linspace(0, 1, 9)), axis=-1)
    around = np.stack(np.meshgrid(np.r_[np.linspace(0, 1, 41), np.nan], np.linspace(0, 1, across))[::-1], axis=-1)
    positions = np.concatenate([along.reshape(-1, 2), around.reshape(-1, 2)])
    points = jax.jit(shape.point)(np.nan_to_num(positions), shape.inner if y else shape.outer)
    return np.where(np.isnan(positions).any(axis=1, keepdims=True), np.nan, points)
