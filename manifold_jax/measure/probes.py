"""Fresh scikit-learn classifiers that try to read a label from some channels."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.utils.extmath import randomized_svd

from manifold_jax.measure.intervals import Bootstrap

FOLDS = 3
PROBED_ROWS = 3000  # the most of each class that probes and swaps use
FAINTEST = 1e-5  # a direction this much smaller than the largest is rounding error
LINEAR, WHITENED, MLP, NEIGHBOURS = "linear", "whitened linear", "MLP", "nearest neighbours"

# Each is made for a number of training rows and of classes.
PROBES: dict[str, Callable[[int, int], Any]] = {
    LINEAR: lambda rows, classes: LogisticRegression(solver="newton-cholesky" if classes < 3 else "lbfgs"),
    MLP: lambda rows, classes: MLPClassifier(
        (64,),
        learning_rate_init=0.01,
        batch_size=min(rows, 256),
        max_iter=min(100, 2 + 100_000 // rows),
        random_state=0,
    ),
    "boosted trees": lambda rows, classes: HistGradientBoostingClassifier(
        learning_rate=0.25,
        max_iter=max(4, min(30, 120 // classes)),
        max_leaf_nodes=12,
        max_bins=32,
        early_stopping=False,
        random_state=0,
    ),
    NEIGHBOURS: lambda rows, classes: KNeighborsClassifier(min(50, round(rows**0.5))),
}


def standardised(seen: np.ndarray, unseen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The channels that vary in either set, at zero mean and unit variance. If none does, one channel of zeros."""
    both: np.ndarray = np.concatenate([seen, unseen], dtype=float)
    both = both[:, np.ptp(both, axis=0) > 0]
    both = (both - both.mean(axis=0)) / both.std(axis=0) if both.size else np.zeros((len(both), 1))
    return both[: len(seen)].astype(np.float32), both[len(seen) :].astype(np.float32)


def whitened(seen: np.ndarray, unseen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardised channels, with every direction at unit variance. A penalised probe overlooks a faint one."""
    both: np.ndarray = np.concatenate([seen, unseen], dtype=float)
    variances, directions = np.linalg.eigh(both.T @ both / len(both))
    live = variances > FAINTEST**2 * variances[-1]
    both = both @ (directions[:, live] / np.sqrt(variances[live])) if live.any() else both
    return both[: len(seen)].astype(np.float32), both[len(seen) :].astype(np.float32)


def fitted(name: str, x: np.ndarray, y: np.ndarray) -> Any:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the iterations are a budget
        return PROBES[name](len(x), len(np.unique(y))).fit(x, y)


def probe(
    names: Iterable[str],
    seen: np.ndarray,
    seen_y: np.ndarray,
    unseen: np.ndarray,
    bootstrap: Bootstrap,
    asked: np.ndarray,
) -> dict[tuple[str, str], np.ndarray]:
    """Each probe's AUC `[question, draw]` on unseen rows: fitted on the seen, and cross-validated within the unseen.

    The second finds a leak that the model has hidden on its training rows only. A probe predicts the strata, and
    `asked` holds each stratum's answers.
    """
    rows, y, aucs = standardised(seen, unseen), bootstrap.y, {}
    folds = list(StratifiedKFold(min(FOLDS, *np.bincount(y)), shuffle=True, random_state=0).split(unseen, y))

    for name in names:
        model, (seen, unseen) = (LINEAR, whitened(*rows)) if name == WHITENED else (name, rows)
        auc = bootstrap.aucs(asked[y], fitted(model, seen, seen_y).predict_proba(unseen) @ asked)
        scores = np.empty((len(y), asked.shape[1]))
        for inside, outside in folds:
            scores[outside] = fitted(model, unseen[inside], y[inside]).predict_proba(unseen[outside]) @ asked
        aucs[name, "train"] = auc
        aucs[name, "held-out"] = bootstrap.aucs(asked[y], scores)
    return aucs


def input_gradients(model: MLPClassifier, x: np.ndarray) -> np.ndarray:
    """The gradient at each row of each logit of an MLP with one hidden layer, one under another."""
    (first, second), bias = model.coefs_, model.intercepts_[0]
    return np.vstack([(x @ first + bias > 0) * weights @ first.T for weights in second.T])


def principal(rows: np.ndarray, count: int) -> np.ndarray:
    """The directions `[width, count]` that hold most of the rows' energy. The rows are not centred."""
    return randomized_svd(rows, max(count, 1), n_oversamples=64, random_state=0)[2][:count].T
