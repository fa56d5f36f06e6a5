"""What a planted column is taken for, what is refused, and the maths of shapes that labels lie along."""

import json
import logging

import jax
import numpy as np
import pandas as pd
import pytest

import manifold_jax as mj
from manifold_jax import workflow
from manifold_jax.codes import Angle, Binary, Classes, Real
from manifold_jax.codes.calendar import MONTHS, WEEKDAYS
from manifold_jax.data import Dataset, Split
from manifold_jax.geometry import TRACKS, Simplex
from manifold_jax.store.manifest import FORMAT, from_json, to_json
from manifold_jax.workflow.labels import check_classes
from manifold_jax.workflow.sites import planted

ROWS = 4200
NOISE = np.random.default_rng(0).normal(size=ROWS)


def frame(values):
    return pd.DataFrame({"text": [f"row {i}" for i in range(ROWS)], "y": np.resize(values, ROWS), "flag": NOISE > 0})


def decided(values, shape, order=None, period=None, targets=None):
    data = values if isinstance(values, Dataset) else mj.load_data(frame(values), targets=targets)
    (site,), data = planted(data, {"Y": shape}, {"y": order} if order else {}, {"y": period} if period else {})
    check_classes(data, site)
    return site, data


@pytest.mark.parametrize(
    ("values", "shape", "order", "kind", "classes", "dim"),
    [
        (["Sun", "MON", "Tues.", "weds", "Thurs", "Fridays", "Sat", "Monday"], "ring", None, Classes, WEEKDAYS, 2),
        ([name[:3] for name in sorted(MONTHS)] + ["Sept"], "trefoil", None, Classes, MONTHS, 3),
        (sorted(WEEKDAYS), "simplex", None, Classes, WEEKDAYS, 6),
        (sorted(WEEKDAYS), "arc", None, Real, WEEKDAYS, 2),
        (range(24), "ring:harmonics=2", None, Classes, tuple(map(str, range(24))), 4),
        (["10am", "12pm", "1pm", "12am", "9am"], "ring", None, Classes, ("12am", "9am", "10am", "12pm", "1pm"), 2),
        (["b", "c", "a"], "ring", None, Classes, ("a", "b", "c"), 2),
        (["S", "M", "L"], "spiral", ["s", "m", "l"], Real, ("S", "M", "L"), 2),
        ([1, 2, 3, 4, 5], "helix", None, Real, (), 3),
        (NOISE, mj.Helix(), None, Real, (), 3),
        ([0, 1], "line", None, Binary, ("0", "1"), 1),
    ],
)
def test_a_kind_follows_from_the_values_and_the_shape(values, shape, order, kind, classes, dim, caplog):
    with caplog.at_level(logging.INFO, "manifold_jax"):
        site, data = decided(list(values), shape, order, targets=["y"])
    assert (type(site.kind), site.kind.classes, site.dim) == (kind, classes, dim)
    assert f"y: {site.kind}" in caplog.text and ("no other is known" in caplog.text) == (classes == ("a", "b", "c"))
    assert "flag" in data.label_names and list(data.label_names[site.columns]) == site.kind.column_names("y")
    if classes and kind is not Binary:  # each row keeps its own class
        words = frame(list(values)).set_index("text").y[list(data.test.texts)].astype(str).to_numpy()
        assert (site.kind.number(words) == site.values(data.test.labels)).all()


@pytest.mark.parametrize(
    ("values", "shape", "options", "message"),
    [
        (["low", "mid", "high"], "line", {}, "no order that can be known.*--order y="),
        (["low", "mid", "high"], "line", {"order": ["low", "high"]}, "holds 'mid'.*add it to the label's order"),
        (["low", "high"], "line", {"order": ["low", "mid", "high"]}, "'mid', which occurs in no split"),
        (["a", "b", "c"], "ring", {"order": ["a", "b", "A"]}, "each class once"),
        (["a", "b", "c"], "sphere", {}, "holds a yes or no.*y:a"),
        ([*WEEKDAYS, "Wendsday"], "ring", {}, "calendar order, but for 'Wendsday'"),
        (["a", "b"], "ring", {}, "too few for a ring"),
        (["a", "b", "c"], "ring", {"period": 7}, "a period is for numbers"),
        (["a", "b", "c"] * 300 + ["rare"], "simplex", {}, "rows of the class 'rare'"),
        ([f"c{i}" for i in range(70)], "ring", {}, "70 classes.*at most 62"),
        ([0, 1], "ring", {}, "Choose line"),
        (NOISE, "ring", {}, "--period y=360"),
        (NOISE, "simplex", {}, "real numbers"),
        (NOISE, "ring", {"period": -1}, "positive number"),
        (NOISE, "ring", {"period": 360}, "almost none of a period"),
        (1e6 + NOISE, "line", {}, "varies too little"),
        ([2.5], "helix", {}, "one value"),
        (np.r_[NOISE[:-1], np.inf], "helix", {}, "not a finite number"),
    ],
)
def test_what_cannot_be_planted_is_refused_with_its_cause(values, shape, options, message):
    with pytest.raises(mj.ManifoldError, match=message):
        decided(values, shape, **options)


def test_a_class_seen_only_in_test_is_named():
    def rows(count):
        return Split(np.eye(4, dtype=np.uint8)[np.arange(100) % count])

    names = "y:a", "y:b", "y:c", "y:new"
    decided(Dataset("made", names, rows(4), rows(4), rows(4)), "simplex")
    with pytest.raises(mj.ManifoldError, match="'new', which occurs only in test"):
        decided(Dataset("made", names, rows(3), rows(3), rows(4)), "simplex")


def test_an_outlier_does_not_take_the_whole_curve():
    assert decided(np.where(np.arange(ROWS) < 8, 1e5, NOISE), "line")[0].kind.high < 5


def test_an_angle_comes_round(rng):
    site, data = decided(rng.uniform(-180, 180, ROWS), "ring", period=360)
    assert isinstance(site.kind, Angle) and data.label_names == ("flag", "y:cos", "y:sin")
    np.testing.assert_allclose(site.encoding.point(np.array([90.0, 450, -180])), [[0, 1], [0, 1], [-1, 0]], atol=1e-3)
    np.testing.assert_allclose(site.encoding.decode(np.array([0.0, -1])), -90, atol=0.1)
    assert site.kind.differ(np.array([179.0, 0]), np.array([-179.0, 90])).tolist() == [False, True]


def test_a_ring_goes_anticlockwise_and_numbered_classes_are_their_numbers():
    site, turn = decided(range(1, 13), "ring")[0], 2 * np.pi * np.arange(12) / 12
    anchors, values = site.encoding.anchors()
    np.testing.assert_allclose(anchors, np.column_stack([np.cos(turn), np.sin(turn)]), atol=5e-4)
    steered = site.code(mj.interventions.steer(site, np.zeros((4, 8)), [1, 4, 13, 12.5]))
    np.testing.assert_allclose(steered, [[1, 0], [0, 1], [1, 0], [np.cos(np.pi / 12), -np.sin(np.pi / 12)]], atol=1e-3)
    assert values.tolist() == list(range(1, 13))


@pytest.mark.parametrize("order", [[*range(6, 24), *range(6)], list(range(23, -1, -1))])
def test_a_value_between_numbered_classes_lies_between_them_in_any_order(order):
    encoding, values = decided(range(24), "ring", order)[0].encoding, np.array([5.5, 23.25, 0.5, 12])
    np.testing.assert_allclose(encoding.decode(encoding.point(values)), values, atol=0.01)
    assert np.linalg.norm(encoding.point(values) - encoding.point(values // 1), axis=1).max() < encoding.gap


def test_a_planted_column_may_have_a_rare_third_class_but_not_a_slip():
    column = np.where(np.arange(ROWS) % 20, np.where(NOISE > 0, "yes", "no"), "maybe")
    site, _ = decided(mj.load_data(frame(column), targets=["y"]), "line", ["no", "maybe", "yes"])
    assert site.kind.classes == ("no", "maybe", "yes")
    with pytest.raises(mj.ManifoldError, match="'maybe' is not 0 or 1"):
        mj.load_data(frame(np.where(np.arange(ROWS) < 3, column, np.where(NOISE > 0, "yes", "no"))), targets=["y"])


def test_a_simplex_refuses_a_class_that_it_lacks():
    site, h = decided(list("abc"), "simplex")[0], np.zeros((2, 8))
    steered = jax.jit(mj.interventions.steer)(site, h, [2, 0])
    np.testing.assert_allclose(site.code(steered), site.geometry.points[[2, 0]], atol=1e-5)
    with pytest.raises(mj.ManifoldError, match="from 0 to 2"):
        mj.interventions.steer(site, h, 3)


def test_doubt_between_far_classes_does_not_name_a_third():
    kind = Classes(WEEKDAYS)
    logits = np.log(np.array([[0.55, 0, 0.45, 0, 0, 0, 0], [0.6, 0, 0, 0, 0, 0, 0.4]], np.float32) + 1e-9)
    np.testing.assert_allclose(7 * kind.believed(jax.numpy.array(logits)) % 7, [0, 6.6], atol=1e-3)


@pytest.mark.parametrize("name", [name for name in TRACKS if name != "simplex"])
def test_a_track_has_unit_size_and_finds_the_nearest_point(name, rng):
    shape = mj.parse_geometry(name, along=True)
    dense, z = np.asarray(shape.point(np.linspace(0, 1, 4000))), rng.normal(size=(200, shape.dim))
    np.testing.assert_allclose(
        [np.mean(np.sum(dense**2, axis=1)), *dense.mean(axis=0)], np.eye(1 + shape.dim)[0], atol=0.01
    )
    position, distance = jax.jit(shape.locate)(np.vstack([dense[5:-5:40], z]))
    np.testing.assert_allclose(position[:100], np.linspace(0, 1, 4000)[5:-5:40], atol=1e-4)
    np.testing.assert_allclose(distance[100:], np.linalg.norm(z[:, None] - dense, axis=2).min(axis=1), atol=2e-3)


def test_a_simplex_has_equal_edges_and_finds_the_nearest_point():
    shape = Simplex(corners=5)
    assert np.ptp([np.linalg.norm(shape.points[i] - shape.points[j]) for i in range(5) for j in range(i)]) < 1e-6
    position, distance = shape.locate(np.array([2 * shape.points[1], shape.points[:2].mean(axis=0)]))
    np.testing.assert_allclose(position, [[0, 1, 0, 0, 0], [0.5, 0.5, 0, 0, 0]], atol=1e-5)
    np.testing.assert_allclose(distance, [1, 0], atol=1e-5)


def test_a_users_curve_keeps_the_dimensions_that_it_needs_and_may_not_cross_itself(tmp_path):
    turn = np.linspace(0, 2 * np.pi, 200)
    np.savetxt(tmp_path / "two.csv", np.column_stack([np.cos(turn), np.sin(turn), np.cos(3 * turn), np.sin(3 * turn)]))
    assert (
        mj.parse_geometry(tmp_path / "two.csv", along=True).dim == 4 and mj.parse_geometry("torus", along=True).dim == 2
    )
    (tmp_path / "slip.csv").write_text("x,y\nnan,0\n1,1\n2,0\n3,1")
    with pytest.raises(mj.ManifoldError, match="row 2"):
        mj.parse_geometry(tmp_path / "slip.csv", along=True)
    eight = np.column_stack([np.sin(turn), np.sin(2 * turn), np.cos(turn)])
    assert mj.track(eight).closed
    with pytest.raises(mj.ManifoldError, match="two values would share a code"):
        mj.track(eight[:, :2])


def test_every_kind_survives_saving_and_the_articles_stages_refuse_it(rng):
    columns = np.column_stack([rng.integers(2, size=ROWS), rng.integers(40, size=ROWS), NOISE, rng.random(ROWS)])
    data = mj.load_data({"x": rng.normal(size=(ROWS, 8)), "labels": columns, "label_names": list("abcd")})
    plant, options = (
        dict(zip("abcd", ["line", "simplex", "spiral", "ring"], strict=True)),
        workflow.Options(period={"d": 1}),
    )
    settings, _ = workflow.plan(data, plant, [mj.recipes.STAGES["base"]], options)
    assert from_json(json.loads(json.dumps(to_json(settings))), FORMAT) == settings
    with pytest.raises(mj.ManifoldError, match="article's stages"):
        workflow.plan(data, plant, mj.recipes.LADDER, options)
