"""Labels from tables that give each label, or each categorical choice, a column of its own."""

from collections.abc import Sequence

import numpy as np

from manifold_jax.data import bookkeeping, values
from manifold_jax.data.column import FILL, LEAVE_OUT, Column
from manifold_jax.data.limits import check_size
from manifold_jax.data.number_columns import is_real, numeric, read_numbers
from manifold_jax.data.request import Request
from manifold_jax.data.table import Sheet, check_filled
from manifold_jax.data.usage import NOT_CHOSEN, Labels, describe_unused
from manifold_jax.errors import ManifoldError


def from_columns(tables: Sequence[Sheet], request: Request) -> Labels:
    """Bookkeeping is left out unless the request names it. Only the columns of wanted labels have to be valid."""
    origin = tables[0].origin
    headers = dict.fromkeys(name for table in tables for name in table.columns if name not in request.roles)
    targets = {values.key(str(name)) for name in ([] if request.targets is None else request.targets)}
    columns = {name: Column(name, tables, values.key(name) in targets) for name in headers}
    reasons = {name: reason for name, column in columns.items() if (reason := bookkeeping.reason(column))}
    numbers, named = numeric(columns, reasons, request), values.owners(request.named, columns)
    real = {name for name in numbers if is_real(columns[name], request) or (name in reasons and name not in named)}
    for name in named:
        reason = reasons.pop(name, None)
        if name not in real or values.key(name) not in map(values.key, request.named):
            _check_named(columns[name], reason)
    offered = [
        (name, label)
        for name, column in columns.items()
        for label in ([name] if name in real else [] if name in reasons else column.labels)
    ]
    if not offered:
        raise _none_left(origin, columns, reasons)
    names = [label for _, label in offered]
    if len(values.categories(names)) < len(names):
        raise ManifoldError(f"{origin}: two labels share a name: {', '.join(names)}. Rename one.")
    request.refuse_unused(origin, {}, names)
    picked = [offered[position] for position in values.pick(names, request.labels)]
    wanted = dict.fromkeys(name for name, _ in picked)
    picked = [(name, label) for name, label in picked if name not in real]
    check_size(origin, "labels", len(picked))
    used = dict.fromkeys((name for name, _ in picked), "label")
    unused = {
        name: NOT_CHOSEN if name in real else reasons.get(name, NOT_CHOSEN) for name in columns if name not in wanted
    }

    check_filled(tables, request.roles | used, LEAVE_OUT)
    found: dict[str, np.ndarray] = {}
    for column in map(columns.__getitem__, used):
        column.check()
        found.update(zip(column.labels, column.matrix().T, strict=True))
    arrays, faults = read_numbers(tables, [columns[name] for name in numbers if name in wanted], used, request)
    if not (picked or arrays):
        raise _none_left(origin, columns, reasons | faults)
    flags = {label: found[label] for _, label in picked}
    return Labels.of(flags, sum(len(table.numbers) for table in tables), arrays)._replace(left_out=unused | faults)


def _check_named(column: Column, reason: str | None) -> None:
    if reason and not column.readable:
        raise ManifoldError(
            f"{column.tables[0].origin}: column {column.name!r} cannot be a label, because it holds {reason}. "
            f"{FILL} Or name another column."
        )
    column.check()


def _none_left(origin: str, columns: dict[str, Column], reasons: dict[str, str]) -> ManifoldError:
    usable = [name for name, column in columns.items() if column.readable and not column.missing]
    return ManifoldError(
        f"{origin} has no label column.{describe_unused(reasons)} Add a column of 0 and 1, of categories or of numbers."
        + (f" To use a column all the same, name it: --labels {usable[0]} (`labels`)." if usable else "")
    )
