"""Excel workbooks as people save them, and the messages for those that are not read."""

import datetime

import openpyxl
import pytest

from manifold_jax import ManifoldError, load_data
from manifold_jax.data.limits import LIMITS

CLEAN = [["text", "stars", "urgent"], ["Hi", "few", 0], ["1984", "many", 1], ["Pay\nnow", "few", 1]]


def folder(path, *sheets, change=lambda book: None):
    book = openpyxl.Workbook()
    for index, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{index}")
        for row in rows:
            sheet.append(row)
    change(book)
    for split in "train", "test":
        book.save(path / f"{split}.xlsx")
    return path


@pytest.mark.parametrize(
    "sheets",
    [
        [CLEAN],
        [[[], ["My messages"], [], *CLEAN[:2], [], [" "], *CLEAN[2:]]],
        [[[None, None, *row] for row in CLEAN]],
        [[[" Text", "STARS", "Urgent "], [" Hi ", "few", False], [1984, "many", True], ["Pay\nnow", "FEW", 1.0]]],
        [[[*row, datetime.datetime(2024, 3, i) if i else "when"] for i, row in enumerate(CLEAN)]],
        [[["About this file"]], CLEAN, [["total", 3]]],
    ],
)
def test_a_workbook_as_people_save_it(tmp_path, sheets):
    data = load_data(folder(tmp_path, *sheets))
    assert data.label_names == ("stars:few", "stars:many", "urgent")
    assert data.test.texts == ("Hi", "1984", "Pay\nnow")
    assert data.test.labels.tolist() == [[1, 0, 0], [0, 1, 1], [1, 0, 1]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[], [], *CLEAN, ["x", "few", 2]], "sheet 's0', row 7, column 'urgent': '2' is not 0 or 1"),
        ([*CLEAN, ["x", "#DIV/0!", 1]], "row 5, column 'stars': the label is missing"),
        ([[None, *row] for row in [*CLEAN, ["x", "few", 1, "?"]]], "row 5, column 5: this column has a value and no"),
        (CLEAN + CLEAN, "row 5: the header occurs again"),
        ([["review", "urgent"], ["Hi", 0]], "starts with 'review, urgent'.*--text-column"),
        ([], "is empty"),
    ],
)
def test_bad_sheets_are_named(tmp_path, rows, message):
    with pytest.raises(ManifoldError, match=f"train.xlsx.*{message}"):
        load_data(folder(tmp_path, rows))


def test_of_two_tables_one_must_be_hidden(tmp_path):
    with pytest.raises(ManifoldError, match=r"several sheets: 's0', 's1'\. Hide"):
        load_data(folder(tmp_path, CLEAN[:2], CLEAN))
    folder(tmp_path, CLEAN[:2], CLEAN, change=lambda book: setattr(book["s0"], "sheet_state", "hidden"))
    assert len(load_data(tmp_path).test.texts) == 3


def test_an_export_beside_a_workbook_is_read_in_its_place(tmp_path, caplog):
    assert len(load_data(folder(tmp_path, CLEAN)).test.texts) == 3
    (tmp_path / "test.csv").write_text("text,stars,urgent\nOwn,few,1\n")
    assert load_data(tmp_path).test.texts == ("Own",)
    assert "test.xlsx is not read" in caplog.text


def test_damaged_and_huge_workbooks_are_refused(tmp_path, monkeypatch):
    folder(tmp_path, CLEAN, change=lambda book: book["s0"].cell(1_048_576, 16_384, 1))
    with pytest.raises(ManifoldError, match="Copy the table alone"):
        load_data(tmp_path)
    path = folder(tmp_path, CLEAN) / "train.xlsx"
    monkeypatch.setitem(LIMITS, "bytes of text", path.stat().st_size)
    with pytest.raises(ManifoldError, match=r"unpacked, has .* and the limit is"):
        load_data(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ManifoldError, match="as an Excel workbook"):
        load_data(path)
