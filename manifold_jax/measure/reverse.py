"""The reverse leak: other labels that can be read from the code."""

import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from manifold_jax.measure.intervals import estimate
from manifold_jax.measure.results import ReverseLeak
from manifold_jax.measure.rules import RULES
from manifold_jax.measure.sample import Sample


def reverse_leak(
    sample: Sample, names: tuple[str, ...], seen: np.ndarray, unseen: np.ndarray
) -> dict[str, ReverseLeak]:
    """From the codes of training and of held-out rows, for each other label that has both classes."""
    neighbours = KNeighborsRegressor(min(50, len(seen) // 2)).fit(seen, sample.train.labels.astype(np.float32))
    leaks: dict[str, ReverseLeak] = {}
    for name, y, scores in zip(names, sample.held_out.labels.T, neighbours.predict(unseen).T, strict=True):
        if name != sample.site.label and np.ptp(y):
            auc = estimate(np.nan_to_num(sample.bootstrap.auc(y, scores), nan=0.5))
            floor = 0.5 + abs(sample.y[y == 1].mean() - sample.y[y == 0].mean()) / 2
            readable = auc["low"] > floor + RULES["complement_probe"].margin
            leaks[name] = {"auc": auc, "floor": float(floor), "readable": bool(readable)}
    return leaks
