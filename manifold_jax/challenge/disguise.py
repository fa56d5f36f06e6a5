"""What hides a code in the built-in network's layer: a change of basis, and lookalikes beside it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.stats import ortho_group

FLAT = 1e-10  # a direction with less than this share of the largest variance is dead
SPREAD = 2.0  # the complement's sizes reach this factor beyond the code's, on either side
MATCHED = 0.5  # the share of the complement's directions that have the size of one of the code's axes
# For each lookalike: the power of the code's coordinates, which makes its tails lighter or heavier. 0 is a Gaussian.
POWERS = 0.6, 0.8, 1.0, 0.0, 0.6, 0.8, 1.0, 1.25
INDEPENDENT = 4  # so many of them follow nothing. The others follow the text, as the code does.


class Disguise(NamedTuple):
    """The public layer is `(h - centre) @ forward`, plus any lookalikes, and `h` is `public @ backward + centre`."""

    centre: np.ndarray
    forward: np.ndarray
    backward: np.ndarray
    basis: np.ndarray  # [public width, dim], orthonormal: where the code lies


def disguise(h: np.ndarray, channels: Sequence[int], rng: np.random.Generator) -> Disguise:
    """Whiten the complement, give it sizes around the code's, and rotate all. The code keeps its shape.

    Where many directions have one size, the covariance's eigenvectors mix them, so none of those is the code's.
    """
    centre, covariance = h.mean(axis=0, dtype=float), np.cov(h.T)
    code, rest = list(channels), [channel for channel in range(h.shape[1]) if channel not in channels]
    own = np.linalg.eigvalsh(covariance[np.ix_(code, code)]).clip(FLAT) ** 0.5
    variances, directions = np.linalg.eigh(covariance[np.ix_(rest, rest)])
    live = variances > FLAT * variances.max()
    had, directions = variances[live] ** 0.5, directions[:, live]
    sizes = np.exp(rng.uniform(np.log(own[0] / SPREAD), np.log(own[-1] * SPREAD), len(had)))
    sizes[: int(MATCHED * len(had))] = np.resize(own, int(MATCHED * len(had)))
    stretch, gain = _rotation(len(had), rng) * sizes / own.mean(), np.eye(len(code)) / own.mean()
    order, rotation = np.argsort(code + rest), _rotation(len(code) + len(had), rng)
    forward = block_diag(gain, directions / had @ stretch)[order] @ rotation
    backward = rotation.T @ block_diag(np.linalg.inv(gain), np.linalg.inv(stretch) @ (directions * had).T)[:, order]
    return Disguise(centre, forward, backward, rotation[: len(code)].T)


def disguised_tail(tail: Mapping[str, np.ndarray], change: Disguise) -> dict[str, np.ndarray]:
    """The tail that gives the same logits from the public layer."""
    first = tail["0.weight"]
    return {**tail, "0.weight": first @ change.backward.T, "0.bias": tail["0.bias"] + first @ change.centre}


def lookalikes(code: np.ndarray, h: np.ndarray, inputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Channels that hold copies of the shape, which tell nothing of any label and which the network never reads.

    A code is more symmetric than real content, has lighter tails, and varies more between neighbours. No change of
    basis hides that from a statistic of whitened rows. Beside these, the code is at neither end of any such ranking.
    """
    code, h = code - code.mean(axis=0), h - h.mean(axis=0)
    shape = len(POWERS), *code.shape
    content = inputs @ rng.normal(size=(inputs.shape[1], shape[0] * shape[2])).astype(np.float32)
    content = content - content.mean(axis=0)
    content = content - h @ np.linalg.lstsq(h.T @ h.astype(float), h.T @ content.astype(float))[0]
    found = []
    for index, (power, own) in enumerate(zip(POWERS, np.hsplit(content, len(POWERS)), strict=True)):
        points = np.sign(code) * np.abs(code) ** power if power else rng.normal(size=code.shape)
        keys = rng.normal(size=code.shape) + (index >= INDEPENDENT) * rng.uniform(0.5, 3) * own / own.std().clip(FLAT)
        found.append(points[_tree_order(points)][np.argsort(_tree_order(keys))])
    return np.hstack(found)


def _tree_order(points: np.ndarray) -> np.ndarray:
    """The leaves of a k-d tree. Pairing two clouds in this order takes near points to near points."""
    count, order, cell = len(points), np.arange(len(points)), np.zeros(len(points), int)
    for level in range(min(count.bit_length(), 12)):
        order = np.lexsort((points[:, level % points.shape[1]], cell))
        cell[order] = np.arange(count) * 2 ** (level + 1) // count
    return order


def _rotation(size: int, rng: np.random.Generator) -> np.ndarray:
    return ortho_group.rvs(size, random_state=rng) if size > 1 else np.eye(size)
