"""Which rows a swap pairs, and what it does to the labels that it is not aimed at."""

from typing import Any

import numpy as np


def balanced_pairs(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Equally many positive and negative rows, positives first, and a donor of the other class for each."""
    rng = np.random.default_rng(0)
    classes = [rng.permutation(np.flatnonzero(y == value)) for value in (1, 0)]
    pairs = min(map(len, classes))
    base = np.concatenate([rows[:pairs] for rows in classes])
    return base, np.roll(base, pairs)


def other_flips(flipped: Any, target: int) -> Any:
    """From which predictions `[n, label]` changed, each row's share of those but the target's. For NumPy and JAX."""
    return (flipped.sum(axis=1) - flipped[:, target]) / max(flipped.shape[1] - 1, 1)
