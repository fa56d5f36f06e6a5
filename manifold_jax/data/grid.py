"""Rows of strings under a header, as CSV files and spreadsheets have them, to a table."""

from collections import Counter
from collections.abc import Iterable, Sequence

from manifold_jax.data.limits import check_size
from manifold_jax.data.table import Sheet, column_name, trimmed
from manifold_jax.errors import ManifoldError

HEADER_WITHIN = 50  # rows


def down_to_header(top: Iterable[Sequence[str]], text_column: str) -> list[list[str]]:
    """The rows as column names, as far as the first that names the text column and another. Empty if none does."""
    rows = []
    for cells in top:
        rows.append(names := [column_name(cell) for cell in cells])
        if text_column in names and sum(map(bool, names)) > 1:
            return rows
    return []


def no_header(origin: object, text_column: str, top: Iterable[str], example: str) -> ManifoldError:
    first = next((f"starts with {line.strip()[:80]!r}" for line in top if line.strip()), "is empty")
    return ManifoldError(
        f"{origin} has no header that names a {text_column!r} column and a label column; the file {first}. "
        f"Start it with a row such as {example}, or name the column of texts with --text-column."
    )


def from_grid(origin: str, top: list[list[str]], records: Iterable[tuple[int, Sequence[str]]]) -> Sheet:
    """`top` is from `down_to_header`. `records` are the numbered rows below it, with a cell under each name."""
    *titles, header = top
    positions = {name: position for position, name in enumerate(header) if name}
    for number, title in enumerate(titles, start=1):
        if sum(map(bool, title)) >= sum(map(bool, header)) and any(map(str.isdecimal, title)):
            raise ManifoldError(
                f"{origin}, row {number}: this looks like data, but the header is in row {len(top)}. "
                "Make the header the first row."
            )
    check_size(origin, "columns", len(positions))
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise ManifoldError(f"{origin}, row {len(top)}: two columns are named {repeated[0]!r}. Rename one.")
    unnamed = [position for position, name in enumerate(header) if not name]
    first = next(iter(positions))
    rows, numbers = [], []
    for number, cells in records:
        if column_name(cells[positions[first]]) == first and all(
            column_name(cells[position]) == name for name, position in positions.items()
        ):
            raise ManifoldError(f"{origin}, row {number}: the header occurs again. Delete this row.")
        for position in unnamed:
            cell = cells[position].strip() if position < len(cells) else ""
            if cell and not (position == 0 and cell.isdecimal()):  # pandas and R write their row index there
                raise ManifoldError(
                    f"{origin}, row {number}, column {position + 1}: this column has a value and no name. "
                    "Name it in the header or delete it."
                )
        rows.append(tuple(cells))  # the garbage collector need not follow a tuple of strings
        numbers.append(number)
    return Sheet(origin, {name: trimmed(row[at] for row in rows) for name, at in positions.items()}, numbers)
