"""Labels from tables that give each label, or each categorical choice, a column of its own."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from manifold_jax.data import values
from manifold_jax.data.limits import check_size
from manifold_jax.data.table import Table
from manifold_jax.errors import ManifoldError

_LEAVE_OUT = "If this column is not a label, delete it or choose the labels to use (`labels`, --labels)."


def from_columns(
    tables: Sequence[Table], wanted: Sequence[str] | None, others: Collection[str | None]
) -> tuple[tuple[str, ...], list[np.ndarray]]:
    """The label names, and a matrix for each table. Only the columns of wanted labels have to be valid."""
    columns = dict.fromkeys(column for table in tables for column in table.columns if column not in others)
    if not columns:
        raise ManifoldError(f"{tables[0].origin} has no label column. Add a column of 0 and 1 for each label.")
    labels = [(column, category) for column in columns for category in _categories(tables, column)]
    names = [column if category is None else f"{column}:{category}" for column, category in labels]
    if len(values.categories(names)) < len(names):
        raise ManifoldError(f"{tables[0].origin}: two labels share a name: {', '.join(names)}. Rename one.")
    picked = values.pick(names, wanted)
    check_size(tables[0].origin, "labels", len(picked))
    return tuple(names[i] for i in picked), [_matrix(table, [labels[i] for i in picked]) for table in tables]


def _categories(tables: Sequence[Table], column: str) -> Sequence[str | None]:
    """The values of a categorical column. [None] stands for a column that has to hold 0 and 1."""
    cells = (cell for table in tables if column in table.columns for cell in table.cells(column))
    counts = Counter(str(cell) for cell in cells if not values.is_missing(cell))
    named = sum(count for word, count in counts.items() if values.is_name(word))
    numbered = sum(count for word, count in counts.items() if (values.whole(word) or 0) > 1)
    rows = counts.total()
    if 2 * named <= rows and (numbered < max(5, rows / 10) or 5 * len(counts) > rows):  # a stray 2 is a slip
        return [None]
    found = values.categories(values.word(word) for word in counts.elements())
    return [None] if len(found) > values.MAX_CATEGORIES or len(found) == rows else found


def _matrix(table: Table, labels: list[tuple[str, str | None]]) -> np.ndarray:
    words = {column: _words(table, column) for column in dict.fromkeys(column for column, _ in labels)}
    matrix = np.zeros((len(table.rows), len(labels)), np.uint8)
    for position, (column, category) in enumerate(labels):
        if category is None:
            matrix[:, position] = _flags(table, column, words[column])
        else:
            chosen = values.key(category)
            matrix[:, position] = [word == chosen for word in words[column]]
    return matrix


def _words(table: Table, column: str) -> list[str]:
    cells = table.cells(column)
    for index, cell in enumerate(cells):
        if values.is_missing(cell):
            written = "" if cell is None else f"{cell!r} says that "
            raise table.error(index, column, f"{written}{values.MISSING} {_LEAVE_OUT}")
        if isinstance(cell, list | dict):
            raise table.error(
                index, column, f"{cell!r:.60} is not one value. Lists go in a column 'labels'. {_LEAVE_OUT}"
            )
    return [values.key(values.word(cell)) for cell in cells]


def _flags(table: Table, column: str, words: list[str]) -> list[bool]:
    flags = [values.flag(word) for word in words]
    if None in flags:
        index = flags.index(None)
        raise table.error(
            index,
            column,
            f"{table.rows[index][column]!r:.60} is not 0 or 1. Write 0 or 1, or fill the column with the "
            f"names of up to {values.MAX_CATEGORIES} categories that recur. {_LEAVE_OUT}",
        )
    return [flag == 1 for flag in flags]
