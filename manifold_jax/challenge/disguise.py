"""A change of basis that hides the code, and the tail that undoes it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.stats import ortho_group

FLAT = 1e-10  # a direction with less than this share of the largest variance is dead
SPREAD = 2.0  # each direction's size is between one over this, and this
DECOYS = 2


class Disguise(NamedTuple):
    """The public layer is `(h - centre) @ forward`, and `h` is `public @ backward + centre`."""

    centre: np.ndarray
    forward: np.ndarray
    backward: np.ndarray
    basis: np.ndarray  # [public width, dim], orthonormal: where the code lies


def disguise(h: np.ndarray, channels: Sequence[int], rng: np.random.Generator) -> Disguise:
    """Whiten the code and the complement apart, which keeps them orthogonal; stretch each at random; then rotate.

    Whitening alone would leave the code's small correlations with the complement as the extremes of the spectrum.
    """
    centre, covariance = h.mean(axis=0, dtype=float), np.cov(h.T)
    parts = list(channels), [channel for channel in range(h.shape[1]) if channel not in channels]
    forwards, backwards = [], []
    for part, reach in zip(parts, (0.5, 1), strict=True):  # the code's sizes come from the middle of the range
        variances, directions = np.linalg.eigh(covariance[np.ix_(part, part)])
        live = variances > FLAT * variances.max()
        sizes, directions = variances[live] ** 0.5, directions[:, live]
        stretch = _rotation(len(sizes), rng) * SPREAD ** rng.uniform(-reach, reach, len(sizes))
        forwards.append(directions / sizes @ stretch)
        backwards.append(np.linalg.inv(stretch) @ (directions * sizes).T)
    order, rotation = np.argsort(np.concatenate(parts)), _rotation(sum(map(len, backwards)), rng)
    forward, backward = block_diag(*forwards)[order] @ rotation, rotation.T @ block_diag(*backwards)[:, order]
    return Disguise(centre, forward, backward, rotation[: len(backwards[0])].T)


def disguised_tail(tail: Mapping[str, np.ndarray], change: Disguise, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The tail that gives the same logits from the public layer.

    Most of its units read the code, so its weights point there. Rotated copies, in pairs that cancel, point elsewhere.
    """
    first, bias = tail["0.weight"] @ change.backward.T, tail["0.bias"] + tail["0.weight"] @ change.centre
    decoys = [first @ _rotation(first.shape[1], rng) for _ in range(DECOYS)]
    signs = [1] + [1] * DECOYS + [-1] * DECOYS
    order = rng.permutation(len(signs) * len(first))
    return {
        "0.weight": np.vstack([first, *decoys, *decoys])[order],
        "0.bias": np.tile(bias, len(signs))[order],
        "2.weight": np.hstack([sign * tail["2.weight"] for sign in signs])[:, order],
        "2.bias": tail["2.bias"],
    }


def _rotation(size: int, rng: np.random.Generator) -> np.ndarray:
    return ortho_group.rvs(size, random_state=rng) if size > 1 else np.eye(size)
