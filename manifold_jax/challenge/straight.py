"""Steering in a straight line, as it is commonly done, beside steering along the shape."""

from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from manifold_jax.challenge.public import ROWS
from manifold_jax.challenge.steering import effects, steered
from manifold_jax.challenge.trial import Trial
from manifold_jax.codes import interventions
from manifold_jax.errors import ManifoldError
from manifold_jax.measure.layers import Layer
from manifold_jax.measure.probes import LINEAR, fitted
from manifold_jax.store.record import Record, Source

LENGTHS = 2.0 ** np.arange(-4, 4.1, 0.5)  # of a straight move, in the rows' typical distance from their mean


def compare_steering(folder: Source, seed: int | None = None, feature: str | None = None) -> dict[str, dict[str, Any]]:
    """The figures of a steering function, for three methods on a run. A line's length is tuned on validation rows."""
    record = Record.of(folder)
    model = record.run().model(seed)
    if model.settings.pretrained:
        raise ManifoldError("For a transformer, make a challenge and give mj.challenge.score a steering function.")
    site, trials = model.site(feature), []
    for whole in record.data.splits.values():
        layer = Layer(model, site, rows := site.capped(whole, ROWS))
        trials.append(Trial(layer.h, rows.labels, site, model.settings.heads, layer.tail))
    seen, validation, test = trials

    def line(directions: np.ndarray) -> np.ndarray:
        steps = directions - directions.mean(axis=0)
        steps *= np.sqrt(seen.x.var(axis=0).sum()) / np.linalg.norm(steps, axis=1).mean() / 2
        length = max(LENGTHS, key=lambda length: validation.merit(_moved(validation, length * steps)))
        return _moved(test, length * steps)

    with threadpool_limits(1):
        slopes = fitted(LINEAR, seen.x, seen.strata).coef_
    moved = {
        "along the shape": steered(test, partial(interventions.steer, site)),
        "difference of means": line(np.array([seen.x[seen.strata == i].mean(axis=0) for i in np.unique(seen.strata)])),
        "linear probe": line(slopes if len(slopes) > 1 else np.vstack([-slopes, slopes])),
    }
    return {name: effects(test, x, seen.x, site.directions(x.shape[1])) for name, x in moved.items()}


def _moved(trial: Trial, steps: np.ndarray) -> np.ndarray:
    """Each receiver loses the step of its own class or bin, and gains its donor's."""
    return trial.swapped(steps[trial.strata])
