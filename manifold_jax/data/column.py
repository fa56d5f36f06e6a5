"""One column, across all splits, read as a label or as a choice among categories."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from manifold_jax.data import values
from manifold_jax.data.table import Sheet

CLASS_IDS = "label"  # Hugging Face's name for a column with one class id a row
FEW = 5  # values of a planted column, among which any that recurs is a class and not a slip
LEAVE_OUT = "If a column is not a label, delete it or choose the labels to use (`labels`, --labels)."
FILL = f"Write 0 or 1, or fill the column with the names of up to {values.MAX_CATEGORIES} categories that recur."


class Column:
    def __init__(self, name: str, tables: Sequence[Sheet], target: bool = False) -> None:
        self.name, self.target = name, target
        self.tables = [table for table in tables if name in table.columns]
        self.words = [values.written(table.columns[name]) for table in self.tables]
        self.counts = Counter(chain.from_iterable(self.words))  # of the cells that are not missing
        self.missing = {word: self.counts.pop(word) for word in list(filter(values.is_missing, self.counts))}

    @cached_property
    def spellings(self) -> list[str]:
        """The distinct values. Empty if they are too many to be categories."""
        spellings: Counter[str] = Counter()
        keys = set()
        for word, count in self.counts.items():
            spellings[values.word(word)] += count
            keys.add(values.key(values.word(word)))
            if len(keys) > values.MAX_CATEGORIES:
                return []
        return values.categories(spellings)

    @cached_property
    def categories(self) -> list[str]:
        """Empty for a column that has to hold 0 and 1."""
        rows = self.counts.total()
        if len(self.spellings) in (0, rows):
            return []
        named = sum(count for word, count in self.counts.items() if values.is_name(word))
        numbered = sum(count for word, count in self.counts.items() if (values.whole(word) or 0) > 1)
        if self.name == CLASS_IDS and numbered >= values.fewest_ids(rows):
            return self.spellings
        if self.target and max(named, numbered) >= values.fewest_ids(rows) and len(self.spellings) <= FEW:
            return self.spellings  # as with no, maybe and yes
        recur = numbered >= max(5, rows / 10) and 5 * len(self.counts) <= rows  # a stray 2 is a slip
        return self.spellings if 2 * named > rows or recur else []

    @property
    def labels(self) -> list[str]:
        return [f"{self.name}:{category}" for category in self.categories] or [self.name]

    @property
    def readable(self) -> bool:
        return bool(self.counts) and not self._wrong

    def check(self) -> None:
        """Refuse the first cell that is filled and is not a value of this label."""
        for table, words in zip(self.tables, self.words, strict=True):
            if self.name == CLASS_IDS and not self.counts.keys() & {"-2", "-2.0"}:  # on a scale, -1 is a step
                check_labelled(table, self.name, words)
            if self._wrong.intersection(words):
                index = next(index for index, word in enumerate(words) if word in self._wrong)
                cell = table.columns[self.name][index]
                cause = "is not one value. Lists go in a column 'labels'."
                cause = cause if words[index] == values.NESTED else f"is not 0 or 1. {FILL}"
                raise table.error(index, self.name, f"{cell!r:.60} {cause} {LEAVE_OUT}")

    def matrix(self) -> np.ndarray:
        """[row, label] for the rows of all tables, once they are checked."""
        keys = [values.key(category) for category in self.categories]
        codes = {word: keys.index(values.key(values.word(word))) for word in self.counts} if keys else self._flags()
        coded = np.fromiter(map(codes.__getitem__, chain.from_iterable(self.words)), np.uint8)[:, None]
        return coded == np.arange(len(keys)) if keys else coded == 1

    @cached_property
    def _wrong(self) -> set[str]:
        return self.counts.keys() & {values.NESTED} if self.categories else self.counts.keys() - self._flags()

    def _flags(self) -> dict[str, int]:
        flags = {word: values.flag(values.key(values.word(word))) for word in self.counts}
        return {word: flag for word, flag in flags.items() if flag is not None}


def check_labelled(table: Sheet, column: str, words: list[str]) -> None:
    """Hugging Face gives the id -1 to a row whose label is withheld."""
    if not (rows := [index for index, word in enumerate(words) if word in ("-1", "-1.0")]):
        return
    remedy = (
        "Give the train file alone, to have it split, or put a file with labels in this one's place."
        if len(rows) == len(words)
        else "Delete those rows. If -1 is a class, number the classes from 0."
    )
    cause = f"-1 marks a row with no label, and {len(rows):,} of its {len(words):,} rows have it."
    raise table.error(rows[0], column, f"{cause} {remedy}")
