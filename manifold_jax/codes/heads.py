"""A label's place among the data's columns and the network's outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from manifold_jax.codes.kinds import Binary, Kind
from manifold_jax.data import Split

FEWEST = 50  # rows of a stratum that a sample keeps, however many strata share it


@dataclass(frozen=True)
class Head:
    label: str
    column: int  # the first, where its kind has several
    kind: Kind = field(default=Binary(), kw_only=True)

    @property
    def columns(self) -> slice:
        return slice(self.column, self.column + self.kind.outputs)

    @property
    def binary(self) -> bool:
        return isinstance(self.kind, Binary)

    def values(self, labels: Any) -> Any:
        """Each row's true value, from all of the data's label columns."""
        return self.kind.values(labels[..., self.columns])

    def predicted(self, outputs: Any) -> Any:
        """Each row's predicted value, from all of the network's outputs."""
        return self.kind.predicted(outputs[..., self.columns])

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return self.kind.strata(labels[:, self.columns])

    def counts(self, labels: np.ndarray) -> np.ndarray:
        """The rows of each stratum."""
        return np.bincount(self.strata(labels), minlength=len(self.kind.questions))

    def answers(self, labels: np.ndarray) -> np.ndarray:
        """`[row, question]`."""
        return self.kind.questions[self.strata(labels)]

    def capped_rows(self, labels: np.ndarray, most: int) -> np.ndarray:
        """A seeded sample, in order, with at most so many rows of each of two strata. More strata share as many."""
        rng, strata, count = np.random.default_rng(0), self.strata(labels), len(self.kind.questions)
        share = max(2 * most // count, min(most, FEWEST))
        if not self.kind.discrete:  # the bins are equal but for ties, and a value's distribution must be kept
            return np.sort(rng.permutation(len(strata))[: 2 * most])
        return np.sort(np.concatenate([rng.permutation(np.flatnonzero(strata == one))[:share] for one in range(count)]))

    def capped(self, rows: Split, most: int) -> Split:
        return rows.take(self.capped_rows(rows.labels, most))


def heads(column_names: Sequence[str], planted: Sequence[Head] = ()) -> list[Head]:
    """Every label, in order. A column that is not planted is a yes or no."""
    found = {column: Head(name, column) for column, name in enumerate(column_names)}
    for head in planted:
        found |= dict.fromkeys(range(head.columns.start, head.columns.stop), head)
    return [head for column, head in found.items() if head.column == column]


def output_units(planted: Sequence[Head], columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Each output's centre and size. A network trains on outputs of about unit size, and these are folded in."""
    centre, size = np.zeros(columns, np.float32), np.ones(columns, np.float32)
    for head in planted:
        centre[head.columns], size[head.columns] = head.kind.units
    return centre, size
