"""Excel workbooks to a table."""

import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from manifold_jax.data.grid import HEADER_WITHIN, down_to_header, from_grid, no_header
from manifold_jax.data.limits import check_size
from manifold_jax.data.request import Request
from manifold_jax.data.table import Sheet
from manifold_jax.errors import ManifoldError


def read_workbook(path: Path, request: Request) -> Sheet:
    """From the one visible sheet that has a header."""
    sheets = _sheets(path)
    firsts = {name: [_strings(row) for row in islice(_rows(sheet), HEADER_WITHIN)] for name, sheet in sheets.items()}
    tops = {name: top for name, rows in firsts.items() if (top := down_to_header(rows, request.text))}
    if not tops:
        lines = (", ".join(filter(None, row)) for rows in firsts.values() for row in rows)
        raise no_header(path, request.text, lines, "'text' and 'spam', each in a cell")
    if len(tops) > 1:
        raise ManifoldError(
            f"{path} has a {request.text!r} column in several sheets: {', '.join(map(repr, tops))}. Hide or delete "
            "all but one. If they are splits, save them in a folder as train.xlsx and test.xlsx."
        )
    [(name, top)] = tops.items()
    check_size(path, "rows", sheets[name].height - 1)
    below = islice(enumerate(_rows(sheets[name]), start=1), len(top), None)
    records = ((number, _strings(row)) for number, row in below if row.count("") < len(row))
    return from_grid(f"{path}, sheet {name!r}", top, (record for record in records if any(map(str.strip, record[1]))))


def _sheets(path: Path) -> dict[str, Any]:
    """Those that are visible and not empty."""
    import python_calamine as calamine  # here, so that other formats do not wait for it

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_size(f"{path}, unpacked,", "bytes of text", unpacked)
        with calamine.CalamineWorkbook.from_path(path) as book:
            sheets = [
                book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                for sheet in book.sheets_metadata
                if sheet.visible == calamine.SheetVisibleEnum.Visible and sheet.typ == calamine.SheetTypeEnum.WorkSheet
            ]
    except (OSError, zipfile.BadZipFile, calamine.CalamineError) as error:
        raise ManifoldError(
            f"Cannot read {path} as an Excel workbook ({error}). "
            "Copy the table alone into a new workbook, and save that as .xlsx with no password."
        ) from error
    return {sheet.name: sheet for sheet in sheets if sheet.start}


def _rows(sheet: Any) -> Iterator[list[object]]:
    """From cell A1, so that a message counts rows and columns as Excel does."""
    margin: list[object] = [""] * sheet.start[1]
    return (margin + row for row in sheet.iter_rows())


def _strings(row: list[object]) -> list[str]:
    """Excel stores every number as a float."""
    return [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]
