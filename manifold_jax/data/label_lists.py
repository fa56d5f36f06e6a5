"""Labels from a `labels` column: one 0 or 1 for each label, or the ids or names of those that apply."""

import re
from collections.abc import Sequence

import numpy as np

from manifold_jax.data import values
from manifold_jax.data.limits import check_size
from manifold_jax.data.table import LABELS, Table
from manifold_jax.errors import ManifoldError

NAMES_FILE = "feature_names.json"


def from_lists(tables: Sequence[Table], names: Sequence[str] | None) -> tuple[tuple[str, ...], list[np.ndarray]]:
    """The label names, and a matrix for each table. All tables are read in the form that most rows have."""
    lists = [_lists(table) for table in tables]
    rows = [row for table in lists for row in table]
    names = names or _names_in(rows, tables[0])
    check_size(tables[0].origin, "labels", len(names))
    vectors = 2 * sum(_is_vector(row, len(names)) for row in rows) >= len(rows)
    ids = {values.key(name): position for position, name in enumerate(names)}
    matrices = []
    for table, table_rows in zip(tables, lists, strict=True):
        matrix = np.zeros((len(table_rows), len(names)), np.uint8)
        for index, row in enumerate(table_rows):
            try:
                matrix[index, _from_vector(row, len(names)) if vectors else _from_ids(row, ids)] = 1
            except ManifoldError as error:
                raise table.error(index, LABELS, str(error)) from None
        matrices.append(matrix)
    return tuple(names), matrices


def _lists(table: Table) -> list[list[str]]:
    lists = []
    for index, cell in enumerate(table.cells(LABELS)):
        if values.is_missing(cell):
            raise table.error(index, LABELS, f"{values.MISSING} Where no label applies, write [].")
        lists.append([str(item).strip() for item in cell] if isinstance(cell, list) else _items(str(cell)))
    return lists


def _items(cell: str) -> list[str]:
    """The items of "2,3", "[2, 3]", "[2 3]" or "['joy', 'mild fear']"."""
    inner = cell.strip("[]").strip()
    spaced = inner.split()
    if not any(map(values.is_name, spaced)) and not re.search("[,;|]", inner):
        return spaced
    return [item.strip().strip("'\"") for item in re.split("[,;|]", inner)]


def _names_in(rows: list[list[str]], table: Table) -> list[str]:
    names = values.categories(item for row in rows for item in row if item)
    if not 0 < len(names) <= values.MAX_CATEGORIES or not all(map(values.is_name, names)):
        raise ManifoldError(
            f"{table.origin} has a column {LABELS!r}, but {NAMES_FILE} is missing. "
            'Put that file beside it, with the names of the labels in order: ["spam", "urgent"]. '
            "From Python, pass them as `label_names`."
        )
    return names


def _is_vector(row: list[str], count: int) -> bool:
    """Lists of ids repeat no id, and seldom name every label."""
    return (len(row) == count or len(set(row)) < len(row)) and not all(map(values.is_name, row))


def _from_vector(row: list[str], count: int) -> list[int]:
    if len(row) != count:
        raise ManifoldError(
            f"there are {len(row)} values, but {NAMES_FILE} names {count} labels. Give one 0 or 1 for each."
        )
    flags = [values.flag(item) for item in row]
    if None in flags:
        position = flags.index(None)
        raise ManifoldError(f"value {position + 1}, {row[position]!r:.60}, is not 0 or 1. Write 0 or 1.")
    return [position for position, flag in enumerate(flags) if flag]


def _from_ids(row: list[str], ids: dict[str, int]) -> list[int]:
    found = []
    for item in row:
        position = ids.get(values.key(item), values.whole(item))
        if position is None or position >= len(ids):
            raise ManifoldError(
                f"{item!r:.60} is not a label. Write ids from 0 to {len(ids) - 1}, or: {', '.join(ids)}."
            )
        if position in found:
            raise ManifoldError(
                f"{item!r} occurs twice, and most rows list the labels that apply. List each label once."
            )
        found.append(position)
    return found
