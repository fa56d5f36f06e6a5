"""Labels that spell out another. No network that predicts them can hide it, and the labels alone show that."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from manifold_jax.codes import Head
from manifold_jax.data import Split
from manifold_jax.measure.probes import PROBED_ROWS, PROBES, fitted
from manifold_jax.measure.rules import SPELLED_OUT


def spelled_out_by(train: Split, head: Head, groups: Sequence[str] | None = None) -> list[int]:
    """The columns to leave out, so that the rest do not give this label away. Those of one group go together."""
    labels = train.labels[head.capped_rows(train.labels, PROBED_ROWS)]
    labels = labels[np.argsort(head.strata(labels), kind="stable")]  # so that each half has every stratum
    y, others = head.strata(labels), np.delete(np.arange(labels.shape[1]), head.columns)
    kept = others
    with threadpool_limits(1):
        while len(kept) and _predicts(labels[:, kept], y, head.kind.questions):
            if groups:
                group = np.unique(np.array(groups)[kept], return_inverse=True)[1]
                kept = kept[group != np.bincount(group, _importances(labels[:, kept], y)).argmax()]
                continue
            strongest = np.arange(len(kept)) == _importances(labels[:, kept], y).argmax()
            rivals = labels[y == 1][:, kept].sum(axis=0) == 0  # as the other categories of its column are
            alone = labels[:, kept[rivals]].sum(axis=1) == 1
            rivals &= labels[alone][:, kept].any(axis=0)  # one that only comes with another adds nothing
            kept = kept[~(rivals if rivals[strongest].any() else strongest)]
    return np.setdiff1d(others, kept).tolist()


def _predicts(x: np.ndarray, y: np.ndarray, questions: np.ndarray) -> bool:
    x = (x / np.abs(x).max(axis=0).clip(1)).astype(np.float32)
    scores = (fitted(name, x[::2], y[::2]).predict_proba(x[1::2]) @ questions for name in PROBES)
    return any(roc_auc_score(questions[y[1::2]], one) >= SPELLED_OUT for one in scores)


def _importances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return DecisionTreeClassifier(random_state=0).fit(x, y).feature_importances_
