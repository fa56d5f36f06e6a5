"""Statistics of the rows that use no label. A challenge that one of them solves measures nothing."""

import warnings
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from manifold_jax.challenge.public import Public

WIDEST = 128  # principal components that statistics of whitened rows use

Ranking = Callable[[Public], np.ndarray]  # directions [width, k], from the least of a statistic to the most


@lru_cache(1)
def whitened(public: Public) -> tuple[np.ndarray, np.ndarray]:
    """The training rows at unit variance in every direction, and the map to them."""
    variances, directions = (part[..., -WIDEST:] for part in np.linalg.eigh(np.cov(public.x.T)))
    whitening = (directions / np.sqrt(variances.clip(1e-12))).astype(np.float32)
    return (public.x - public.x.mean(axis=0)) @ whitening, whitening


def _axes(moment: np.ndarray) -> np.ndarray:
    return np.linalg.eigh(moment)[1]


def variance(public: Public) -> np.ndarray:
    return _axes(np.cov(public.x.T))


def resting(public: Public) -> np.ndarray:
    """Channels, by how often they are at their minimum, as a ReLU that is off would be."""
    return np.eye(public.x.shape[1])[:, np.argsort(np.isclose(public.x, public.x.min(axis=0)).mean(axis=0))]


def skewness(public: Public) -> np.ndarray:
    """By the size of all the third moments that a direction has a part in."""
    white, whitening = whitened(public)
    moments = np.hstack([white.T * column @ white for column in white.T])
    return whitening @ _axes(moments @ moments.T)


def fourth_moments(public: Public) -> np.ndarray:
    white, whitening = whitened(public)
    return whitening @ _axes(white.T * np.sum(white**2, axis=1) @ white)


@lru_cache(1)
def _independent(public: Public) -> np.ndarray:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = FastICA(whiten=False, fun=_cube, max_iter=60, random_state=0)
        return model.fit(whitened(public)[0].astype(float)).components_.T


def _cube(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """FastICA's "cube", without its slow power function."""
    return x * x * x, 3 * np.mean(x * x, axis=-1)


def by_component(statistic: Callable[[np.ndarray], np.ndarray], public: Public) -> np.ndarray:
    """The axes that FastICA finds, by a statistic of each."""
    (white, whitening), axes = whitened(public), _independent(public)
    return whitening @ axes[:, np.argsort(statistic(white @ axes))]


@lru_cache(2)
def _neighbours(public: Public, white: bool) -> tuple[np.ndarray, np.ndarray]:
    rows = np.unique(whitened(public)[0] if white else public.x, axis=0)
    with threadpool_limits(1):
        return rows, NearestNeighbors(n_neighbors=10).fit(rows).kneighbors(return_distance=False)


def steps(white: bool, neighbour: int, public: Public) -> np.ndarray:
    """By how much the unit steps from each row to a neighbour use them."""
    rows, nearest = _neighbours(public, white)
    moves = rows - rows[nearest[:, neighbour - 1]]
    axes = _axes(moves.T / np.sum(moves**2, axis=1).clip(1e-12) @ moves)
    return whitened(public)[1] @ axes if white else axes


RANKINGS: dict[str, Ranking] = {
    "variance": variance,
    "channel sparsity": resting,
    "sparsity": partial(by_component, lambda own: -np.abs(own).mean(axis=0)),
    "range": partial(by_component, lambda own: np.ptp(own, axis=0)),
    "skewness": skewness,
    "kurtosis": partial(by_component, lambda own: np.mean(own**4, axis=0)),
    "kurtosis, either way": partial(by_component, lambda own: np.abs(np.mean(own**4, axis=0) - 3)),
    "kurtosis, by fourth moments": fourth_moments,
    **{
        f"steps, {'whitened' if white else 'raw'}, to neighbour {neighbour}": partial(steps, white, neighbour)
        for white in (False, True)
        for neighbour in (1, 10)
    },
}


def _end(ranking: Ranking, most: bool, public: Public) -> np.ndarray:
    return ranking(public)[:, :: -1 if most else 1][:, : public.dim]


SHORTCUTS = {
    f"{end} {name}": partial(_end, ranking, end == "most")
    for name, ranking in RANKINGS.items()
    for end in ("least", "most")
}
