"""Shapes and codes in three dimensions."""

import jax
import numpy as np
import plotly.graph_objects as go

from manifold_jax.geometry import Geometry, Sphere, parse_geometry
from manifold_jax.report.figures.style import CLASSES, GRID, literal, styled
from manifold_jax.store.record import Record, Source

ROWS = 750  # the most test rows of each class that are drawn


def shape(geometry: str | Geometry) -> go.Figure:
    """Samples of a target shape's two classes."""
    geometry, y = parse_geometry(geometry), np.arange(6000) % 2
    return _scene(geometry, np.asarray(jax.jit(geometry.sample)(jax.random.key(0), y)), y, "class", None)


def codes(
    folder: Source,
    feature: str | None = None,
    stage: str | None = None,
    seed: int | None = None,
    rows: int = ROWS,
) -> go.Figure:
    """The codes of test rows over their target shape, with each one's text on hover."""
    record = Record.of(folder)
    model = record.run(stage).model(seed)
    site = model.site(feature)
    shown = record.test.capped(site.column, rows)
    z = np.asarray(model.code(shown.vectors, site.label))
    return _scene(site.geometry, z, shown.labels[:, site.column], site.label, shown.texts)


def _scene(geometry: Geometry, z: np.ndarray, y: np.ndarray, label: str, texts: tuple[str, ...] | None) -> go.Figure:
    """The first two traces are the positives and the negatives."""
    figure = styled(go.Figure(), 640)
    for value, (name, colour) in CLASSES.items():
        rows = np.flatnonzero(y == value)
        figure.add_scatter3d(
            **_axes(z[rows]),
            mode="markers",
            name=f"{literal(label)}: {name}",
            marker={"size": 2.5 if len(y) < 2000 else 1.5, "color": colour},
            text=texts and [literal(texts[row]) for row in rows],
            hoverinfo="text" if texts else "x+y+z",
        )
    for value, (name, colour) in CLASSES.items():
        lines = {"mode": "lines", "line": {"color": colour, "width": 1}, "opacity": 0.4, "hoverinfo": "skip"}
        figure.add_scatter3d(**_axes(_wires(geometry, value)), name=f"target for {name}s", **lines)
    scene = {f"{axis}axis": {"title": f"code {number}", "gridcolor": GRID} for number, axis in enumerate("xyz", 1)}
    camera = {"eye": {"x": 1.5, "y": 1.5, "z": 1.0}, "center": {"x": 0, "y": 0, "z": -0.2}}
    margin = {"l": 0, "r": 0, "t": 30, "b": 0}
    return figure.update_layout(scene={**scene, "aspectmode": "data", "camera": camera}, margin=margin, uirevision=True)


def _axes(points: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip("xyz", points.T, strict=True))


def _wires(geometry: Geometry, y: int) -> np.ndarray:
    """Lines along both coordinates of one class's surface, parted by rows of NaN."""
    fine, across = np.r_[np.linspace(0, 1, 120), np.nan], 13 if isinstance(geometry, Sphere) else 37
    along = np.stack(np.meshgrid(fine, np.linspace(0, 1, 9)), axis=-1)
    around = np.stack(np.meshgrid(np.r_[np.linspace(0, 1, 41), np.nan], np.linspace(0, 1, across))[::-1], axis=-1)
    positions = np.concatenate([along.reshape(-1, 2), around.reshape(-1, 2)])
    points = jax.jit(geometry.point)(np.nan_to_num(positions), geometry.inner if y else geometry.outer)
    return np.where(np.isnan(positions).any(axis=1, keepdims=True), np.nan, points)
