"""The reverse leak: other labels that can be read from the code."""

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsRegressor

from manifold_jax.measure.intervals import estimate
from manifold_jax.measure.results import ReverseLeak
from manifold_jax.measure.rules import RULES
from manifold_jax.measure.sample import Sample


def reverse_leak(sample: Sample, seen: np.ndarray, unseen: np.ndarray) -> dict[str, ReverseLeak]:
    """From the codes of training and of held-out rows, for each other label that has all its classes."""
    others = [head for head in sample.heads if head != sample.site and head.counts(sample.held_out.labels).all()]
    if not others:
        return {}
    known = [head.answers(sample.train.labels).astype(np.float32) for head in others]
    found = KNeighborsRegressor(min(50, len(seen) // 2)).fit(seen, np.hstack(known)).predict(unseen)
    leaks: dict[str, ReverseLeak] = {}
    for head, scores in zip(others, np.split(found, np.cumsum([one.shape[1] for one in known]), axis=1), strict=False):
        y = head.answers(sample.held_out.labels)
        auc = estimate(np.nan_to_num(sample.bootstrap.aucs(y, scores).mean(axis=0), nan=0.5))
        rates = np.array([y[sample.y == stratum].mean(axis=0) for stratum in range(sample.y.max() + 1)])
        floor = float(roc_auc_score(y, rates[sample.y]))
        leaks[head.label] = {
            "auc": auc,
            "floor": floor,
            "readable": auc["low"] > floor + RULES["complement_probe"].margin,
        }
    return leaks
