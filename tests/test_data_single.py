"""One file, a data frame or arrays, split by seed."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from manifold_jax import ManifoldError, load_data
from manifold_jax.data.limits import LIMITS

N = np.arange(700)
FRAME = pd.DataFrame({"text": [f"t{i}" for i in N], "rare": N % 25 == 0, "kind": np.array(["x", "y", "z"])[N % 3]})
ARRAYS = {"x": np.c_[N, -N] / 7, "labels": np.c_[N % 25 == 0, N % 2], "label_names": ["rare", "odd"]}


def contents(data):
    return data.label_names, [(split.texts, split.labels.tolist()) for split in data.splits.values()]


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda frame, path: frame.to_csv(path)),
        ("a.TSV", lambda frame, path: frame.rename(columns=str.upper).to_csv(path, sep="\t", index=False)),
        ("a.jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
        ("a.parquet", lambda frame, path: frame.astype({"kind": "category"}).set_index(N**2).to_parquet(path)),
        ("a.xlsx", lambda frame, path: frame.to_excel(path)),
    ],
)
def test_every_format_gives_the_data_frames_result(tmp_path, name, save):
    save(FRAME.rename(columns={"text": "Review"}), tmp_path / name)
    data = load_data(tmp_path / name, text_column="review")
    assert contents(data) == contents(load_data(FRAME)) != contents(load_data(FRAME, split_seed=1))
    assert data.label_names == ("rare", "kind:x", "kind:y", "kind:z")
    assert sorted(text for split in data.splits.values() for text in split.texts) == sorted(FRAME.text)
    with pytest.raises(ManifoldError, match="--text-column"):
        load_data(tmp_path / name)


def test_lists_and_numbered_categories():
    lists = pd.DataFrame({"text": FRAME.text, "labels": [np.flatnonzero(row) for row in ARRAYS["labels"]]})
    columns = pd.DataFrame({"text": FRAME.text, "rare": FRAME.rare, "odd": N % 2})
    assert contents(load_data(lists, label_names=["rare", "odd"])) == contents(load_data(columns))
    assert load_data(columns.assign(odd=N % 3 * 1.0)).label_names == ("rare", "odd:0", "odd:1", "odd:2")
    with pytest.raises(ManifoldError, match="row 3, column 'odd': 2 is not 0 or 1"):
        load_data(columns.assign(odd=np.where(N == 2, 2, N % 2)))
    with pytest.raises(ManifoldError, match="row 3, column 'odd': the label is missing"):
        load_data(columns.assign(odd=np.where(N == 2, np.nan, N % 2)))


def test_a_categorical_columns_name_keeps_all_its_labels():
    rows = range(70)
    frame = pd.DataFrame({"text": [f"row {i}" for i in rows], "id": rows, "tone": ["glad", "sad"] * 35})
    data = load_data(frame, labels=["Tone"])
    assert data.label_names == ("tone:glad", "tone:sad")
    with pytest.raises(ManifoldError, match="Choose one of: tone:glad, tone:sad"):
        data.column("tone")


def test_the_target_is_stratified():
    def positives(targets):
        drawn = (load_data(FRAME, targets=targets, split_seed=seed) for seed in range(5))
        return {tuple(split.labels[:, 0].sum() for split in data.splits.values()) for data in drawn}

    assert positives(["rare"]) == positives(None) == {(20, 4, 4)} != positives(["kind:x"])


@pytest.mark.parametrize("seed", range(5))
def test_groups_and_identical_texts_stay_on_one_side(seed):
    frame = FRAME.assign(Template=N // 10, text=np.where(N % 100 == 15, FRAME.text.shift(10).str.upper(), FRAME.text))

    def shared(describe, **options):
        sides = [
            set(map(describe, split.texts)) for split in load_data(frame, split_seed=seed, **options).splits.values()
        ]
        return sum(map(len, sides)) - len(set.union(*sides))

    assert shared(lambda text: int(text[1:]) // 10, group_by="template") == 0
    assert shared(lambda text: int(text[1:]) // 10, labels=["rare"]) > 0 == shared(str.lower, labels=["rare"])
    assert "template" not in " ".join(load_data(frame, group_by="template").label_names)


def test_vectors_from_a_file_match_those_from_python(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", **ARRAYS, notes=np.array([{}]))
    data = load_data(tmp_path / "a.npz")
    np.testing.assert_array_equal(data.test.x, load_data(ARRAYS).test.x)
    for split in data.splits.values():
        np.testing.assert_array_equal(split.labels, ARRAYS["labels"][(7 * split.x[:, 0]).round().astype(int)])
    assert [len(split.x) for split in data.splits.values()] == [500, 100, 100]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.where(ARRAYS["x"] == -1, np.inf, ARRAYS["x"])}, "x, row 7, column 1"),
        ({"x": ARRAYS["x"] * 1e300}, "x, row 1, column 0"),
        ({"x": ARRAYS["x"][1:]}, "x has 699 rows and labels has 700"),
        ({"x": N}, "not a matrix"),
        ({"labels": np.where(N[:, None] == 4, [0, np.nan], 0)}, r"row 4 \(from 0\), column 'odd'"),
        ({"label_names": ["a"]}, "for 1 label names"),
        ({"label_names": np.array(["a", "b"], object)}, "could run code"),
    ],
)
def test_bad_arrays_are_named(tmp_path, change, message):
    np.savez(tmp_path / "a.npz", **ARRAYS | change)
    with pytest.raises(ManifoldError, match=f"a.npz.*{message}"):
        load_data(tmp_path / "a.npz")


@pytest.mark.parametrize(("shape", "what"), [((10**7, 2), "rows"), ((2, 10**5), "numbers in a vector")])
def test_huge_arrays_are_refused_from_their_headers(tmp_path, shape, what):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": shape})
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    with pytest.raises(ManifoldError, match=f"{what}, and the limit is"):
        load_data(tmp_path / "a.npz")


def test_too_many_rows_of_text_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("text,a\n" + "x,1\n" * (LIMITS["rows"] + 1))
    with pytest.raises(ManifoldError, match="2,000,001 rows"):
        load_data(tmp_path / "a.csv")
