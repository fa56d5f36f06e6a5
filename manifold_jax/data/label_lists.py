"""Labels from a `labels` column: one 0 or 1 for each label, or the ids or names of those that apply."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np

from manifold_jax.data import bookkeeping, values
from manifold_jax.data.column import Column, check_labelled
from manifold_jax.data.limits import check_size
from manifold_jax.data.number_columns import numeric, read_numbers
from manifold_jax.data.request import Request
from manifold_jax.data.table import LABELS, Sheet, check_filled
from manifold_jax.data.usage import Labels
from manifold_jax.errors import ManifoldError

NAMES_FILE = "feature_names.json"
_NAME_THEM = f'put their names in order in {NAMES_FILE} beside the data, as in ["spam", "urgent"] (`label_names`)'

Row = tuple[str, ...]  # the items of a cell
Form = Callable[[Row], list[int]]  # from a row to the positions of the labels that apply


def from_lists(tables: Sequence[Sheet], request: Request) -> Labels:
    """All tables are read in the form that most rows have."""
    check_filled(tables, request.roles | {LABELS: "label"}, "Where no label applies, write [].")
    lists = [[_row(cell) for cell in table.cells(LABELS)] for table in tables]
    rows = Counter(row for table in lists for row in table)
    known = request.label_names or _stored_names(tables)
    for table, table_rows in zip(tables, lists, strict=True):
        if "-1" not in (known or ()):
            check_labelled(table, LABELS, [row[0] if len(row) == 1 else "" for row in table_rows])
    names, form = (known, _form(rows, known)) if known else _unnamed(rows, tables[0].origin)
    check_size(tables[0].origin, "labels", len(names))
    matrix = np.zeros((len(rows), len(names)), np.uint8)
    for position, row in enumerate(rows):
        try:
            matrix[position, form(row)] = 1
        except ManifoldError as error:
            table, table_rows = next(pair for pair in zip(tables, lists, strict=True) if row in pair[1])
            raise table.error(table_rows.index(row), LABELS, str(error)) from None
    positions = {row: position for position, row in enumerate(rows)}
    matrix = matrix[[positions[row] for table in lists for row in table]]
    return Labels(tuple(names), matrix, *_others(tables, names, request))


def _others(
    tables: Sequence[Sheet], labels: Sequence[str], request: Request
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Of the other columns, the numbers, and why the rest are left out."""
    others = dict.fromkeys(name for table in tables for name in table.columns if name not in (LABELS, *request.roles))
    columns = {name: Column(name, tables) for name in others}
    reasons = {name: reason for name, column in columns.items() if (reason := bookkeeping.reason(column))}
    taken = {values.key(part) for label in labels for part in (label, label.partition(":")[0])}
    numbers = [columns[name] for name in numeric(columns, reasons, request) if values.key(name) not in taken]
    arrays, faults = read_numbers(tables, numbers, (), request)
    unread = f"not read unless the column {LABELS!r} is deleted"
    unused = {
        name: bookkeeping.SPLIT if reasons.get(name) == bookkeeping.SPLIT else unread
        for name in columns
        if name not in arrays
    }
    return arrays, unused | faults


def _row(cell: object) -> Row:
    return tuple(str(item).strip() for item in cell) if isinstance(cell, list) else _items(str(cell))


@lru_cache(4096)
def _items(cell: str) -> Row:
    """The items of "2,3", "[2, 3]", "[2 3]" or "['joy', 'mild fear']"."""
    inner = cell.strip("[]").strip()
    spaced = inner.split()
    if not any(map(values.is_name, spaced)) and not re.search("[,;|]", inner):
        return tuple(spaced)
    return tuple(item.strip().strip("'\"") for item in re.split("[,;|]", inner))


def _stored_names(tables: Sequence[Sheet]) -> tuple[str, ...] | None:
    stored = {table.id_names: table.origin for table in tables if table.id_names}
    if len(stored) > 1:
        raise ManifoldError(
            f"{' and '.join(stored.values())} store different names for the ids in {LABELS!r}. "
            f"If an id means the same label in both, {_NAME_THEM}."
        )
    return next(iter(stored), None)


def _form(rows: Counter[Row], names: Sequence[str]) -> Form:
    if 2 * sum(count for row, count in rows.items() if _is_vector(row, len(names))) >= rows.total():
        return partial(_from_vector, len(names), f"{NAMES_FILE} names {len(names)} labels", "")
    ids = {values.key(name): position for position, name in enumerate(names)}
    by_number = {str(position): position for position in range(len(names))}
    return partial(_from_ids, by_number | ids, f"Write ids from 0 to {len(ids) - 1}, or: {', '.join(ids)}.")


def _is_vector(row: Row, count: int) -> bool:
    """Lists of ids repeat no id, and seldom name every label."""
    return (len(row) == count or len(set(row)) < len(row)) and not all(map(values.is_name, row))


def _unnamed(rows: Counter[Row], origin: str) -> tuple[Sequence[str], Form]:
    """The labels and the form, where no names are given."""
    items: Counter[str] = Counter()
    for row, count in rows.items():
        items.update(dict.fromkeys(filter(None, row), count))
    if not items:
        raise ManifoldError(f"{origin}: no row of the column {LABELS!r} has a label. Write ids or names in it.")
    named = Counter({item: count for item, count in items.items() if values.is_name(item)})
    if 2 * named.total() <= items.total():
        return _numbered(rows, items, origin)
    names = values.categories(named)
    if len(names) > values.MAX_CATEGORIES:
        raise ManifoldError(
            f"{origin}: the column {LABELS!r} holds {len(names):,} different names. If all are labels, "
            f"{_NAME_THEM}. If not, rename the column."
        )
    ids = {values.key(name): position for position, name in enumerate(names)}
    return names, partial(_from_ids, ids, f"Most rows hold names. Write names in all, or {_NAME_THEM}.")


def _numbered(rows: Counter[Row], items: Counter[str], origin: str) -> tuple[Sequence[str], Form]:
    """A label is called after its place in a vector, or after its id."""
    widths: Counter[int] = Counter()  # how many rows of each length hold only 0 and 1
    for row, count in rows.items():
        widths[len(row)] += count * all(values.flag(item) is not None for item in row)
    width, fitting = widths.most_common(1)[0]
    numbered = sum(count for item, count in items.items() if (values.whole(item) or 0) > 1)
    if 2 * fitting >= rows.total():
        if width > 1:
            expected = f"most rows have a 0 or 1 for each of {width} labels"
            advice = " If these are lists of ids, write names in their place."
            return [f"{LABELS}:{at}" for at in range(width)], partial(_from_vector, width, expected, advice)
        if set(widths) == {1} and numbered < min(values.fewest_ids(rows.total()), rows.total() / 10):
            return [LABELS], partial(_from_vector, 1, "", f" If these are the ids of classes, {_NAME_THEM}.")
    if all(re.fullmatch("[01]+", item) for item in items) and len(longest := max(items, key=len)) > 1:
        raise ManifoldError(
            f"{origin}: in the column {LABELS!r}, {longest!r:.60} could be an id, or a 0 or 1 for each of several "
            "labels. Put spaces between the 0s and 1s, or write names in place of ids."
        )
    numbers = sorted({number for item in items if (number := values.whole(item)) is not None})
    ids = {str(number): position for position, number in enumerate(numbers)}
    remedy = "Write ids, which are whole numbers from 0 of up to 18 digits, or write names in all rows."
    return [f"{LABELS}:{number}" for number in numbers], partial(_from_ids, ids, remedy)


def _from_vector(count: int, expected: str, advice: str, row: Row) -> list[int]:
    if len(row) != count:
        raise ManifoldError(f"there are {len(row)} values, but {expected}. Give one 0 or 1 for each.{advice}")
    flags = [values.flag(item) for item in row]
    if None in flags:
        position = flags.index(None)
        raise ManifoldError(f"value {position + 1}, {row[position]!r:.60}, is not 0 or 1. Write 0 or 1.{advice}")
    return [position for position, flag in enumerate(flags) if flag]


def _from_ids(ids: dict[str, int], remedy: str, row: Row) -> list[int]:
    found = []
    for item in row:
        position = ids.get(values.key(item), ids.get(values.word(item)))
        if position is None:
            raise ManifoldError(f"{item!r:.60} is not a label. {remedy}")
        if position in found:
            raise ManifoldError(
                f"{item!r} occurs twice, and most rows list the labels that apply. List each label once."
            )
        found.append(position)
    return found
