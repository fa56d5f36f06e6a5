"""Labelled rows, in three splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from manifold_jax.data.values import key, only_numbers, pick, pick_both
from manifold_jax.errors import ManifoldError

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True, eq=False)
class Split:
    """Rows of one split. `x` is None until the texts are embedded."""

    labels: np.ndarray  # [n, label], uint8, 0 or 1
    texts: tuple[str, ...] | None = None
    x: np.ndarray | None = None  # [n, width], float32
    numbers: np.ndarray | None = None  # [n, number], float64: the columns of `Dataset.number_names`

    @property
    def vectors(self) -> np.ndarray:
        """`x`, for callers that need it."""
        if self.x is None:
            raise ManifoldError("These texts have no vectors yet. Pass the data through mj.embed_dataset.")
        return self.x

    def take(self, rows: np.ndarray) -> "Split":
        """The rows with these numbers."""
        texts = self.texts and tuple(self.texts[row] for row in rows)
        return Split(self.labels[rows], texts, *(None if a is None else a[rows] for a in (self.x, self.numbers)))

    def columns(self, labels: Sequence[int], numbers: Sequence[int]) -> "Split":
        """The same rows with copies of these columns."""
        kept = self.numbers[:, numbers] if self.numbers is not None and numbers else None
        return replace(self, labels=self.labels.take(np.array(labels, int), axis=1), numbers=kept)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Three splits that share their label names. `source` is a short name with no path in it."""

    source: str
    label_names: tuple[str, ...]
    train: Split
    validation: Split
    test: Split
    encoder: str | None = field(default=None, kw_only=True)  # what made the vectors, if `embed_dataset` did
    number_names: tuple[str, ...] = field(default=(), kw_only=True)  # columns that are labels only once planted
    left_out: Mapping[str, str] = field(default_factory=dict, kw_only=True)  # for each unusable column, why
    prose: np.ndarray | None = field(default=None, kw_only=True)  # a language model's ordinary text, as token ids

    @property
    def splits(self) -> dict[str, Split]:
        return {name: getattr(self, name) for name in SPLITS}

    @property
    def texts(self) -> list[str]:
        """Those of all splits, in order."""
        return [text for split in self.splits.values() for text in split.texts or ()]

    def split(self, name: str) -> Split:
        if name not in SPLITS:
            raise ManifoldError(f"There is no split {name!r}. Choose one of: {', '.join(SPLITS)}.")
        return self.splits[name]

    def column(self, label: str) -> int:
        """The index of a label among the columns of `labels`."""
        if key(str(label)) in map(key, only_numbers(self.label_names, self.number_names)):
            raise ManifoldError(f"{label!r} is a column of numbers, and not of 0 and 1. Choose another label.")
        columns = pick(self.label_names, [label])
        if len(columns) > 1:
            choices = ", ".join(self.label_names[column] for column in columns)
            raise ManifoldError(f"{label!r} is a column of categories. Choose one of: {choices}.")
        return columns[0]

    def select(self, labels: Sequence[str] | None) -> "Dataset":
        """The same rows with only these labels and columns of numbers, in this order. None keeps them all."""
        columns, numbers = pick_both(self.label_names, self.number_names, labels)
        return replace(
            self,
            label_names=tuple(self.label_names[at] for at in columns),
            number_names=tuple(self.number_names[at] for at in numbers),
            train=self.train.columns(columns, numbers),
            validation=self.validation.columns(columns, numbers),
            test=self.test.columns(columns, numbers),
        )
