"""Arrays of labels to flags, categories and numbers."""

from collections.abc import Mapping, Sequence

import numpy as np

from manifold_jax.data import values
from manifold_jax.data.column import Column
from manifold_jax.data.limits import check_size
from manifold_jax.data.numeric import Numbers, is_numeric
from manifold_jax.data.table import Sheet, check_filled, trimmed
from manifold_jax.data.usage import Labels
from manifold_jax.errors import ManifoldError


def from_matrices(matrices: Mapping[str, np.ndarray], names: Sequence[str]) -> Labels:
    """From a [row, name] matrix for each origin. A column's kind is decided on all of them."""
    flags: list[tuple[str, np.ndarray]] = []
    numbers = {}
    for at, name in enumerate(names):
        cells = {origin: matrix[:, at] for origin, matrix in matrices.items()}
        if all(((one == 0) | (one == 1)).all() for one in cells.values()):
            flags.append((name, np.concatenate([one == 1 for one in cells.values()])))
            continue
        column = Column(name, [_sheet(origin, name, one) for origin, one in cells.items()])
        if is_numeric(column):
            (read := Numbers(column)).check()
            numbers[name] = read.array()
        else:
            check_filled(column.tables, {name: "label"}, "")
            column.check()
            flags += zip(column.labels, column.matrix().T, strict=True)
        check_size(next(iter(matrices)), "labels", len(flags))
    if len(values.categories(every := [name for name, _ in flags] + list(numbers))) < len(every):
        raise ManifoldError(f"{next(iter(matrices))}: two labels share a name: {', '.join(every)}. Rename one.")
    return Labels.of(dict(flags), sum(map(len, matrices.values())), numbers)


def _sheet(origin: str, name: str, cells: np.ndarray) -> Sheet:
    plain = (cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in cells.tolist())
    return Sheet(f"{origin}, labels", {name: trimmed(plain)}, list(range(len(cells))), counted=" (from 0)")
