"""Standard methods that need only the rows and their labels. Each knows the code's dimension."""

import warnings
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import PolynomialFeatures
from threadpoolctl import threadpool_limits

from manifold_jax.challenge.learned import sparse_autoencoder
from manifold_jax.challenge.public import Public
from manifold_jax.challenge.shortcuts import whitened
from manifold_jax.measure.probes import input_gradients, principal

Candidates = Iterator[np.ndarray]


def readable(public: Public, basis: np.ndarray) -> float:
    """How well a validation row's neighbours in a subspace predict its class or bin."""
    rows, each = public.data.validation, np.eye(len(public.head.kind.questions))
    model = KNeighborsRegressor(min(25, len(public.x))).fit(public.x @ basis, each[public.strata])
    return float(-np.mean((model.predict(rows.vectors @ basis) - each[public.head.strata(rows.labels)]) ** 2))


def tuned(
    method: Callable[[Public], Candidates], merit: Callable[[Public, np.ndarray], float] = readable
) -> Callable[[Public], np.ndarray]:
    """A method yields a basis for each of its settings, and validation rows choose one."""

    @wraps(method)
    def best(public: Public) -> np.ndarray:
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            bases = (np.linalg.qr(candidate)[0] for candidate in method(public))
            return max(bases, key=lambda basis: merit(public, basis))

    return best


def _logistic(x: np.ndarray, y: np.ndarray, c: float) -> np.ndarray:
    """Coefficients at an inverse penalty `c`, set through the rows' weights since releases name it differently."""
    return LogisticRegression().fit(x, y, sample_weight=np.full(len(y), c, x.dtype)).coef_


def _classes(public: Public, rows: np.ndarray) -> list[np.ndarray]:
    return [rows[public.strata == one] for one in np.unique(public.strata)]


def difference_of_means(public: Public) -> Candidates:
    means = np.array([rows.mean(axis=0) for rows in _classes(public, public.x)])
    yield principal(means - means.mean(axis=0), min(public.dim, len(means) - 1))


def linear_probe(public: Public) -> Candidates:
    for c in 0.001, 0.1, 10.0:
        slopes = _logistic(public.x, public.strata, c)
        yield principal(slopes, min(public.dim, max(1, len(slopes) - 1)))
    if not public.head.kind.discrete:
        yield np.atleast_2d(Ridge().fit(public.x, public.data.train.labels[:, public.head.columns]).coef_).T


def class_spreads(public: Public) -> Candidates:
    """Where the classes' second moments differ most. Each row has unit length, so that no far row decides."""
    white, whitening = whitened(public)
    unit = white / np.linalg.norm(white, axis=1, keepdims=True)
    gaps = [rows.T @ rows / len(rows) - unit.T @ unit / len(unit) for rows in _classes(public, unit)]
    yield whitening @ principal(np.vstack(gaps), public.dim)


def quadratic_probe(public: Public) -> Candidates:
    """The strongest eigenvectors of a logistic regression's quadratic form, for one question about the label."""
    (white, whitening), answers = whitened(public), public.head.answers(public.data.train.labels)
    width, features = white.shape[1], PolynomialFeatures(2, include_bias=False).fit_transform(white)
    for c in 0.001, 0.03:
        form, slopes = np.zeros((width, width)), _logistic(features, answers[:, answers.shape[1] // 2], c)[0]
        form[np.triu_indices(width)] = slopes[width:]
        yield whitening @ principal(np.vstack([form + form.T, slopes[:width]]), public.dim)


def mlp_gradients(public: Public) -> Candidates:
    """The directions that an MLP probe's logits depend on most."""
    for alpha in 0.001, 0.1, 1:
        model = MLPClassifier((64,), alpha=alpha, learning_rate_init=0.005, max_iter=60, random_state=0)
        yield principal(input_gradients(model.fit(public.x, public.strata), public.x), public.dim)


BASELINES: dict[str, Callable[[Public], Any]] = {
    "difference of means": tuned(difference_of_means),
    "linear probe": tuned(linear_probe),
    "class spreads": tuned(class_spreads),
    "quadratic probe": tuned(quadratic_probe),
    "MLP probe's gradients": tuned(mlp_gradients),
    "TopK sparse autoencoder": lambda public: sparse_autoencoder(public.x),
}
