"""Labels that come as ids with no names, as Hugging Face's do."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from manifold_jax import ManifoldError, load_data

TEXTS = [f"t{i}" for i in range(120)]
CLASSES = {"names": ["world", "sport", "tech"], "_type": "ClassLabel"}


def frame(*cells, column="labels"):
    return pd.DataFrame({"text": TEXTS, column: [cells[i % len(cells)] for i in range(120)]})


def applying(data, count):
    """The names of the labels of the first rows."""
    rows = {text: row for split in data.splits.values() for text, row in zip(split.texts, split.labels, strict=True)}
    return [" ".join(np.compress(rows[text], data.label_names)) for text in TEXTS[:count]]


def with_features(rows, feature):
    metadata = {"huggingface": json.dumps({"info": {"features": {"labels": feature}}})}
    return pa.table(rows.to_dict("list"), metadata=metadata)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize(
    ("cells", "names", "expected"),
    [
        (([10], [2, 0], []), "labels:0 labels:2 labels:10", ["labels:10", "labels:0 labels:2", ""]),
        (([0], [1], [0, 1]), "labels:0 labels:1", ["labels:0", "labels:1", "labels:0 labels:1"]),
        ((1, 2, 10**14), f"labels:1 labels:2 labels:{10**14}", ["labels:1", "labels:2", f"labels:{10**14}"]),
        ((2.0, 0.0), "labels:0 labels:2", ["labels:2", "labels:0"]),
        (([1, 0, 1], [0, 0, 0]), "labels:0 labels:1 labels:2", ["labels:0 labels:2", ""]),
        (([0, 1], [1, 0]), "labels:0 labels:1", ["labels:1", "labels:0"]),
        ((0, 1), "labels", ["", "labels"]),
        ((True, False), "labels", ["labels", ""]),
    ],
)
def test_ids_need_no_names(tmp_path, suffix, cells, names, expected):
    rows, path = frame(*cells), tmp_path / f"a.{suffix}"
    if suffix == "jsonl":
        rows.to_json(path, orient="records", lines=True)
    else:
        getattr(rows, f"to_{suffix.replace('xlsx', 'excel')}")(path)
    for data in load_data(path), load_data(rows):
        assert data.label_names == tuple(names.split())
        assert applying(data, len(cells)) == expected


def test_an_id_can_be_chosen_and_other_columns_are_named(caplog):
    rows = frame(0, 1, 2).assign(id=range(120), split=["train", "test"] * 60)
    assert load_data(rows, targets=["labels:2"]).column("labels:2") == 2
    assert "'id' (not read unless" in caplog.text and "'split' (splits or folds, which do not decide" in caplog.text
    with pytest.raises(ManifoldError, match="Choose from: labels:0, labels:1, labels:2"):
        load_data(rows, targets=["2"])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ((0, 1) * 50 + (2,), "row 101.*'2', is not 0 or 1.*feature_names.json"),
        (([0, 1], [0, 1], [1]), "row 3.*there are 1 values.*write names in their place"),
        (("011", "100"), "could be an id, or a 0 or 1 for each"),
        ((0, 2, 3, "joy"), "row 4.*'joy' is not a label. Write ids"),
        (("joy", "fear", 3), "row 3.*'3' is not a label. Most rows hold names"),
        ((0, 2, 3) * 9 + (0.25,), "'0.25' is not a label"),
        ((10**30, 2), "up to 18 digits"),
        (([3, 3, 4],), "occurs twice"),
        (([],), "no row of the column 'labels' has a label"),
        ((0, 1, 2, -1), "row 4.*30 of its 120 rows.*Delete those rows"),
    ],
)
def test_doubtful_ids_are_not_guessed(cells, message):
    with pytest.raises(ManifoldError, match=message):
        load_data(frame(*cells))


def test_names_settle_a_rare_class():
    assert load_data(frame(*(0, 1) * 50, 2), label_names=["a", "b", "c"]).label_names == ("a", "b", "c")


def test_class_ids_in_a_label_column_may_be_rare():
    cells = (0, 1) * 10 + (2,)
    assert load_data(frame(*cells, column="label")).label_names == ("label:0", "label:1", "label:2")
    assert load_data(frame(0, 1, column="label")).label_names == ("label",)
    assert "label:-1" in load_data(frame(-2, -1, 0, 1, 2, column="label")).label_names
    for rows in frame(*cells, column="spam"), frame(*(0, 1) * 50, 2, column="label"):
        with pytest.raises(ManifoldError, match="2 is not 0 or 1"):
            load_data(rows)


@pytest.mark.parametrize("column", ["label", "labels"])
@pytest.mark.parametrize("ids", [(0, 1), (0, 1, 2)])
def test_an_unlabelled_test_file_is_refused(tmp_path, column, ids):
    frame(*ids, column=column).to_parquet(tmp_path / "train.parquet")
    frame(-1, column=column).to_parquet(tmp_path / "test.parquet")
    for source in tmp_path, tmp_path / "test.parquet":
        with pytest.raises(ManifoldError, match=r"test\.parquet.*-1 marks a row with no label.*train file alone"):
            load_data(source)
    assert len(load_data(tmp_path / "train.parquet").label_names) == (1 if len(ids) == 2 else 3)


@pytest.mark.parametrize(
    ("cells", "feature"),
    [((2, 0), CLASSES), (([2], [0]), {"feature": CLASSES, "_type": "List"}), (([2], [0]), [CLASSES])],
)
def test_stored_class_names_are_used_unless_others_are_given(tmp_path, cells, feature):
    table = with_features(frame(*cells), feature)
    pq.write_table(table, path := tmp_path / "a.parquet")
    assert applying(load_data(path), 2) == applying(load_data(table), 2) == ["tech", "world"]
    (tmp_path / "feature_names.json").write_text('["a", "b", "c"]')
    assert applying(load_data(path), 2) == ["c", "a"]


def test_stored_names_that_would_mislead_are_not_used(tmp_path):
    assert applying(load_data(with_features(frame(0, 1, 2), {"names": ["1", "2", "3"]})), 2) == ["labels:0", "labels:1"]
    pq.write_table(with_features(frame(0, 1, 2), CLASSES), tmp_path / "train.parquet")
    pq.write_table(with_features(frame(0, 1, 2), {"names": CLASSES["names"][::-1]}), tmp_path / "test.parquet")
    with pytest.raises(ManifoldError, match="store different names"):
        load_data(tmp_path)
