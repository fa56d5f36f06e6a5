"""Tables to texts and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from manifold_jax.data import bluedot, values
from manifold_jax.data.dataset import Dataset, Split
from manifold_jax.data.label_columns import from_columns
from manifold_jax.data.label_lists import from_lists
from manifold_jax.data.request import Request
from manifold_jax.data.splitting import Part
from manifold_jax.data.table import LABELS, Sheet
from manifold_jax.data.usage import Labels, tell
from manifold_jax.errors import ManifoldError


def has_lists(tables: Mapping[str, Sheet]) -> bool:
    return any(LABELS in table.columns for table in tables.values())


def from_tables(source: str, tables: Mapping[str, Sheet], request: Request) -> Dataset:
    """From tables named after their splits."""
    for table in tables.values():
        if not table.numbers:
            raise ManifoldError(f"{table.origin} has no rows. Add at least one text with its labels.")
        table.cells(request.text, "Name the column of texts with --text-column.")
    names, matrix, unused = _labels(tables, request)
    request.refuse_unused(tables["train"].origin, unused, names)
    texts = {split: table.texts(request.text) for split, table in tables.items()}
    if "test" in tables and bluedot.has_texts(texts):
        every = _labels(tables, replace(request, labels=None, targets=None))
        source = bluedot.SOURCE if bluedot.has_labels(every.names, _by_table(every.matrix, tables)) else source
    parts = {
        split: Part(table.origin, Split(labels, texts[split]), _groups(table, request.group))
        for (split, table), labels in zip(tables.items(), _by_table(matrix, tables), strict=True)
    }
    dataset = request.dataset(source, names, parts)
    tell(source, dataset.label_names, unused, chosen=request.labels is not None)
    return dataset


def _labels(tables: Mapping[str, Sheet], request: Request) -> Labels:
    return (from_lists if has_lists(tables) else from_columns)(list(tables.values()), request)


def _by_table(matrix: np.ndarray, tables: Mapping[str, Sheet]) -> Sequence[np.ndarray]:
    return np.split(matrix, np.cumsum([len(table.numbers) for table in tables.values()])[:-1])


def _groups(table: Sheet, column: str | None) -> list[str] | None:
    return [values.key(values.word(cell)) for cell in table.cells(column)] if column else None
