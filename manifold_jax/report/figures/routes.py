"""What a network predicts as a code walks along its shape, and straight across it."""

import numpy as np
import plotly.graph_objects as go

from manifold_jax.codes import Site, interventions
from manifold_jax.geometry import Track
from manifold_jax.measure.layers import Layer
from manifold_jax.report.figures.style import BLUE, colours, literal, panels

STEPS = 241


def routes(layer: Layer) -> go.Figure:
    """With the complement at the mean of these rows. A simplex's edge is straight, so it has one route.

    A language model shows the probabilities of its answer's words, whichever code it is that moves.
    """
    site, kind, shape = layer.site, layer.site.kind, layer.site.geometry
    first, last = kind.stops[0], kind.stops[-1]
    walks = {f"Along the {shape.name}, {_span(site, first, last)}": (last, False)}
    if isinstance(shape, Track) and shape.closed:
        last = kind.stops[len(kind.stops) // 2]
        walks = {f"Once round the {shape.name}": (None, False)}
    if isinstance(shape, Track) and shape.dim > 1:
        walks[f"In a straight line, {_span(site, first, last)}"] = last, True

    figure, places = panels(list(map(literal, walks)), len(walks), 360, shared_yaxes=True)
    for place, (target, straight) in zip(places, walks.values(), strict=True):
        outputs = layer.tail(
            interventions.path(site, layer.h, target, STEPS, start=first, straight=straight), np.zeros(1, int)
        )
        if layer.model.settings.causal:
            names = layer.model.sites[0].kind.classes
            lines = list(zip(names, colours(len(names)), np.exp(outputs).T, strict=False))
        elif kind.discrete:
            names = (site.label,) if site.binary else kind.classes
            lines = list(zip(names, colours(kind.outputs), kind.expected(outputs[:, site.columns]).T, strict=True))
        else:
            lines = [(site.label, BLUE, site.predicted(outputs))]
        for name, colour, y in lines:
            legend = {"name": literal(name), "legendgroup": name, "showlegend": place == places[0]}
            figure.add_scatter(x=np.linspace(0, 1, STEPS), y=np.asarray(y), line_color=colour, **legend, **place)
    figure.update_yaxes(title="probability" if kind.discrete else f"predicted {literal(site.label)}", col=1)
    return figure.update_xaxes(title="share of the route")


def _span(site: Site, first: np.floating, last: np.floating) -> str:
    return f"from {site.kind.spelt(first)} to {site.kind.spelt(last)}"
