"""What all figures share."""

import html
import textwrap
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go
from plotly.colors import sample_colorscale
from plotly.subplots import make_subplots

# Okabe and Ito's palette, which stays distinct under colour blindness.
BLUE, ORANGE, GREEN, PINK, SKY, RED, BLACK = PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#222222",
)  # fmt: skip
GREY, GRID = "#888888", "#E8E8E8"
CLASSES = {1: ("positive", ORANGE), 0: ("negative", BLUE)}


def colours(count: int) -> list[str]:
    """One for each class."""
    return list(PALETTE[:count]) if count <= len(PALETTE) else sample_colorscale("phase", count + 1)[:-1]


def literal(text: str) -> str:
    """A user's text, shortened and wrapped, so that Plotly reads neither markup nor TeX in it."""
    lines = textwrap.wrap(text[:1000], 60, max_lines=5, placeholder=" …")
    return "<br>".join(html.escape(line, quote=False).replace("$", "&#36;") for line in lines)


def styled(figure: go.Figure, height: int) -> go.Figure:
    axis = {"gridcolor": GRID, "zeroline": False, "showline": True, "linecolor": GREY, "automargin": True}
    legend = {"orientation": "h", "y": 1, "yref": "container", "yanchor": "top", "x": 0, "itemsizing": "constant"}
    figure.layout.template = {
        "layout": {"xaxis": axis, "yaxis": axis, "font": {"family": "system-ui, sans-serif", "size": 13}}
    }
    margin = {"l": 60, "r": 45, "t": 70, "b": 50}  # the toolbar stands in the right one, clear of the legend
    figure.update_layout(height=height, legend=legend, margin=margin, modebar_orientation="v")
    return figure.update_annotations(font_size=14)


def panels(titles: Sequence[str], columns: int, height: int, **options: Any) -> tuple[go.Figure, list[dict[str, int]]]:
    """A grid whose rows have this height, and the place of each titled panel."""
    rows = -(-len(titles) // columns)
    spacing = {"vertical_spacing": 0.4 / rows, "horizontal_spacing": 0.3 / columns}
    figure = make_subplots(rows, columns, subplot_titles=list(titles), **spacing, **options)
    places = [{"row": 1 + index // columns, "col": 1 + index % columns} for index in range(len(titles))]
    return styled(figure, 90 + rows * height), places


def whiskers(middle: Sequence[float], low: Sequence[float], high: Sequence[float]) -> dict[str, Any]:
    above, below = ([abs(end - value) for end, value in zip(ends, middle, strict=True)] for ends in (high, low))
    return {"array": above, "arrayminus": below, "thickness": 1.5, "width": 3}
