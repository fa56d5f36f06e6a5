"""Columns of numbers, from tables and from arrays."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from manifold_jax import ManifoldError, load_data

N = np.arange(280)
RATING = np.random.default_rng(0).normal(size=280).round(3)
BASE = pd.DataFrame({"text": [f"t{i}" for i in N], "happy": N % 2})
RATED = BASE.assign(rating=RATING, stars=1 + N % 5)
STARS = tuple(f"stars:{stars}" for stars in range(1, 6))
X = np.c_[N, -N]


def cycle(*cells):
    return [cells[i % len(cells)] for i in N]


def slip(cells, cell):
    return [cell if i == 5 else cells[i] for i in N]


def in_order(data, field="numbers"):
    """The rows of all splits, as the source had them."""
    splits = data.splits.values()
    rows = np.concatenate([[int(t[1:]) for t in one.texts] if one.texts else one.x[:, 0] for one in splits])
    return np.concatenate([getattr(one, field) for one in splits])[rows.argsort()]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (RATING, RATING),
        (N * 7, N * 7),
        (N % 3 - 1, N % 3 - 1),
        (N % 9 / 2, N % 9 / 2),
        (np.where(N % 20, 0, N / 280), np.where(N % 20, 0, N / 280)),
        ([str(value).replace(".", ",").replace("-", "\u2212") for value in RATING], RATING),
        (cycle("1.234", "2.500"), cycle(1.234, 2.5)),
        (cycle("1,234", "2,5"), cycle(1.234, 2.5)),
        (cycle("1,234", "2,000.5"), cycle(1234, 2000.5)),
        (cycle("1.234", "2.000,5"), cycle(1234, 2000.5)),
        (cycle("1\u00a0234,5", "+,5", "1,5E-1"), cycle(1234.5, 0.5, 0.15)),
        (cycle("-$1.50", "$2.25"), cycle(-1.5, 2.25)),
        (cycle("12.5%", "50 %"), cycle(0.125, 0.5)),
    ],
)
def test_numbers_are_read_as_written(tmp_path, cells, expected):
    BASE.assign(score=cells).to_csv(tmp_path / "a.csv", sep=";")
    data = load_data(tmp_path / "a.csv")
    assert (data.label_names, data.number_names, data.left_out) == (("happy",), ("score",), {})
    assert data.test.numbers.dtype == np.float64 and data.test.labels.dtype == np.uint8
    np.testing.assert_array_equal(in_order(data)[:, 0], expected)
    assert data.test.texts == load_data(BASE).test.texts and load_data(BASE).test.numbers is None


@pytest.mark.parametrize("options", [{}, {"labels": ["rating"]}, {"targets": ["Rating"]}])
def test_numbers_alone_are_enough(tmp_path, options):
    frame = RATED[["text", "rating"]]
    frame[:210].to_csv(tmp_path / "train.csv"), frame[210:].to_csv(tmp_path / "test.csv")
    for source in frame, tmp_path:
        data = load_data(source, **options)
        assert data.number_names == ("rating",) and data.train.labels.shape == (len(data.train.texts), 0)
        np.testing.assert_array_equal(in_order(data)[:, 0], RATING)
    with pytest.raises(ManifoldError, match=r"no label column.*in row 6 of"):
        load_data(frame.assign(rating=slip(RATING, "good")))


@pytest.mark.parametrize(
    ("chosen", "labels", "numbers"),
    [
        (None, ("happy", *STARS), ("rating", "stars")),
        (["happy"], ("happy",), ()),
        (["Rating"], (), ("rating",)),
        (["stars", "rating", "happy"], (*STARS, "happy"), ("stars", "rating")),
        (["stars:5"], ("stars:5",), ("stars",)),
    ],
)
def test_a_choice_keeps_the_named_numbers(chosen, labels, numbers):
    every = load_data(RATED.assign(id=N))
    floats = replace(every, train=replace(every.train, labels=every.train.labels.astype(np.float32)))
    for data in load_data(RATED, labels=chosen), every.select(chosen), floats.select(chosen):
        assert (data.label_names, data.number_names) == (labels, numbers)
        assert np.array_equal(in_order(data), RATED[list(numbers)]) if numbers else data.train.numbers is None
    assert data.train.labels.dtype == np.float32 and data.left_out == {"id": "ids"}


def test_chosen_numbers_have_to_be_targets():
    with pytest.raises(ManifoldError, match=r"'rating' cannot be a label.*It can be planted"):
        load_data(RATED, labels=["happy", "rating"], targets=["happy"])
    with pytest.raises(ManifoldError, match=r"'rating'.*not among the chosen labels"):
        load_data(RATED, labels=["happy"], targets=["rating"])
    assert load_data(RATED, labels=["stars", "rating"], targets=["rating"]).number_names == ("stars", "rating")
    with pytest.raises(ManifoldError, match="'rating' is a column of numbers"):
        load_data(RATED).column("rating")


@pytest.mark.parametrize(("name", "cells"), [("id", N), ("fold", N % 5), ("seen", 1_709_285_400 + N)])
def test_bookkeeping_is_numbers_only_if_named(name, cells):
    assert load_data(BASE.assign(**{name: cells})).number_names == ()
    np.testing.assert_array_equal(in_order(load_data(BASE.assign(**{name: cells}), targets=[name]))[:, 0], cells)


def test_the_message_says_whether_numbers_are_used(caplog):
    caplog.set_level(logging.INFO, "manifold_jax")
    load_data(RATED), load_data(RATED, targets=["rating"])
    unnamed, named = caplog.messages
    assert "Left out: 'rating' (real numbers, used only if planted)" in unnamed
    assert named.endswith("using 7 labels: happy, stars:1 ... stars:5 (5), rating (numbers).")


def test_a_target_is_stratified_on_its_quantiles():
    def highest(target):
        drawn = (load_data(RATED, targets=[target], split_seed=seed) for seed in range(5))
        return {(data.test.numbers[:, 0] >= np.sort(RATING)[-35]).sum() for data in drawn}

    assert highest("rating") == {5} != highest("happy")


@pytest.mark.parametrize(
    ("cells", "row", "cause"),
    [
        (slip(RATING, None), 7, "is (missing|empty)"),
        (slip(RATING, "NaN"), 7, "is (missing|empty)"),
        (slip(RATING, np.inf), 7, "'inf'.* is not a finite number"),
        (slip(RATING, "1e999"), 7, "is not a finite number"),
        (slip(RATING, "good"), 7, "'good'.* is not a finite number"),
        (slip(RATING, "1,5"), 7, "decimal mark of the other rows"),
        (slip(RATING, "1,234"), 7, "a decimal mark or a thousands separator"),
        ([f"1,{i:03}" for i in N], 2, "a decimal mark or a thousands separator"),
        (cycle("950", "1.234"), 3, "a decimal mark or a thousands separator"),
        (slip(cycle("$1.50", "$2.25"), "2.25 €"), 7, "as other rows are"),
        (2.5, 2, "value of every row|one value"),
    ],
)
def test_an_unusable_column_is_an_error_only_if_named(tmp_path, cells, row, cause):
    BASE.assign(rating=cells).to_csv(path := tmp_path / "a.csv")
    with pytest.raises(ManifoldError, match=rf"a\.csv, row {row}, column 'rating': .*({cause}).*\. [A-Z]"):
        load_data(path, targets=["rating"])
    data = load_data(path)
    assert not data.number_names
    assert f"row {row} of a.csv" in data.left_out["rating"] or data.left_out["rating"] == "one value throughout"


def test_a_word_among_whole_numbers():
    frame = BASE.assign(stars=slip(1 + N % 5, "five"))
    data = load_data(frame, labels=["stars"])
    assert data.label_names == (*STARS, "stars:five") and "'five' in row 6" in data.left_out["stars"]
    with pytest.raises(ManifoldError, match="row 6, column 'stars': 'five' is not a finite number"):
        load_data(frame, targets=["stars"])
    assert "stars:4+" in load_data(BASE.assign(stars=cycle(1, 2, 3, "4+")), targets=["stars"]).label_names


def test_a_target_with_signs_is_categories_only_if_its_values_recur():
    for values, count in (200, 1), (4, 5):
        data = load_data(BASE.assign(price=[f"1 {i % values:03},5 €" for i in N]), targets=["price"])
        assert len(data.label_names) == count and data.train.numbers.min() == 1000.5


def test_all_splits_need_the_column(tmp_path):
    RATED.to_csv(tmp_path / "train.csv"), RATED.drop(columns="rating").to_csv(tmp_path / "test.csv")
    assert "test.csv has no such column" in load_data(tmp_path).left_out["rating"]
    with pytest.raises(ManifoldError, match=r"test\.csv has no column 'rating'"):
        load_data(tmp_path, targets=["rating"])


def test_numbers_in_and_beside_a_labels_column():
    beside = load_data(RATED.assign(labels=N % 3), targets=["rating"])
    assert (len(beside.label_names), beside.number_names) == (3, ("rating", "stars"))
    halves = BASE.assign(labels=N % 2 + 0.5)
    assert load_data(halves).number_names == ("labels",)
    assert load_data(halves, label_names=["0.5", "1.5"]).label_names == ("0.5", "1.5")


@pytest.mark.parametrize(
    "cells", [cycle("Mon", "tues", "Wednesday"), cycle("Jan", "Sept.", "May"), N % 24, [f"{i % 24:02}" for i in N]]
)
def test_a_named_calendar_column_is_categories(cells):
    assert len(load_data(BASE.assign(date=cells), labels=["date"]).label_names) == len(set(cells))


@pytest.mark.parametrize(
    ("labels", "names", "flags", "numbers"),
    [
        (RATING, ["Rating"], (), {"Rating": RATING}),
        (1 + N % 5, ["stars"], (), {"stars": 1 + N % 5}),
        (np.c_[RATING, N % 2], ["rating", "odd"], ("odd",), {"rating": RATING}),
        (cycle("Mon", "Tue"), ["day"], ("day:Mon", "day:Tue"), {}),
        (np.c_[cycle("b", "a"), RATING, N % 2].astype(bytes), ["k", "r", "odd"], ("k:a", "k:b", "odd"), {"r": RATING}),
        (N % 3, ["a", "b", "c"], ("a", "b", "c"), {}),
    ],
)
def test_arrays_hold_numbers_and_categories(tmp_path, labels, names, flags, numbers):
    np.savez(tmp_path / "a.npz", **(arrays := {"x": X, "labels": labels, "label_names": names}))
    for data in load_data(arrays), load_data(tmp_path / "a.npz"):
        assert (data.label_names, data.number_names) == (flags, tuple(numbers))
        assert not numbers or np.array_equal(in_order(data).T, list(numbers.values()))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(slip(RATING, np.nan), "missing"), (slip(RATING, np.inf), "not a finite"), (slip(N % 2, 2), "not 0 or 1")],
)
def test_a_slip_in_an_array_is_named(labels, cause):
    with pytest.raises(ManifoldError, match=rf"labels, row 5 \(from 0\), column 'a': .*{cause}"):
        load_data({"x": X, "labels": labels, "label_names": ["a"]})


def test_all_files_of_arrays_get_the_same_categories(tmp_path):
    np.savez(tmp_path / "train.npz", x=X, labels=cycle("a", "c"), label_names=["kind"])
    np.savez(tmp_path / "test.npz", x=X, labels=cycle("b", "c"), label_names=["kind"])
    data = load_data(tmp_path)
    assert data.test.labels[:2].tolist() == [[0, 1, 0], [0, 0, 1]] and not data.train.labels[:, 1].any()
