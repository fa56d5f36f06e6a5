"""A file's cells, with enough of their origin to point at one in a message."""

from dataclasses import dataclass
from pathlib import Path

from manifold_jax.errors import ManifoldError

TEXT = "text"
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

    def cells(self, column: str) -> list[object]:
        """One cell a row, without padding. A cell that is empty or left out is None."""
        if column not in self.columns:
            raise ManifoldError(
                f"{self.origin} has no column {column!r}, only: {', '.join(self.columns)}. "
                "Add it, or rename the column that holds it. All splits need the same columns."
            )
        cells = (row.get(column) for row in self.rows)
        return [(cell.strip() or None) if isinstance(cell, str) else cell for cell in cells]

    def texts(self) -> tuple[str, ...]:
        cells = self.cells(TEXT)
        for index, cell in enumerate(cells):
            if cell is None:
                raise self.error(index, TEXT, "the text is missing. Fill it in or delete the row.")
            if not isinstance(cell, str):
                raise self.error(index, TEXT, f"{cell!r:.60} is not a text. Write it as a quoted string.")
        return tuple(map(str, cells))


def column_name(header: str) -> str:
    return " ".join(header.split()).lower()


def read_text(path: Path) -> str:
    """The file's text, with no byte-order mark and with every kind of line ending as a line feed."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise ManifoldError(
            f'{path}, row {row}: this is not UTF-8 text. Save the file as UTF-8 ("CSV UTF-8" in Excel).'
        ) from error
    except OSError as error:
        raise ManifoldError(f"Cannot read {path}: {error.strerror}. Make it a readable file.") from error
