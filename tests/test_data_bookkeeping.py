"""Which columns are labels, what a user is told about the others, and errors that count empty cells."""

import logging
import subprocess
import sys
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from manifold_jax import ManifoldError, load_data

N = np.arange(280)
BASE = pd.DataFrame({"text": [f"t{i}" for i in N], "happy": N % 2})
DAYS = pd.Series(pd.Timestamp("2024-03-01 09:30") + pd.to_timedelta(N % 28 * 25, "h"))
DATE_FORMATS = (
    *("%Y-%m-%d", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y %H:%M", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%d%b%Y", "%Y%m%d"),
    *("%Y-%m-%dT%H:%M:%SZ", "%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S PDT %Y", "%H:%M", "%I:%M %p", "%Y-W%W"),
)


def cycle(*cells):
    return [cells[i % len(cells)] for i in N]


def slip(cells, cell, rows=(5,)):
    return [cell if i in rows else cells[i] for i in N]


@pytest.fixture(params=["frame", "csv", "jsonl", "parquet"])
def saved(request, tmp_path):
    def save(frame):
        path = tmp_path / f"a.{request.param}"
        if request.param == "jsonl":
            frame.to_json(path, orient="records", lines=True, date_format="iso")
        elif request.param != "frame":
            getattr(frame, f"to_{request.param}")(path, index=False)
        return frame if request.param == "frame" else path

    return save


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        *(("seen", DAYS.dt.strftime(spelling), "dates") for spelling in DATE_FORMATS),
        ("seen", DAYS, "dates"),
        ("seen", DAYS.dt.tz_localize("UTC").where(N % 9 > 0) + pd.Timedelta(1, "ns"), "dates"),
        ("seen", DAYS - DAYS[0], "dates"),
        ("seen", 1_709_285_400 + N % 28 * 86_400, "dates"),
        ("date", cycle("1. März 2024", "2. März 2024"), "dates"),
        ("part", cycle("Train", "train", "dev", "test"), "splits or folds, which do not decide the split"),
        ("split", "train", "splits"),
        ("fold", N % 5, "splits"),
        ("cv_fold", N % 2, "splits"),
        ("source", "web", "one value"),
        ("source", slip(cycle("web"), None), "one value"),
        ("checked", 0, "one value"),
        ("blank", None, "no values"),
        ("key", [f"k{i}" for i in N], "over 256"),
        ("key", [f"k{i % 250}" for i in N], "values that seldom recur"),
        ("key", N // 3, "real numbers, used only if planted"),
        ("key", [str(uuid.UUID(int=int(i % 9))) for i in N], "ids"),
        ("user_id", N % 7, "ids"),
        ("userId", N % 2, "ids"),
        ("shop id", cycle("a", "b", "c"), "ids"),
        ("extra", [f"this one was read by reader number {i % 40}" for i in N], "free text"),
        ("extra", cycle("check", None, None, "odd", None), "mostly empty"),
        ("notes", cycle("looks fine", "ask again"), "notes"),
        ("score", N / 280, "real numbers"),
        ("score", N % 9 / 2, "real numbers"),
        ("score", np.where(N % 4, 0, N / 280), "real numbers"),
        ("tags", cycle(["a"], ["a", "b"], []), "lists"),
        ("meta", cycle({"a": 1}, {"a": 2}), "lists"),
    ],
)
def test_bookkeeping_is_left_out_and_named(saved, caplog, name, cells, reason):
    data = load_data(saved(BASE.assign(**{name: cells})))
    assert data.label_names == ("happy",)
    assert data.test.texts == load_data(BASE).test.texts
    [warning] = [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]
    assert f"using 1 label: happy. Left out: {name.lower()!r} ({reason}" in warning and "--labels" in warning


@pytest.mark.parametrize(
    ("name", "cells", "count"),
    [
        ("date", DAYS.dt.day_name(), 7),
        ("month", cycle("Jan", "March", "May"), 3),
        ("time", cycle("morning", "night"), 2),
        ("year", 2020 + N % 4, 4),
        ("stars", 1 + N % 5, 5),
        ("stars", cycle("1/5", "3/5", "5/5"), 3),
        ("age", cycle("18-24", "25-34"), 2),
        ("vehicle", cycle("train", "bus", "car"), 3),
        ("stage", cycle("dev", "test"), 2),
        ("fold", cycle("alpha", "beta"), 2),
        ("note", cycle("A", "B", "C"), 3),
        ("intent_id", N % 4, 4),
        ("has_id", N % 3 == 0, 1),
        ("paid", N % 3 == 0, 1),
        ("rare", N == 9, 1),
    ],
)
def test_labels_that_resemble_bookkeeping_stay(saved, caplog, name, cells, count):
    assert len(load_data(saved(BASE.assign(**{name: cells}))).label_names) == 1 + count
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (slip(N % 2, 2), "not 0 or 1"),
        (slip(N % 2, 0.5), "not 0 or 1"),
        (slip(cycle("yes", "no"), "yse"), "'yse' is not 0 or 1"),
        (slip(cycle("no"), "yse"), "'yse' is not 0 or 1"),
        (cycle(-1, 1), "not 0 or 1"),
        (slip(N % 2, None, range(200)), "200 cells are empty"),
        (cycle(1, None, None, None), "210 cells are empty"),
        (cycle("x", None, None, None), "210 cells are empty"),
        (slip(cycle("glad", "sad"), None, (5, 9)), "2 cells are empty"),
    ],
)
def test_a_label_with_a_slip_is_an_error(saved, cells, message):
    source = saved(BASE.assign(mood=cells))
    with pytest.raises(ManifoldError, match=f"column 'mood'.*{message}"):
        load_data(source)
    assert load_data(source, labels=["happy"]).label_names == ("happy",)


@pytest.mark.parametrize("option", ["labels", "targets"])
def test_a_named_column_is_used_or_its_error_gives_the_cause(option):
    frame = BASE.assign(date=DAYS.dt.date, zero=0, id=N, score=N / 7, answer=slip(cycle("yes", "no"), "maybe"))
    usable = frame.drop(columns="answer")
    assert load_data(usable).label_names == ("happy",)
    for name, label in ("Date", "date:2024-03-02"), ("date:2024-03-02",) * 2, ("zero",) * 2:
        assert label in load_data(usable, **{option: [name]}).label_names
    for name, cause in [
        ("id:3", "'id' cannot be a label, because it holds ids"),
        ("score:1", "holds real numbers"),
        ("answer:maybe", "'maybe' is not 0 or 1"),
    ]:
        with pytest.raises(ManifoldError, match=cause):
            load_data(frame, **{option: [name]})
    with pytest.raises(ManifoldError, match="it is the column of groups"):
        load_data(usable, group_by="id", **{option: ["id"]})
    with pytest.raises(ManifoldError, match="not read unless the column 'labels' is deleted"):
        load_data(usable.assign(labels=N % 3), **{option: ["happy"]})


def test_a_target_must_be_among_the_chosen_labels():
    frame = BASE.assign(odd=N % 3 == 0)
    with pytest.raises(ManifoldError, match=r"'odd'.*not among the chosen labels"):
        load_data(frame, labels=["happy"], targets=["odd"])
    assert load_data(frame, labels=["happy", "odd"], targets=["odd"]).label_names == ("happy", "odd")


def test_when_nothing_is_left_the_error_says_why():
    frame = BASE.assign(happy="yes", date=DAYS)
    with pytest.raises(ManifoldError, match=r"'happy' \(one value throughout\); 'date' \(dates.*--labels happy"):
        load_data(frame)
    assert len(load_data(frame, labels=["date"]).label_names) == 28


def test_all_splits_get_one_decision(tmp_path):
    BASE.assign(split="train", rare=0, id=N).to_csv(tmp_path / "train.csv")
    for rare, names in (N == 3, ("happy", "rare")), (0, ("happy",)):
        BASE.assign(split="test", rare=rare).to_csv(tmp_path / "test.csv")
        assert load_data(tmp_path).label_names == names
    BASE.assign(happy=None).to_csv(tmp_path / "test.csv")
    with pytest.raises(ManifoldError, match=r"test\.csv, row 2, column 'happy'.*280 cells"):
        load_data(tmp_path)


def test_the_message_stays_short_and_warns_only_without_a_choice(caplog):
    caplog.set_level(logging.INFO, "manifold_jax")
    columns = {f"l{i}": N % 2 for i in range(1000)} | {f"c{i}": 0 for i in range(100)}
    frame = pd.DataFrame({"text": BASE.text} | columns)
    load_data(frame)
    load_data(frame, labels=["l7"])
    every, chosen = (record for record in caplog.records if record.name.endswith("usage"))
    assert (every.levelname, chosen.levelname) == ("WARNING", "INFO")
    assert "1,000 labels: l0, l1" in every.message and "and 94 more (one value" in every.message
    assert "1 label: l7." in chosen.message and len(every.message) < 300 > len(chosen.message)


def test_one_error_counts_the_empty_cells_of_all_files_and_columns(tmp_path):
    full = BASE.assign(tone=cycle("glad", "sad"), notes=None)
    full.assign(happy=slip(N % 2, None, range(3, 10)), text=slip(BASE.text, " ")).to_csv(tmp_path / "train.csv")
    full.assign(tone=slip(full.tone, "n/a", (0, 1))).to_csv(tmp_path / "test.csv")
    with pytest.raises(ManifoldError) as caught:
        load_data(tmp_path)
    assert (
        "10 cells are empty: 1 in 'text' of train.csv (row 7), 7 in 'happy' of train.csv (rows 5, 6, 7, 8, 9 and "
        "2 more), 2 in 'tone' of test.csv (rows 2, 3)."
    ) in str(caught.value)
    with pytest.raises(ManifoldError, match="3 cells are empty"):
        load_data(tmp_path, labels=["tone"])


def typed_times():
    ticks = (1_700_000_000_123_456_789 + N % 7 * 10**15).tolist()
    stamps = pa.array([None, *ticks[1:]], pa.timestamp("ns"))
    return {
        "plain": stamps,
        "zoned": pa.array(ticks, pa.timestamp("ns", "Europe/Paris")),
        "far": pa.array(ticks, pa.timestamp("ms")),
        "coded": stamps.dictionary_encode(),
        "span": pa.array(ticks, pa.duration("ns")),
        "clock": pa.array(N % 7, pa.time64("ns")),
        "record": pa.StructArray.from_arrays([stamps], ["at"]),
    }


def test_an_arrow_table_reads_like_a_data_frame():
    table = pa.table(BASE.to_dict("list") | typed_times())
    for source in table, table.to_batches()[0]:
        data = load_data(source)
        assert data.label_names == ("happy",) and data.test.texts == load_data(BASE).test.texts
    assert load_data(table, labels=["zoned"]).label_names[0] == "zoned:2023-11-14 22:13:20.123456789"


def test_parquet_times_need_no_pandas(tmp_path):
    pq.write_table(pa.table(BASE.to_dict("list") | typed_times()), tmp_path / "a.parquet")
    (tmp_path / "pandas.py").write_text("raise ImportError")
    script = "from manifold_jax.data import load_data; print(load_data('a.parquet').label_names)"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "('happy',)\n" and "'clock' (dates or times)" in done.stderr
