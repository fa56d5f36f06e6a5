"""Tables to texts and labels."""

import re
from collections.abc import Mapping
from dataclasses import replace

from manifold_jax.data import bluedot, values
from manifold_jax.data.dataset import Dataset
from manifold_jax.data.label_columns import from_columns
from manifold_jax.data.label_lists import from_lists
from manifold_jax.data.request import Request
from manifold_jax.data.splitting import Part
from manifold_jax.data.table import LABELS, Sheet
from manifold_jax.data.usage import Labels, tell
from manifold_jax.errors import ManifoldError

_REAL = re.compile(r"-?\d*\.0*[1-9]\d*")


def has_lists(tables: Mapping[str, Sheet]) -> bool:
    return any(LABELS in table.columns for table in tables.values())


def from_tables(source: str, tables: Mapping[str, Sheet], request: Request) -> Dataset:
    """From tables named after their splits."""
    for table in tables.values():
        if not table.numbers:
            raise ManifoldError(f"{table.origin} has no rows. Add at least one text with its labels.")
        table.cells(request.text, "Name the column of texts with --text-column.")
    found, sizes = _labels(tables, request), [len(table.numbers) for table in tables.values()]
    request.refuse_unused(tables["train"].origin, found.left_out, found.choices)
    texts = {split: table.texts(request.text) for split, table in tables.items()}
    if "test" in tables and bluedot.has_texts(texts):
        every = _labels(tables, replace(request, labels=None, targets=None))
        source = (
            bluedot.SOURCE if bluedot.has_labels(every.names, [one.labels for one in every.splits(sizes)]) else source
        )
    parts = {
        split: Part(table.origin, replace(rows, texts=texts[split]), _groups(table, request.group))
        for (split, table), rows in zip(tables.items(), found.splits(sizes), strict=True)
    }
    dataset = request.dataset(source, found, parts)
    tell(dataset, request.named, chosen=request.labels is not None)
    return dataset


def _labels(tables: Mapping[str, Sheet], request: Request) -> Labels:
    """A `labels` column of real numbers is a column like any other, unless those are given as names."""
    cells = [str(cell) for table in tables.values() for cell in table.columns.get(LABELS, [])[:1000]]
    real = 10 * sum(map(bool, map(_REAL.fullmatch, cells))) > len(cells)
    named = request.label_names or any(table.id_names for table in tables.values())
    return (from_lists if cells and (named or not real) else from_columns)(list(tables.values()), request)


def _groups(table: Sheet, column: str | None) -> list[str] | None:
    return [values.key(values.word(cell)) for cell in table.cells(column)] if column else None
