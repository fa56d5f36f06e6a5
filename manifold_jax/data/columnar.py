"""Parquet files, Arrow tables and data frames to a table."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from manifold_jax.data import values
from manifold_jax.data.limits import check_size
from manifold_jax.data.request import Request
from manifold_jax.data.table import LABELS, Sheet, column_name, trimmed
from manifold_jax.errors import ManifoldError

_FRAME = "The data frame"


def read_parquet(path: Path, request: Request) -> Sheet:
    import pyarrow.parquet  # here, so that other formats do not wait for it

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_size(path, "rows", file.metadata.num_rows)
            return _from_arrow(str(path), file.read(), request)
    except (OSError, pyarrow.ArrowException) as error:
        raise ManifoldError(f"Cannot read {path} as Parquet ({error}). Save or download it again.") from error


def read_frame(frame: Any, request: Request) -> Sheet:
    """From pandas, Polars or Arrow."""
    check_size(_FRAME, "rows", len(frame))
    if type(frame).__module__.startswith("pyarrow"):
        return _from_arrow(_FRAME, frame, request)
    return _table(_FRAME, list(frame.columns), (map(_plain, frame[name].to_list()) for name in frame.columns))


def _from_arrow(origin: str, arrow: Any, request: Request) -> Sheet:
    arrow = arrow.select([at for at, name in enumerate(arrow.schema.names) if not name.startswith("__index_level_")])
    columns = (
        _arrow_cells(column, whole=column_name(name) in (LABELS, request.group))
        for name, column in zip(arrow.schema.names, arrow.columns, strict=True)
    )
    return replace(_table(origin, arrow.schema.names, columns), id_names=_class_names(arrow.schema.metadata))


def _arrow_cells(column: Any, whole: bool) -> Iterable[object]:
    """Python's dates have no nanoseconds and end in 9999, so Arrow writes them out, in UTC.

    Lists and records, such as embeddings, are unpacked only where they are needed `whole`.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))
    if pa.types.is_duration(column.type):
        column = column.cast(pa.duration("us"), safe=False)
    elif pa.types.is_temporal(column.type):
        column = pc.replace_substring_regex(column.cast(pa.string()), r"\.0+$", "")
    elif pa.types.is_nested(column.type) and not whole:
        return [[...] if filled else None for filled in column.is_valid().to_pylist()]
    return map(_plain, column.to_pylist())


def _class_names(metadata: dict[bytes, bytes] | None) -> tuple[str, ...]:
    """Those that Hugging Face stores for a `labels` column, unless they could be taken for ids."""
    try:
        feature = json.loads((metadata or {})[b"huggingface"])["info"]["features"][LABELS]
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        names = values.label_names(LABELS, feature["names"])
    except (LookupError, ValueError, TypeError, AttributeError):
        return ()
    return names if all(values.whole(name) is None for name in names) else ()


def _table(origin: str, headers: Sequence[Any], columns: Iterable[Iterable[object]]) -> Sheet:
    names = tuple(column_name(str(header)) for header in headers)
    if len(set(names)) < len(names):
        raise ManifoldError(f"{origin}: two columns are named {max(names, key=names.count)!r}. Rename one.")
    cells = dict(zip(names, map(trimmed, columns), strict=True))
    filled = [index for index, row in enumerate(zip(*cells.values(), strict=True)) if row.count(None) < len(row)]
    kept = {name: [column[index] for index in filled] for name, column in cells.items()}
    return Sheet(origin, kept, [index + 1 for index in filled])


def _plain(cell: Any) -> Any:
    if isinstance(cell, str | int | list | dict):
        return cell
    if isinstance(cell, tuple | set):
        return list(cell)
    return cell.tolist() if hasattr(cell, "tolist") else None if str(cell) in ("nan", "<NA>", "NaT") else cell
