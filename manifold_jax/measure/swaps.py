"""Interchange: give a row part of another's layer, and see which predictions follow."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from manifold_jax.codes import Head, heads


class Swap(NamedTuple):
    """What happened to the receiver of each row's part."""

    follows: np.ndarray  # [n]: its target is predicted as the donor's class, or as the donor's real value is
    flipped: np.ndarray  # [n, label]: the prediction changed
    side_effects: np.ndarray  # [n]: the share of its other labels that flipped


def swapped(receivers: Any, donors: Any, basis: Any) -> Any:
    """With the donors' part in the span of an orthonormal basis. For NumPy and JAX."""
    return receivers + (donors - receivers) @ basis @ basis.T


def partners(y: np.ndarray, same: bool = False) -> np.ndarray:
    """For each row, a random one of another stratum, or of its own."""
    rng, count = np.random.default_rng(0), y.max() + 1
    choices = np.array([rng.choice(np.flatnonzero(y == value), len(y)) for value in range(count)])
    return choices[y if same else (y + rng.integers(1, count, len(y))) % count, np.arange(len(y))]


def midpoints(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each label, the logit halfway between its classes' means. A rare label's logits may never reach zero."""
    means = [(scores * own).sum(axis=0, dtype=float) / own.sum(axis=0).clip(1) for own in (labels, 1 - labels)]
    return np.mean(means, axis=0) * np.ptp(labels, axis=0)


def interchange(
    tail: Callable,
    h: np.ndarray,
    before: np.ndarray,
    labels: np.ndarray,
    target: Head,
    basis: np.ndarray,
    same: bool = False,
    every: Sequence[Head] = (),
) -> Swap:
    """Every row is a donor once, so the rows that decide a result are those that a bootstrap resamples.

    `tail` takes a layer and the rows that it stands in for, and `before` is the unedited outputs. `every` label is
    needed where some are not a yes or no.
    """
    receivers, every = partners(target.strata(labels), same), every or heads([""] * labels.shape[1], [target])
    after = np.asarray(tail(swapped(h[receivers], h, basis), receivers))
    return outcome(labels, before, after, receivers, target, every)


def outcome(
    labels: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    receivers: np.ndarray,
    target: Head,
    every: Sequence[Head],
) -> Swap:
    """Of any edit that should give each row's target to its receiver, from the receivers' outputs `after` it."""
    lines = 0, midpoints(labels, before)
    crossed = np.any([(after > line) != (before[receivers] > line) for line in lines], axis=0)
    flipped = crossed[:, [head.column for head in every]]
    for index, head in enumerate(every):
        if not head.binary:
            flipped[:, index] = head.kind.differ(
                *(np.asarray(head.predicted(one)) for one in (after, before[receivers]))
            )
    return Swap(followed(target, labels, before, after), flipped, other_flips(flipped, every.index(target)))


def followed(target: Head, labels: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each donor, how far its receiver's outputs agree with its class, or with its predicted real value."""
    if target.binary:
        return (after[:, target.column] > midpoints(labels, before)[target.column]) == labels[:, target.column]
    wanted = target.values(labels) if target.kind.discrete else np.asarray(target.predicted(before))
    return target.kind.agreement(np.asarray(target.predicted(after)), wanted)


def balanced_mean(values: np.ndarray, y: np.ndarray) -> float:
    """The mean of each stratum's mean."""
    return float(np.mean([values[y == value].mean() for value in np.unique(y)]))


def balanced_pairs(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Equally many positive and negative rows, positives first, and a donor of the other class for each."""
    rng = np.random.default_rng(0)
    classes = [rng.permutation(np.flatnonzero(y == value)) for value in (1, 0)]
    pairs = min(map(len, classes))
    base = np.concatenate([rows[:pairs] for rows in classes])
    return base, np.roll(base, pairs)


def other_flips(flipped: np.ndarray, target: int) -> np.ndarray:
    """From which predictions `[n, label]` changed, each row's share of those but the target's."""
    return (flipped.sum(axis=1) - flipped[:, target]) / max(flipped.shape[1] - 1, 1)
