"""Which columns of tables are kept as numbers."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from manifold_jax.data import bookkeeping, values
from manifold_jax.data.column import Column
from manifold_jax.data.numeric import Numbers, is_numeric
from manifold_jax.data.request import Request
from manifold_jax.data.table import Sheet


def numeric(columns: Mapping[str, Column], reasons: Mapping[str, str], request: Request) -> list[str]:
    """The columns that are meant as numbers. Ids, dates and splits count only if they are named."""
    named = values.owners(request.named, columns)
    return [
        name
        for name, column in columns.items()
        if (name in named or reasons.get(name) not in bookkeeping.RECORDS) and is_numeric(column)
    ]


def is_real(column: Column, request: Request) -> bool:
    """Whether a numeric column is not categories too. A target like "$1 200" is, only if its values recur."""
    target = values.key(column.name) in _keys(request.targets)
    worded = target and 5 * len(column.counts) > column.counts.total() and any(map(values.is_name, column.counts))
    return not column.readable or (worded and not Numbers(column).fault)


def _keys(names: Sequence[str] | None) -> set[str]:
    return set() if names is None else {values.key(str(name)) for name in names}


def read_numbers(
    tables: Sequence[Sheet], columns: Sequence[Column], labels: Collection[str], request: Request
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The usable columns, and why each other is not. Those in `labels` are categories too, and can do without."""
    named, targets = _keys(request.named), _keys(request.targets)
    arrays, faults = {}, {}
    for column in columns:
        name, numbers = column.name, Numbers(column)
        numbers.check_labelled()
        stray = column.counts.total() - sum(map(column.counts.__getitem__, numbers.found))
        if values.key(name) in (targets if name in labels else named):
            for table in tables:
                table.cells(name)
            if name not in labels or stray < values.fewest_ids(column.counts.total()):
                numbers.check()
        if lacking := [table for table in tables if name not in table.columns]:
            faults[name] = f"numbers, but {lacking[0].name} has no such column"
        elif len(column.counts) == 1 and not column.missing:
            faults[name] = bookkeeping.CONSTANT
        elif reason := numbers.reason():
            faults[name] = reason
        else:
            arrays[name] = numbers.array()
    return arrays, faults
