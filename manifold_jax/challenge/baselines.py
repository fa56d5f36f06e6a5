"""Standard methods. Each sees only the public files and gives a basis, knowing that the true one has three columns."""

import warnings
from collections.abc import Callable, Iterator
from functools import wraps

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import PolynomialFeatures
from threadpoolctl import threadpool_limits

from manifold_jax.challenge.learned import alignment_search, sparse_autoencoder
from manifold_jax.challenge.public import Public
from manifold_jax.measure.probes import input_gradients, principal

Candidates = Iterator[np.ndarray]


def tuned(method: Callable[[Public], Candidates]) -> Callable[[Public], np.ndarray]:
    """A method yields a basis for each of its settings, and validation rows choose one."""

    @wraps(method)
    def best(public: Public) -> np.ndarray:
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return public.tuned(method(public))

    return best


def _logistic(x: np.ndarray, y: np.ndarray, c: float) -> np.ndarray:
    """Coefficients at an inverse penalty `c`, set through the rows' weights since releases name it differently."""
    return LogisticRegression().fit(x, y, sample_weight=np.full(len(y), c)).coef_[0]


def random_subspace(public: Public) -> Candidates:
    yield np.random.default_rng(0).normal(size=(public.x.shape[1], public.dim))


def difference_of_means(public: Public) -> Candidates:
    yield (public.x[public.y == 1].mean(axis=0) - public.x[public.y == 0].mean(axis=0))[:, None]


def linear_probe(public: Public) -> Candidates:
    for c in 0.001, 0.1, 10.0:
        yield _logistic(public.x, public.y, c)[:, None]


def pca(public: Public) -> Candidates:
    for rows in public.x, public.x[public.y == 0], public.x[public.y == 1]:
        yield PCA(public.dim, random_state=0).fit(rows).components_.T


def quadratic_probe(public: Public) -> Candidates:
    """The strongest eigenvectors of a logistic regression's quadratic form."""
    width = public.x.shape[1]
    features = PolynomialFeatures(2, include_bias=False).fit_transform(public.x)
    for c in 0.001, 0.03, 1.0:
        form = np.zeros((width, width))
        form[np.triu_indices(width)] = _logistic(features, public.y, c)[width:]
        yield principal(form + form.T, public.dim)


def mlp_gradients(public: Public) -> Candidates:
    """The directions that an MLP probe's logit depends on most."""
    for alpha in 0.001, 0.1, 1:
        model = MLPClassifier((64,), alpha=alpha, learning_rate_init=0.005, max_iter=60, random_state=0)
        yield principal(input_gradients(model.fit(public.x, public.y), public.x), public.dim)


def das(public: Public) -> Candidates:
    for start, rate in enumerate((0.01, 0.03, 0.1) * 2):
        yield alignment_search(public, rate, start)


def topk_sae(public: Public) -> Candidates:
    """The main directions of the decoder rows whose latents differ most between the classes."""
    for active in 4, 16:
        decoder, latents = sparse_autoencoder(public.x, active)
        gaps = latents[public.y == 1].mean(axis=0) - latents[public.y == 0].mean(axis=0)
        ranked = decoder[np.argsort(-np.abs(gaps) / (latents.std(axis=0) + 1e-6))]
        yield from (principal(ranked[:count], public.dim) for count in (3, 6, 12, 24))


BASELINES = {
    "random subspace": tuned(random_subspace),
    "difference of means": tuned(difference_of_means),
    "linear probe": tuned(linear_probe),
    "PCA": tuned(pca),
    "quadratic probe": tuned(quadratic_probe),
    "MLP probe's gradients": tuned(mlp_gradients),
    "DAS": tuned(das),
    "TopK sparse autoencoder": tuned(topk_sae),
}
