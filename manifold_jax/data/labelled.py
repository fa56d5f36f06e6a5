"""Tables to texts and labels."""

from collections.abc import Mapping, Sequence

from manifold_jax.data import values
from manifold_jax.data.dataset import Split
from manifold_jax.data.label_columns import from_columns
from manifold_jax.data.label_lists import from_lists
from manifold_jax.data.request import Request
from manifold_jax.data.splitting import Part
from manifold_jax.data.table import LABELS, Table, column_name
from manifold_jax.errors import ManifoldError


def has_lists(tables: Mapping[str, Table]) -> bool:
    return any(LABELS in table.columns for table in tables.values())


def from_tables(
    tables: Mapping[str, Table], request: Request, known: Sequence[str] | None
) -> tuple[tuple[str, ...], dict[str, Part]]:
    """The label names, and each table's rows. `known` names the values of a `labels` column."""
    listed = list(tables.values())
    for table in listed:
        if not table.rows:
            raise ManifoldError(f"{table.origin} has no rows. Add at least one text with its labels.")
    text, group = column_name(request.text_column), request.group_by and column_name(request.group_by)
    texts = [table.texts(text) for table in listed]
    names, matrices = (
        from_lists(listed, known) if has_lists(tables) else from_columns(listed, request.labels, (text, group))
    )
    return names, {
        split: Part(table.origin, Split(matrix, rows), _groups(table, group) if group else None)
        for (split, table), matrix, rows in zip(tables.items(), matrices, texts, strict=True)
    }


def _groups(table: Table, column: str) -> list[str]:
    cells = table.cells(column)
    if None in cells:
        raise table.error(cells.index(None), column, "the group is missing. Fill it in or delete the row.")
    return [values.key(values.word(cell)) for cell in cells]
