"""Folders of splits: the forms that are read, and the messages for those that are not."""

import numpy as np
import pytest

from manifold_jax.data import load_data
from manifold_jax.errors import ManifoldError

CLEAN = 'text,kind,urgent\nHi,Note,0\n"Pay, now",Bill,1\n"Say ""é""\nagain",Note,1\n'
NAMES = '["spam", "urgent", "long"]'


def folder(path, content, suffix=".csv", names=None):
    for split in ("train", "test"):
        (path / f"{split}{suffix}").write_bytes(content if isinstance(content, bytes) else content.encode())
    if names:
        (path / "feature_names.json").write_text(names)
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\nMy messages,,\n,,\n" + CLEAN + ",,\n\n",
        CLEAN.replace(",", ";").replace("Pay;", "Pay,"),
        CLEAN.replace(",", "\t").replace("Pay\t", "Pay,"),
        CLEAN.replace("text,kind,urgent", " Text , KIND,Urgent ,,"),
        CLEAN.replace("Hi,Note,0", " Hi , Note ,FALSE").replace("Bill,1", "Bill, 1.0"),
        ',text,kind,urgent\n0,Hi,Note,no\n1,"Pay, now",Bill,Yes\n2,"Say ""é""\nagain",NOTE.,1\n',
    ],
)
def test_a_table_as_people_save_it(tmp_path, content):
    data = load_data(folder(tmp_path, content))
    assert data.source == tmp_path.name
    assert data.label_names == ("kind:Bill", "kind:Note", "urgent")
    assert data.test.texts == ("Hi", "Pay, now", 'Say "é"\nagain')
    assert data.test.labels.tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 1]]


@pytest.mark.parametrize(
    "cells",
    [
        ("[1, 0, 1]", "[0, 1, 0]", "[0, 0, 0]"),
        ("[true, false, true]", "[false, true, false]", "[false, false, false]"),
        ('"1,0,1"', '"0 1 0"', '"[0. 0. 0.]"'),
        ("[0, 2]", "[1]", "[]"),
        ('"2,0"', "1", '"[]"'),
        ('["spam", "Long"]', '"urgent"', "[]"),
    ],
)
def test_forms_of_a_labels_column(tmp_path, cells):
    content = "\n\n".join(f'{{"text": "t{i}", "labels": {cell}, "id": 7}}' for i, cell in enumerate(cells))
    data = load_data(folder(tmp_path, content, ".jsonl", NAMES))
    assert data.label_names == ("spam", "urgent", "long")
    assert data.test.labels.tolist() == [[1, 0, 1], [0, 1, 0], [0, 0, 0]]
    assert load_data(tmp_path, labels=["long", "urgent"]).test.labels.tolist() == [[1, 0], [0, 1], [0, 0]]


def test_only_the_chosen_columns_have_to_be_valid(tmp_path):
    folder(tmp_path, "text,long,spam\na,1,0\nb,0,1\n")
    (tmp_path / "test.csv").write_text("text,long,spam\nc,2,1\n")
    assert load_data(tmp_path, labels=["spam"]).test.labels.tolist() == [[1]]
    with pytest.raises(ManifoldError, match=r"row 2, column 'long'.*not a label"):
        load_data(tmp_path)


GOOD = '{"text": "a", "labels": [0, 0, 1]}\n' * 2


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".csv", CLEAN + ",Note,1\n", "row 6, column 'text': the text is missing"),
        (".csv", CLEAN + "x,,1\n", "row 6, column 'kind': the label is missing"),
        (".csv", CLEAN + "x,N/A,1\n", "row 6, column 'kind': 'N/A' says that the label is missing"),
        (".csv", CLEAN + "x,Note,2\n", "row 6, column 'urgent': '2' is not 0 or 1"),
        (".csv", CLEAN + "x,Note,maybe\n", "row 6, column 'urgent': 'maybe' is not 0 or 1"),
        (".csv", CLEAN + "x, y,Note,1\n", "row 6: the header has 3 cells and this row has 4"),
        (".csv", CLEAN + "x,Note\n", "row 6: the header has 3 cells and this row has 2"),
        (".csv", CLEAN + '"x,Note,1\n', "row 6: malformed row"),
        (".csv", CLEAN + CLEAN, "row 6: the header occurs again"),
        (".csv", "x,Note,1\n" + CLEAN, "row 1: this looks like data"),
        (".csv", "text,a,A\nx,0,1\n", "two columns are named 'a'"),
        (".csv", "text,,a\nx,0,1\n", "row 2, column 2: this column has a value and no name"),
        (".csv", "sentence,a\nx,1\n", "no header that names a 'text' column"),
        (".csv", "text,a\n", "has no rows"),
        (".csv", CLEAN.encode("cp1252"), "row 4: this is not UTF-8"),
        (".tsv", 'text\ta\n"x\t1\ny"\t0\n', "row 2: malformed row .an open quote"),
        (".tsv", "text\tlabels\na\t0\nb\t3\n", "row 3, column 'labels': '3' is not a label"),
        (".tsv", "text\tlabels\na\t0\nb\t\n", "row 3, column 'labels': the label is missing"),
        (".jsonl", GOOD + '{"text": "b",', "row 3, character 14: malformed JSON"),
        (".jsonl", GOOD + "[1]", "row 3: this is not a JSON object"),
        (".jsonl", GOOD + '{"text": "b", "Text": "c"}', "row 3: the key 'text' occurs twice"),
        (".jsonl", GOOD + '{"text": ["b"], "labels": [0, 0, 1]}', "row 3, column 'text': .* is not a text"),
        (".jsonl", GOOD + '{"text": "b"}', "row 3, column 'labels': the label is missing"),
        (".jsonl", GOOD + '{"text": "b", "labels": [0, 1]}', "row 3, column 'labels': there are 2 values"),
        (".jsonl", GOOD + '{"text": "b", "labels": [0, 2, 1]}', "row 3, column 'labels': value 2, '2'"),
        (".jsonl", GOOD.replace("1]", "1, 0]"), "row 1, column 'labels': there are 4 values"),
    ],
)
def test_bad_rows_are_named(tmp_path, suffix, content, message):
    with pytest.raises(ManifoldError, match=f"train{suffix}.*{message}"):
        load_data(folder(tmp_path, content, suffix, NAMES))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("test.jsonl", None, "has no test file"),
        ("train.csv", CLEAN, "several train files"),
        ("validation.ods", "", "Cannot read the format"),
        ("test.jsonl", '{"text": "a", "spam": 1}', "test.jsonl has no column 'labels'"),
        ("feature_names.json", "[spam]", "row 1, character 2: malformed JSON"),
        ("feature_names.json", '{"spam": 0}', "not a list of names"),
        ("feature_names.json", '["a", "b", "A"]', "names a label twice"),
    ],
)
def test_bad_folders_are_named(tmp_path, name, content, message):
    path = folder(tmp_path, GOOD, ".jsonl", NAMES) / name
    if content is None:
        path.unlink()
    else:
        path.write_text(content, encoding="utf-8")
    with pytest.raises(ManifoldError, match=message):
        load_data(tmp_path)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ManifoldError, match=r"no file or folder .*nowhere"):
        load_data(tmp_path / "nowhere")


def test_validation_is_a_seventh_and_keeps_identical_texts_together(tmp_path):
    numbers = [i % 500 for i in range(700)]
    rows = [f"t{i},{i % 2}\n" for i in numbers]
    data = load_data(folder(tmp_path, "text,odd\n" + "".join(rows)))
    assert len(data.validation.texts) == pytest.approx(100, abs=2)
    assert sorted(data.train.texts + data.validation.texts) == sorted(data.test.texts)
    assert data.test.texts == tuple(f"t{i}" for i in numbers)
    assert not set(data.train.texts) & set(data.validation.texts)
    assert set(data.test.texts[:600]) & set(data.test.texts[600:])  # a plain cut would leak
    for split in data.splits.values():
        assert np.array_equal(split.labels[:, 0], [int(text[1:]) % 2 for text in split.texts])
    reordered = load_data(folder(tmp_path, "text,odd\n" + "".join(reversed(rows))))
    assert reordered.validation.texts == data.validation.texts[::-1]


@pytest.mark.parametrize("name", ["validation.csv", "Dev.CSV"])
def test_a_validation_file_leaves_train_whole(tmp_path, name):
    assert len(load_data(folder(tmp_path, CLEAN)).train.texts) == 2
    (tmp_path / name).write_text("urgent,text,kind\n1,Own,Bill\n")
    data = load_data(tmp_path)
    assert len(data.train.texts) == 3
    assert (data.validation.texts, data.validation.labels.tolist()) == (("Own",), [[1, 0, 1]])
