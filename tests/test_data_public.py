"""Public data sets. MANIFOLD_JAX_TEST_DATA is the folder that holds them."""

import csv
import hashlib
import json
import os
from pathlib import Path

import pytest

from manifold_jax.data import bluedot, load_data

ROOT = Path(os.environ.get("MANIFOLD_JAX_TEST_DATA", ""))
pytestmark = pytest.mark.skipif(not ROOT.parts, reason="MANIFOLD_JAX_TEST_DATA is not set")


def shapes(data):
    return [split.labels.shape for split in data.splits.values()]


def test_bluedot():
    data = load_data(ROOT / "bluedot")
    assert data.source == "bluedot"
    assert shapes(data) == [(6000, 8), (1000, 8), (1500, 8)]
    for path, sha256 in bluedot.FILES.items():
        assert hashlib.sha256((ROOT / "bluedot" / Path(path).name).read_bytes()).hexdigest() == sha256


@pytest.mark.parametrize("change", [None, "text", "label"])
def test_bluedot_is_known_by_its_content(tmp_path, change):
    names = json.loads((ROOT / "bluedot/feature_names.json").read_bytes())
    for split in ("train", "test"):
        rows = [json.loads(line) for line in (ROOT / f"bluedot/{split}.jsonl").read_bytes().splitlines()]
        rows[-1]["text"] += "!" * (change == "text")
        rows[-1]["labels"][0] ^= change == "label"
        with (tmp_path / f"{split}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["text", *names], *([row["text"], *row["labels"]] for row in rows)])
    assert load_data(tmp_path, labels=["country"]).source == (tmp_path.name if change else "bluedot")


def test_snips():
    data = load_data(ROOT / "snips")
    assert shapes(data) == [(11816, 8), (1968, 8), (700, 8)]
    assert (data.source, data.label_names[3], data.label_names[7]) == ("snips", "intent:PlayMusic", "country")
    assert data.test.labels[:, :7].sum(0).tolist() == [100] * 7
    assert not set(data.train.texts) & set(data.validation.texts)


def test_goemotions():
    data = load_data(ROOT / "goemotions")
    assert shapes(data) == [(43410, 28), (5426, 28), (5427, 28)]
    lines = (ROOT / "goemotions/test.tsv").read_bytes().splitlines()[1:]
    ids = [sorted(map(int, line.split(b"\t")[-2].split(b","))) for line in lines]
    assert [row.nonzero()[0].tolist() for row in data.test.labels] == ids


def test_ratings():
    data = load_data(ROOT / "ratings")
    assert (data.label_names, data.number_names) == ((), ("rating",))
    assert data.test.numbers[:2, 0].tolist() == [1.467, 1.444]
