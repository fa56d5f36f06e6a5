"""A file's cells, with enough of their origin to point at one in a message."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from manifold_jax.data import values
from manifold_jax.data.limits import check_size
from manifold_jax.errors import ManifoldError
from manifold_jax.folders import read_text

LABELS = "labels"


@dataclass(frozen=True)
class Sheet:
    """Cells by lower-case column name, as `trimmed` gives them. `numbers` holds the line on which each row starts."""

    origin: str
    columns: dict[str, list[object]]
    numbers: list[int]
    id_names: tuple[str, ...] = ()  # what the file itself calls the ids of its `labels` column
    counted: str = ""  # follows a row's number in a message

    @property
    def name(self) -> str:
        return Path(self.origin).name

    def error(self, index: int, column: str, message: str) -> ManifoldError:
        return ManifoldError(f"{self.origin}, row {self.numbers[index]}{self.counted}, column {column!r}: {message}")

    def cells(self, column: str, remedy: str = "Add it, or rename the column that holds it.") -> list[object]:
        if column not in self.columns:
            raise ManifoldError(
                f"{self.origin} has no column {column!r}, only: {', '.join(self.columns)}. "
                f"{remedy} All splits need the same columns."
            )
        return self.columns[column]

    def texts(self, column: str) -> tuple[str, ...]:
        for index, cell in enumerate(self.cells(column)):
            if not isinstance(cell, str):
                raise self.error(index, column, f"{cell!r:.60} is not a text. Write it as a quoted string.")
        return tuple(map(str, self.cells(column)))


def trimmed(cells: Iterable[object]) -> list[object]:
    """Without padding, and with None for a cell that is empty."""
    return [(cell.strip() or None) if isinstance(cell, str) else cell for cell in cells]


def column_name(header: str) -> str:
    return " ".join(header.split()).lower()


def check_filled(tables: Sequence[Sheet], roles: Mapping[str, str], advice: str) -> None:
    """One error for all empty cells. `roles` calls each column "text", "group" or "label"; `advice` is for labels."""
    gaps = [
        (table, column, rows)
        for table in tables
        for column, role in roles.items()
        if (rows := _empty(table.cells(column), role))
    ]
    if not gaps:
        return
    table, column, (index, *_) = gaps[0]
    cell = table.columns[column][index]
    message = ("" if cell is None else f"{cell!r} says that ") + f"the {roles[column]} is missing. "
    if (count := sum(len(rows) for *_, rows in gaps)) == 1:
        message += "It is the only empty cell. Fill it in or delete the row."
    else:
        places = [
            f"{len(rows):,} in {name!r}{f' of {one.name}' * (len(tables) > 1)} "
            f"(row{'s' * (len(rows) > 1)} {values.listed([one.numbers[row] for row in rows], 5)})"
            for one, name, rows in gaps
        ]
        message += f"{count:,} cells are empty: {values.listed(places, 6)}. Fill them in or delete their rows."
    advice *= any(roles[name] == "label" for _, name, _ in gaps)
    raise table.error(index, column, f"{message} {advice}".strip())


def _empty(cells: list[object], role: str) -> list[int]:
    if role != "label":  # "NA" is a text, and a fine name for a group
        return [index for index, cell in enumerate(cells) if cell is None]
    words = values.written(cells)
    missing = set(filter(values.is_missing, set(words)))
    return [index for index, word in enumerate(words) if word in missing] if missing else []


def read_rows(path: Path) -> str:
    """The text of a file with a row on each line, if it is within the limits."""
    check_size(path, "bytes of text", path.stat().st_size)
    text = read_text(path)
    check_size(path, "rows", text.count("\n") - 1)
    return text
