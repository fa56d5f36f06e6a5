"""Parquet files and data frames to a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from manifold_jax.data.limits import check_size
from manifold_jax.data.table import Table, column_name
from manifold_jax.errors import ManifoldError


def read_parquet(path: Path, text_column: str) -> Table:
    import pyarrow.parquet  # here, so that other formats do not wait for it

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_size(path, "rows", file.metadata.num_rows)
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            columns = [column.to_pylist() for column in file.read(names).columns]
    except (OSError, pyarrow.ArrowException) as error:
        raise ManifoldError(f"Cannot read {path} as Parquet ({error}). Save or download it again.") from error
    return _table(str(path), names, columns)


def read_frame(frame: Any) -> Table:
    """From pandas or Polars."""
    check_size("The data frame", "rows", len(frame))
    return _table("The data frame", list(frame.columns), (frame[name].to_list() for name in frame.columns))


def _table(origin: str, headers: Sequence[Any], columns: Any) -> Table:
    names = tuple(column_name(str(header)) for header in headers)
    if len(set(names)) < len(names):
        raise ManifoldError(f"{origin}: two columns are named {max(names, key=names.count)!r}. Rename one.")
    rows = [dict(zip(names, map(_plain, cells), strict=True)) for cells in zip(*columns, strict=True)]
    filled = [index for index, row in enumerate(rows) if any(cell not in (None, "") for cell in row.values())]
    return Table(origin, names, [rows[index] for index in filled], [index + 1 for index in filled])


def _plain(cell: Any) -> Any:
    if isinstance(cell, tuple | set):
        return list(cell)
    if isinstance(cell, str):
        return cell
    return cell.tolist() if hasattr(cell, "tolist") else None if str(cell) in ("nan", "<NA>") else cell
