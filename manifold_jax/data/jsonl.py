"""JSON Lines to a table."""

import json
from pathlib import Path

from manifold_jax.data.limits import check_size
from manifold_jax.data.request import Request
from manifold_jax.data.table import Sheet, column_name, read_rows, trimmed
from manifold_jax.errors import ManifoldError

_REMEDY = 'Write one JSON object a line, such as {"text": "Hello.", "labels": [0, 1]}.'


def read_jsonl(path: Path, request: Request) -> Sheet:
    rows, numbers = [], []
    # Not splitlines(): JSON allows U+2028 and its like inside a string.
    for number, line in enumerate(read_rows(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            row = json.loads(line, object_pairs_hook=_record)
        except json.JSONDecodeError as error:
            raise ManifoldError(
                f"{path}, row {number}, character {error.colno}: malformed JSON ({error.msg}). {_REMEDY}"
            ) from error
        except (ValueError, RecursionError) as error:
            raise ManifoldError(f"{path}, row {number}: {error}") from error
        if not isinstance(row, dict):
            raise ManifoldError(f"{path}, row {number}: this is not a JSON object. {_REMEDY}")
        rows.append(row)
        numbers.append(number)
    columns = dict.fromkeys(key for row in rows for key in row)
    check_size(path, "columns", len(columns))
    return Sheet(str(path), {name: trimmed(row.get(name) for row in rows) for name in columns}, numbers)


def _record(pairs: list[tuple[str, object]]) -> dict[str, object]:
    record: dict[str, object] = {}
    for key, value in pairs:
        if (name := column_name(key)) in record:
            raise ManifoldError(f"the key {name!r} occurs twice. Rename or delete one of them.")
        record[name] = value
    return record
