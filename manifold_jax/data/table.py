"""A file's cells, with enough of their origin to point at one in a message."""

from dataclasses import dataclass
from pathlib import Path

from manifold_jax.data.limits import check_size
from manifold_jax.errors import ManifoldError
from manifold_jax.folders import read_text

LABELS = "labels"


@dataclass(frozen=True)
class Table:
    """Rows that map a lower-case column name to a cell. `numbers` holds the line on which each row starts."""

    origin: str
    columns: tuple[str, ...]
    rows: list[dict[str, object]]
    numbers: list[int]

    def error(self, index: int, column: str, message: str) -> ManifoldError:
        return ManifoldError(f"{self.origin}, row {self.numbers[index]}, column {column!r}: {message}")

    def cells(self, column: str, remedy: str = "Add it, or rename the column that holds it.") -> list[object]:
        """One cell a row, without padding. A cell that is empty or left out is None."""
        if column not in self.columns:
            raise ManifoldError(
                f"{self.origin} has no column {column!r}, only: {', '.join(self.columns)}. "
                f"{remedy} All splits need the same columns."
            )
        cells = (row.get(column) for row in self.rows)
        return [(cell.strip() or None) if isinstance(cell, str) else cell for cell in cells]

    def texts(self, column: str) -> tuple[str, ...]:
        cells = self.cells(column, "Name the column of texts with --text-column.")
        for index, cell in enumerate(cells):
            if cell is None:
                raise self.error(index, column, "the text is missing. Fill it in or delete the row.")
            if not isinstance(cell, str):
                raise self.error(index, column, f"{cell!r:.60} is not a text. Write it as a quoted string.")
        return tuple(map(str, cells))


def column_name(header: str) -> str:
    return " ".join(header.split()).lower()


def read_rows(path: Path) -> str:
    """The text of a file with a row on each line, if it is within the limits."""
    check_size(path, "bytes of text", path.stat().st_size)
    text = read_text(path)
    check_size(path, "rows", text.count("\n") - 1)
    return text
