"""One column, across all splits, read as real numbers."""

import math
import re
from collections.abc import Collection
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from manifold_jax.data import values
from manifold_jax.data.column import CLASS_IDS, Column, check_labelled
from manifold_jax.data.table import Sheet, check_filled

_CURRENCIES = "$€£¥"
_SIGNS = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '", _CURRENCIES)
_SYNTAX = {  # by decimal mark
    mark: re.compile(
        rf"""(?P<sign>[-+]?)(?=[{mark}]?\d)
        (?P<whole>\d*|[1-9]\d{{0,2}}(?P<gap>[{other}\ '])\d{{3}}((?P=gap)\d{{3}})*)
        ([{mark}](?P<part>\d*))?(?P<power>e[-+]?\d+)?(?P<percent>\ ?%)?""",
        re.VERBOSE | re.IGNORECASE | re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_PLAIN = "Write plain numbers, such as 1234.5, with one decimal mark and no thousands separator."
_SETTLE = "Remove thousands separators. If this is a decimal mark, add a 0 to one such number, as in 1,2340."


class Fault(NamedTuple):
    """Cells that keep a column from being numbers."""

    words: Collection[str]
    cause: str
    remedy: str


def number(word: str, mark: str) -> float | None:
    """The finite number that a cell spells with this decimal mark. 50% is 0.5, as in a spreadsheet."""
    if not (match := _SYNTAX[mark].fullmatch(word.translate(_SIGNS).strip())):
        return None
    whole = match["whole"].replace(match["gap"] or " ", "")
    value = float(f"{match['sign']}{whole}.{match['part'] or ''}{match['power'] or ''}")
    return value / (100 if match["percent"] else 1) if math.isfinite(value) else None


def is_numeric(column: Column) -> bool:
    """Whether a column is meant as numbers. One of 0 and 1 with a few slips is not, nor is one of -1 and 1."""
    common = dict(column.counts.most_common(512))
    found = {word: value for word in common if (value := _either(word)) is not None}
    others = [common[word] for word, value in found.items() if value not in (0, 1)]
    rows = sum(common.values())
    if not others or 2 * sum(map(common.__getitem__, found)) <= rows:
        return False
    flags = sum(count for word, count in common.items() if values.flag(word) is not None)
    slips = 2 * flags > rows and sum(others) < max(5, rows / 10) and len(others) <= 8
    return bool(column.categories) or not (slips or set(found.values()) == {-1, 1})


def _either(word: str) -> float | None:
    return number(word, ",") if (value := number(word, ".")) is None else value


class Numbers:
    """The decimal mark is the one that reads most of the column."""

    def __init__(self, column: Column) -> None:
        self.column = column
        marks = ".," if any("," in word for word in column.counts) else "."
        readings = {
            mark: {word: value for word in column.counts if (value := number(word, mark)) is not None} for mark in marks
        }
        self.mark, self.found = max(readings.items(), key=lambda reading: len(reading[1]))

    @cached_property
    def fault(self) -> Fault | None:
        if self.column.missing:
            return Fault(self.column.missing, "is empty", "Fill it in or delete the row.")
        if wrong := self.column.counts.keys() - self.found:
            if all(_either(word) is not None for word in wrong):
                return Fault(wrong, "does not have the decimal mark of the other rows", _PLAIN)
            wrong = {word for word in wrong if _either(word) is None}
            return Fault(wrong, "is not a finite number", "Write a plain number, such as -2.5, or delete the row.")
        if len(used := [sign for sign in _CURRENCIES if sign in "".join(self.found)]) > 1:
            other = {word for word in self.found if used[1] in word}
            return Fault(other, f"is not in {used[0]}, as other rows are", "Convert the column to one currency.")
        if doubtful := self._doubtful():
            return Fault(doubtful, "could have a decimal mark or a thousands separator", _SETTLE)
        if len(set(self.found.values())) == 1:
            return Fault(self.found, "is the value of every row", "Add rows with other values, or name another column.")
        return None

    def _doubtful(self) -> set[str]:
        """Cells like 1,234, where no other settles the mark. Alone, 1.234 is in doubt only beside the likes of 950."""
        other = "," if self.mark == "." else "."
        marked = {word for word in self.found if other in word}
        if not marked and any(re.fullmatch(r"-?\d{3}", word) for word in self.found):
            marked = {word for word in self.found if self.mark in word}
        return marked if all(number(word, other) is not None for word in marked) else set()

    def _first(self, fault: Fault) -> tuple[Sheet, int, str]:
        return next(
            (table, index, "the cell" if not word else f"{word!r:.60}")
            for table, words in zip(self.column.tables, self.column.words, strict=True)
            for index, word in enumerate(words)
            if word in fault.words
        )

    def reason(self) -> str | None:
        """Why the column is unusable, in a few words."""
        if not self.fault:
            return None
        table, index, cell = self._first(self.fault)
        return f"numbers, but {cell} in row {table.numbers[index]} of {table.name} {self.fault.cause}"

    def check(self) -> None:
        check_filled(self.column.tables, {self.column.name: "label"}, "")
        if self.fault:
            table, index, cell = self._first(self.fault)
            raise table.error(index, self.column.name, f"{cell} {self.fault.cause}. {self.fault.remedy}")

    def check_labelled(self) -> None:
        """In Hugging Face's `label`, -1 marks a row with no label, unless the scale has other steps below 0."""
        if self.column.name == CLASS_IDS and {value for value in self.found.values() if value < 0} == {-1}:
            for table, words in zip(self.column.tables, self.column.words, strict=True):
                check_labelled(table, CLASS_IDS, words)

    def array(self) -> np.ndarray:
        """The rows of all tables, where there is no fault."""
        return np.fromiter(map(self.found.__getitem__, chain.from_iterable(self.column.words)), np.float64)
