"""Held-out rows and the rest of the network: what happens when their layer is edited."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from manifold_jax.codes import Head
from manifold_jax.measure.swaps import balanced_mean, outcome, partners


@dataclass(frozen=True)
class Trial:
    """Each row gives its label to a *receiver* of another class, or of another range of values."""

    x: np.ndarray
    labels: np.ndarray
    head: Head
    heads: Sequence[Head]  # all that have outputs
    tail: Callable[[np.ndarray, np.ndarray], np.ndarray]  # from a layer, and the rows that it stands in for

    @cached_property
    def strata(self) -> np.ndarray:
        return np.unique(self.head.strata(self.labels), return_inverse=True)[1]

    @cached_property
    def receivers(self) -> np.ndarray:
        return partners(self.strata)

    @cached_property
    def outputs(self) -> np.ndarray:
        return self.tail(self.x, np.arange(len(self.x)))

    @property
    def wanted(self) -> np.ndarray:
        """What each receiver should come to predict: its donor's class, or its donor's predicted number."""
        head = self.head
        return np.array(head.values(self.labels) if head.kind.discrete else head.predicted(self.outputs))

    def edited(self, x: np.ndarray) -> tuple[float, float | None]:
        """For the receivers' new layer: how far the label follows, and the share of any other labels that flip."""
        after = self.tail(np.asarray(x, np.float32), self.receivers)
        found = outcome(self.labels, self.outputs, after, self.receivers, self.head, self.heads)
        flips = balanced_mean(found.side_effects, self.strata) if self.heads[1:] else None
        return balanced_mean(found.follows, self.strata), flips

    def merit(self, x: np.ndarray) -> float:
        follows, flips = self.edited(x)
        return follows - (flips or 0)

    def swapped(self, part: np.ndarray) -> np.ndarray:
        """The receivers' layer, with this part of it from their donors."""
        return (self.x - part)[self.receivers] + part

    def interchange(self, part: np.ndarray) -> dict[str, float | None]:
        return dict(zip(("interchange", "side_effects"), self.edited(self.swapped(part)), strict=True))
