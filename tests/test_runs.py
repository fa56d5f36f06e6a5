import csv
import json
import shutil

import jax
import numpy as np
import pytest

import manifold_jax as mj
from manifold_jax.store import claimed

OPTIONS = {"seeds": 2, "steps": 1200, "batch_size": 64}


@pytest.fixture
def copy(ladder_folder, tmp_path):
    return shutil.copytree(ladder_folder, tmp_path / "a run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_loaded_run_is_the_trained_one(data, tmp_path):
    trained = mj.train(data, {"a": "sphere"}, tmp_path, "gfal", **OPTIONS)
    loaded, x = mj.load(tmp_path), data.test.x
    assert loaded.settings == trained.settings and loaded.label_names == data.label_names
    logits = loaded.tail(loaded.hidden(x))
    np.testing.assert_array_equal(logits, trained.tail(trained.hidden(x)))
    assert logits.shape == (2, len(x), 4) and not np.allclose(logits[0], logits[1], atol=0.1)
    for name, split in mj.load_splits(tmp_path).splits.items():
        np.testing.assert_array_equal(split.x, data.splits[name].x)
        np.testing.assert_array_equal(split.labels, data.splits[name].labels)
        assert split.texts == data.splits[name].texts


def test_a_run_works_under_jit_and_grad(ladder_folder, data):
    run, x = mj.load(ladder_folder, "gfal"), data.test.x
    h, z = run.hidden(x), run.code(x, "a")
    assert h.min() >= 0 and run.channels("a") == [0, 1, 2]
    np.testing.assert_allclose(run.with_code(h, "a", z), h, atol=1e-6)
    gradient = jax.jit(jax.grad(lambda z, run: run.tail(run.with_code(h, "a", z))[..., 0].sum()))(z, run)
    assert np.mean(np.sum(gradient * z, axis=-1) < 0) > 0.9  # outward is toward the negatives


def test_metrics_file_holds_every_stage_and_seed(ladder_folder):
    with (ladder_folder / "metrics.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["stage", "seed", "feature", "metric", "value"]
    assert {(r["stage"], r["seed"]) for r in rows} == {(s.name, seed) for s in mj.recipes.LADDER for seed in "01"}
    base = {r["metric"] for r in rows if r["stage"] == "base"}
    assert base == {"mean_auc", "mean_accuracy", "target_auc", "linear_probe"}


def test_the_ladder_moves_the_label_onto_the_shape(ladder_folder):
    value = {(m.stage, m.metric): m.value for m in mj.load_metrics(ladder_folder) if m.seed == 0}
    assert value["class_ot", "geometry_probe"] > 0.99 and value["bottleneck", "radius_mae"] > 0.15
    assert value["gfal_plus", "interchange"] > 0.95 > value["bottleneck", "interchange"]
    assert value["gfal_plus", "linear_probe"] < 0.7 and value["class_ot", "linear_probe"] > 0.95


def test_other_settings_never_overwrite_a_run(copy, data):
    before = contents(copy)
    with pytest.raises(mj.ManifoldError, match="differs in what is planted"):
        mj.ladder(data, {"a": "helix"}, copy, **OPTIONS)
    with pytest.raises(mj.ManifoldError, match="other files"):
        mj.ladder(data, {"a": "sphere"}, copy / "data", **OPTIONS)
    assert contents(copy) == before


def test_a_folder_has_one_writer(copy, data):
    with claimed(copy, mj.load(copy).settings), pytest.raises(mj.ManifoldError, match="Another command"):
        mj.ladder(data, {"a": "sphere"}, copy, **OPTIONS)


def test_a_stopped_ladder_resumes_to_the_same_result(copy, ladder_folder, data):
    shutil.rmtree(copy / "stages" / "gfal_plus")
    with pytest.raises(mj.ManifoldError, match="same command"):
        mj.load(copy, "gfal_plus")
    mj.ladder(data, {"a": "sphere"}, copy, **OPTIONS)
    assert mj.load_metrics(copy) == mj.load_metrics(ladder_folder)


def test_a_newer_format_is_refused(copy):
    saved = json.loads((copy / "run.json").read_text())
    assert saved["versions"]["jax"] == jax.__version__
    (copy / "run.json").write_text(json.dumps(saved | {"format": saved["format"] + 1}))
    with pytest.raises(mj.ManifoldError, match="Upgrade"):
        mj.load(copy)


def test_numpy_integers_are_integers(copy, data, tmp_path):
    mj.ladder(data, {"a": "sphere"}, copy, **{name: np.int64(value) for name, value in OPTIONS.items()})
    mj.export_run(copy, tmp_path / "out", seed=np.int64(1))
    assert json.loads((tmp_path / "out" / "truth.json").read_text())["seed"] == 1


def test_wrong_names_list_the_right_ones(ladder_folder, tmp_path):
    with pytest.raises(mj.ManifoldError, match="base, bottleneck"):
        mj.load(ladder_folder, "best")
    with pytest.raises(mj.ManifoldError, match="one of: a"):
        mj.load(ladder_folder).channels("b")
    with pytest.raises(mj.ManifoldError, match="holds no run"):
        mj.load(tmp_path)
