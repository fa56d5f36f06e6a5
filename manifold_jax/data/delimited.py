"""CSV and TSV to a table."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from manifold_jax.data.limits import check_size
from manifold_jax.data.table import Table, column_name, read_rows
from manifold_jax.errors import ManifoldError

_DELIMITERS = ",\t;|"
_HEADER_WITHIN = 50  # lines
_QUOTING = 'Put a cell that holds a separator, a line break or a quote in quotes, and write each " in it as "".'


def read_delimited(path: Path, text_column: str) -> Table:
    lines = io.StringIO(read_rows(path))
    start, delimiter, header = _find_header(path, lines, text_column)
    columns = tuple(name for name in header if name)
    check_size(path, "columns", len(columns))
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise ManifoldError(f"{path}, row {start}: two columns are named {repeated[0]!r}. Rename one.")
    width = header.index(columns[-1]) + 1
    rows: list[dict[str, object]] = []
    numbers = []
    for number, cells in _records(path, lines, delimiter, start):
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            raise ManifoldError(
                f"{path}, row {number}: the header has {width} cells and this row has {len(cells)}. "
                f"Give each row one cell for each of: {', '.join(columns)}. {_QUOTING}"
            )
        if all(column_name(cell) == name for name, cell in zip(header, cells, strict=False)):
            raise ManifoldError(f"{path}, row {number}: the header occurs again. Delete this row.")
        for position, (name, cell) in enumerate(zip(header, cells, strict=False), start=1):
            # pandas and R write their row index as a first column with no name.
            if not name and cell.strip() and not (position == 1 and cell.strip().isdecimal()):
                raise ManifoldError(
                    f"{path}, row {number}, column {position}: this column has a value and no name. "
                    "Name it in the header or delete it."
                )
        rows.append({name: cell for name, cell in zip(header, cells, strict=False) if name})
        numbers.append(number)
    return Table(str(path), columns, rows, numbers)


def _find_header(path: Path, lines: Iterator[str], text_column: str) -> tuple[int, str, list[str]]:
    """Read up to the first line that names a text column: its number, its delimiter and its names."""
    above: list[str] = []
    for number, line in enumerate(islice(lines, _HEADER_WITHIN), start=1):
        for delimiter in _DELIMITERS:
            header = _names(line, delimiter)
            if text_column not in header or (filled := sum(map(bool, header))) < 2:
                continue
            for row, title in enumerate(above, start=1):
                names = _names(title, delimiter)
                if sum(map(bool, names)) >= filled and any(map(str.isdecimal, names)):
                    raise ManifoldError(
                        f"{path}, row {row}: this looks like data, but the header is in row {number}. "
                        "Make the header the first row."
                    )
            return number, delimiter, header
        above.append(line)
    first = next((f"starts with {line.strip()[:80]!r}" for line in above if line.strip()), "is empty")
    raise ManifoldError(
        f"{path} has no header that names a {text_column!r} column and a label column; the file {first}. "
        "Start it with a row such as 'text,spam', separated by commas, semicolons or tabs, "
        "or name the column of texts with --text-column."
    )


def _names(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
    return [column_name(cell) for cell in cells]


def _records(path: Path, lines: Iterator[str], delimiter: str, start: int) -> Iterator[tuple[int, list[str]]]:
    """The rows below line `start` that are not empty, each with the line on which it begins."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = start + 1
    try:
        for cells in reader:
            if delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("an open quote takes in the rows below it")
            if any(cell.strip() for cell in cells):
                yield number, cells
            number = start + reader.line_num + 1
    except csv.Error as error:
        cause = str(error).replace("\t", "\\t")
        raise ManifoldError(f"{path}, row {number}: malformed row ({cause}). {_QUOTING}") from error
