"""The four interventions."""

import numpy as np
import plotly.graph_objects as go

from manifold_jax.measure.effects import effects
from manifold_jax.measure.layers import Layer
from manifold_jax.measure.swaps import balanced_pairs
from manifold_jax.report.figures.routes import routes
from manifold_jax.report.figures.space import ROWS, drawn
from manifold_jax.report.figures.style import CLASSES, GREEN, GREY, literal, panels
from manifold_jax.store.record import Record, Source

PANELS = {
    "Ablation: the code is set to zero": {"before": "unedited", "ablated": "zero"},
    "Replacement: an anchor takes the code's place": {"negative": "negative anchor", "positive": "positive anchor"},
    "Swap: the code of a row of the other class": {"before": "unedited", "swapped": "swapped"},
}
EDITED = 50  # rows of each class, in a transformer
SEEDS = 16  # the most whose paths are drawn


def interventions(
    folder: Source, feature: str | None = None, stage: str | None = None, seed: int | None = None
) -> go.Figure:
    """The target's logit under each edit, by the row's own class, for one seed; and each seed's path curve.

    For a label that lies along its shape: the prediction on a walk along the shape, and on a straight one.
    """
    record = Record.of(folder)
    run = record.run(stage)
    site, chosen = run.site(feature), run.model(seed).seed
    rows = drawn(record, site, EDITED if record.settings.pretrained else ROWS)
    if record.settings.causal:
        figure = routes(Layer(run.model(chosen), site, rows := rows.take(np.arange(1))))
        figure.update_yaxes(title="probability as the next word", col=1)
        return figure.update_layout(
            title={"text": literal(f"“{(rows.texts or ())[0]}”"), "font_size": 14}, margin_t=100
        )
    if not site.radial:
        return routes(Layer(run.model(chosen), site, rows))
    y, logits = rows.labels[:, site.column], {}
    base, donor = balanced_pairs(y)
    for model in map(run.model, dict.fromkeys([chosen, *run.seeds[:SEEDS]])):
        logits[model.seed] = effects(Layer(model, site, rows), y, base, donor)[1]

    figure, places = panels([*PANELS, "Path: from the positives' radius to the negatives'"], 2, 320)
    for place, edits in zip(places, PANELS.values(), strict=False):
        for value, (name, colour) in CLASSES.items():
            own = [np.asarray(logits[chosen][edit])[y[base] == value] for edit in edits]
            figure.add_box(
                x=np.repeat(list(edits.values()), len(base) // 2).tolist(),
                y=np.concatenate(own),
                name=f"{name} rows, seed {chosen}",
                marker={"color": colour, "size": 3},
                legendgroup=name,
                offsetgroup=name,
                showlegend=place == places[0],
                **place,
            )
        figure.update_xaxes(title="code", **place)
    for one, found in logits.items():
        radii = np.linspace(site.shell.inner, site.shell.outer, len(found["path"]))
        line = {"color": GREEN, "width": 3 if one == chosen else 0.7}
        named = {"name": f"seed {one}", "showlegend": False, "mode": "lines"}
        figure.add_scatter(x=radii, y=np.asarray(found["path"]), line=line, **named, **places[-1])
    figure.update_xaxes(title="radius (a line for each seed)", **places[-1])
    return figure.update_yaxes(title="target's logit", zeroline=True, zerolinecolor=GREY).update_layout(boxmode="group")
