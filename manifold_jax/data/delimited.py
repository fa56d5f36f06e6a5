"""CSV and TSV to a table."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from manifold_jax.data.grid import HEADER_WITHIN, down_to_header, from_grid, no_header
from manifold_jax.data.request import Request
from manifold_jax.data.table import Sheet, read_rows
from manifold_jax.errors import ManifoldError

_DELIMITERS = ",\t;|"
_QUOTING = 'Put a cell that holds a separator, a line break or a quote in quotes, and write each " in it as "".'


def read_delimited(path: Path, request: Request) -> Sheet:
    lines = io.StringIO(read_rows(path))
    first = list(islice(lines, HEADER_WITHIN))
    tops = {
        delimiter: top
        for delimiter in _DELIMITERS
        if (top := down_to_header((_cells(line, delimiter) for line in first), request.text))
    }
    if not tops:
        raise no_header(path, request.text, first, "'text,spam', separated by commas, semicolons or tabs")
    delimiter, top = min(tops.items(), key=lambda item: len(item[1]))
    return from_grid(str(path), top, _records(path, chain(first[len(top) :], lines), delimiter, top))


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))


def _records(path: Path, lines: Iterator[str], delimiter: str, top: list[list[str]]) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header that are not empty, each with the line on which it begins."""
    columns = [name for name in top[-1] if name]
    width = top[-1].index(columns[-1]) + 1
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = len(top) + 1
    try:
        for cells in reader:
            if delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("an open quote takes in the rows below it")
            if any(map(str.strip, cells)):
                if len(cells) < width or any(map(str.strip, cells[width:])):
                    raise ManifoldError(
                        f"{path}, row {number}: the header has {width} cells and this row has {len(cells)}. "
                        f"Give each row one cell for each of: {', '.join(columns)}. {_QUOTING}"
                    )
                yield number, cells
            number = len(top) + reader.line_num + 1
    except csv.Error as error:
        cause = str(error).replace("\t", "\\t")
        raise ManifoldError(f"{path}, row {number}: malformed row ({cause}). {_QUOTING}") from error
