"""Labels that spell out another. No network that predicts them can hide it, and the labels alone show that."""

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from manifold_jax.data import Split
from manifold_jax.measure.probes import PROBED_ROWS, PROBES, fitted
from manifold_jax.measure.rules import SPELLED_OUT


def spelled_out_by(train: Split, column: int) -> list[int]:
    """The columns to leave out, so that the rest do not give this one away. Empty if they do not now."""
    labels = Split(train.labels).capped(column, PROBED_ROWS).labels
    labels = labels[np.argsort(labels[:, column], kind="stable")]  # so that each half has both classes
    y, others = labels[:, column], np.delete(np.arange(labels.shape[1]), column)
    kept = others
    with threadpool_limits(1):
        while len(kept) and _predicts(labels[:, kept], y):
            strongest = np.arange(len(kept)) == _importances(labels[:, kept], y).argmax()
            rivals = labels[y == 1][:, kept].sum(axis=0) == 0  # as the other categories of its column are
            alone = labels[:, kept[rivals]].sum(axis=1) == 1
            rivals &= labels[alone][:, kept].any(axis=0)  # one that only comes with another adds nothing
            kept = kept[~(rivals if rivals[strongest].any() else strongest)]
    return np.setdiff1d(others, kept).tolist()


def _predicts(x: np.ndarray, y: np.ndarray) -> bool:
    x = x.astype(np.float32)
    scores = (fitted(name, x[::2], y[::2]).predict_proba(x[1::2])[:, 1] for name in PROBES)
    return any(roc_auc_score(y[1::2], one) >= SPELLED_OUT for one in scores)


def _importances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return DecisionTreeClassifier(random_state=0).fit(x, y).feature_importances_
