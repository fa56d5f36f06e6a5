"""Tricks that use no label. A challenge that one of them solves measures nothing."""

import numpy as np

from manifold_jax.challenge.public import Public
from manifold_jax.measure.probes import principal


def _spectrum(public: Public) -> tuple[np.ndarray, np.ndarray]:
    return np.linalg.eigh(np.cov(public.x.T))


def densest_channels(public: Public) -> np.ndarray:
    """The channels that are least often at their minimum, as a ReLU that is off would be."""
    resting = np.isclose(public.x, public.x.min(axis=0)).mean(axis=0)
    return np.eye(len(resting))[:, np.argsort(resting)[: public.dim]]


def lightest_tails(public: Public) -> np.ndarray:
    """The least sparse directions in any basis, by fourth moments."""
    variances, directions = _spectrum(public)
    whitening = directions / np.sqrt(variances.clip(1e-12))
    white = (public.x - public.x.mean(axis=0)) @ whitening
    return whitening @ np.linalg.eigh(white.T * np.sum(white**2, axis=1) @ white)[1][:, : public.dim]


def tail_weights(public: Public) -> np.ndarray:
    """The directions that the tail's first layer weighs most, with each unit scaled by its outgoing weights."""
    return principal(public.tail["0.weight"] * np.linalg.norm(public.tail["2.weight"], axis=0)[:, None], public.dim)


def tail_directions(public: Public) -> np.ndarray:
    """The directions that most of the tail's units point in."""
    first = public.tail["0.weight"]
    return principal(first / np.linalg.norm(first, axis=1, keepdims=True).clip(1e-12), public.dim)


SHORTCUTS = {
    "most variance": lambda public: _spectrum(public)[1][:, -public.dim :],
    "least variance": lambda public: _spectrum(public)[1][:, : public.dim],
    "densest channels": densest_channels,
    "lightest tails": lightest_tails,
    "tail's weight norms": tail_weights,
    "tail's unit directions": tail_directions,
}
