"""One network with a ring, a helix and a sphere, through the whole product; and the controls that must fail."""

import json
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest

import manifold_jax as mj
from experiments.browser import CHROMIUM, browsing
from manifold_jax import interventions
from manifold_jax.codes.calendar import WEEKDAYS
from manifold_jax.data import Dataset, Split
from manifold_jax.measure import HeldOut, audit_models
from manifold_jax.measure.hiding import hiding
from manifold_jax.measure.rules import judge
from manifold_jax.report.tables import prediction_table
from tests.test_challenge import check_both_ends


def rows(rng, count):
    """A weekday, two flags and a noisy rating, each in directions of its own."""
    day, flags, level = rng.integers(7, size=count), rng.integers(2, size=(count, 2)), rng.uniform(1, 5, count)
    x = rng.normal(size=(count, 40))
    x[:, :10] += np.column_stack([9 * np.eye(7)[day], 8 * flags, 4 * level])
    labels = np.column_stack([np.eye(7)[day][:, np.argsort(WEEKDAYS)], flags]).astype(np.uint8)
    return Split(labels, None, x.astype(np.float32), 100 * (level + 0.6 * rng.normal(size=count))[:, None])


@pytest.fixture(scope="module")
def raw():
    rng, names = np.random.default_rng(0), (*(f"day:{day[:3]}" for day in sorted(WEEKDAYS)), "a", "b")
    return Dataset("made", names, *(rows(rng, count) for count in (4000, 400, 1000)), number_names=("rating",))


@pytest.fixture(scope="module")
def folder(raw, tmp_path_factory):
    folder = tmp_path_factory.mktemp("along")
    mj.train(raw, {"day": "ring", "rating": "helix", "a": "sphere"}, folder, steps=1500)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return mj.load(folder).model()


@pytest.mark.parametrize(("label", "dim"), [("day", 2), ("rating", 3)])
def test_every_kind_of_label_makes_a_challenge(folder, tmp_path, label, dim):
    mj.challenge.make(folder, tmp_path, feature=label, secret=0)
    check_both_ends(tmp_path)
    public = mj.challenge.load_public(tmp_path)
    assert public.dim == dim and [head.label for head in public.heads] == ["day", "a", "b", "rating"]
    assert mj.challenge.score(tmp_path, mj.challenge.BASELINES["difference of means"](public))["f1"] > 0.5
    unrolled = mj.challenge.score(tmp_path, {"coordinates": np.load(tmp_path / "answer" / "truth.npz")["position"]})
    assert unrolled["coordinate_r2"] > 0.9 and (unrolled["along_correlation"] > 0.999) == (label == "rating")


@pytest.fixture(scope="module")
def failures(folder, model):
    """The checks of one feature that an altered model fails."""
    held_out = HeldOut(model.settings, mj.load_splits(folder))

    def failed(feature, **layers):
        run = mj.Run.of(model.replace(params=model.params | layers))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("manifold_jax.measure.sample.PROBES", {"linear": None})
            (result,) = (one for one in audit_models(run, held_out)["results"] if one["feature"] == feature)
        return {check["name"] for check in result["checks"] if check["verdict"] == "fail"}

    return failed


def test_the_kinds_mix_and_pass(folder, model):
    audit = mj.load_audit(folder)
    assert audit["verdict"] == "pass", [result["summary"] for result in audit["results"]]
    assert [model.channels(name) for name in model.features] == [[0, 1], [2, 3, 4], [5, 6, 7]]
    assert model.label_names == (*(f"day:{day}" for day in WEEKDAYS), "a", "b", "rating")
    flips = [[result["flips"][name] for name in model.features] for result in audit["results"]]
    np.testing.assert_allclose(flips, np.eye(3), atol=0.15)


def test_doubtful_rows_lie_on_the_helix_where_a_regression_to_it_does_not(model, raw):
    site, rating = model.site("rating"), raw.test.numbers[:, 0]
    position, distance = site.geometry.locate(model.code(raw.test.x, "rating"))
    predicted = model.tail(model.hidden(raw.test.x))[:, site.column]
    assert np.median(distance) < 0.05 and np.corrcoef(position, predicted)[0, 1] > 0.99
    assert np.abs(predicted - rating).mean() < 60  # in the label's own units
    near = np.argsort(np.abs(raw.test.x[:, 9, None] - raw.train.x[:, 9]), axis=1)[:, :100]
    regressed = site.encoding.point(jnp.array(raw.train.numbers[:, 0]))[near].mean(axis=1)
    assert np.median(site.geometry.locate(regressed)[1]) > 0.2


def test_a_walk_along_the_shape_is_steady_and_a_straight_one_is_not(model, raw):
    h, (day, rating, _) = model.hidden(raw.test.x), model.sites

    def walk(site, *target, **options):
        return np.asarray(site.predicted(model.tail(interventions.path(site, h, *target, steps=43, **options))))

    assert list(dict.fromkeys(walk(day, "Thu", start="Friday"))) == [4, 5, 6, 0, 1, 2, 3]
    assert list(dict.fromkeys(walk(day, "Thursday", start="Monday"))) == [0, 1, 2, 3]
    steady = np.linspace(rating.kind.low, rating.kind.high, 43)
    along, straight = (np.abs(walk(rating, straight=one) - steady).max() / np.ptp(steady) for one in (False, True))
    assert along < 0.03 and straight > 0.06
    halfway = model.expected(model.tail(interventions.steer(day, h, 1.5)))[:, day.columns]
    np.testing.assert_allclose(halfway.mean(axis=0), [0, 0.5, 0.5, 0, 0, 0, 0], atol=0.1)
    np.testing.assert_allclose(rating.predicted(model.tail(interventions.steer(rating, h, 250))), 250, atol=10)
    with pytest.raises(mj.ManifoldError, match="no class 'Someday'"):
        interventions.steer(day, h, "Someday")


def test_a_ring_in_a_shuffled_order_fails(model, failures):
    """Its first layer trades two days' directions and its last trades them back, so that it predicts as well."""
    first, last = model.params["dense1"], model.params["dense6"]
    inputs, outputs = np.r_[0, 2, 1, 3:40], np.r_[0, 2, 1, 3:10]
    traded = {"kernel": last["kernel"][:, outputs], "bias": last["bias"][outputs]}
    failed = failures("day", dense1=first | {"kernel": first["kernel"][inputs]}, dense6=traded)
    assert "order" in failed and not failed & {"learnt", "target_accuracy", "interchange"}


@pytest.mark.parametrize("feature", ["day", "rating"])
def test_a_model_that_reads_a_copy_and_ignores_the_code_fails(model, failures, feature):
    own, below, above = np.array(model.channels(feature)), model.params["dense4"], model.params["dense5"]
    spare = np.arange(-len(own), 0)
    rest = above["bias"] + 2.5 * above["kernel"][spare].sum(axis=0)
    reader = {"kernel": above["kernel"].at[spare].set(above["kernel"][own]).at[own].set(0), "bias": rest}
    failed = failures(
        feature, dense4={name: a.at[..., spare].set(a[..., own]) for name, a in below.items()}, dense5=reader
    )
    assert failed >= {"interchange", "steering", "order", "complement_probe"} and "learnt" not in failed


def test_one_class_written_outside_the_code_fails_though_the_mean_hides_it(folder, model):

    sample = HeldOut(model.settings, mj.load_splits(folder)).sample(model.site("day"))
    rng = np.random.default_rng(0)
    leaky = [np.column_stack([rng.normal(size=(len(y), 3)), y == 3]) for y in (sample.train_y, sample.y)]
    nulls = sample.prober.nulls({"complement": leaky})
    for rest, verdict in (leaky, "fail"), ([one[:, :3] for one in leaky], "pass"):
        found = hiding(sample, rest[1], sample.prober.leaks({"complement": rest}), nulls)
        assert judge("worst_probe", found["worst_probe"], 99)["verdict"] == verdict


def test_the_export_holds_each_kinds_truth(folder, model, raw, tmp_path):
    mj.export_run(folder, tmp_path)
    day, rating, _ = json.loads((tmp_path / "truth.json").read_text())["features"]
    truth, found = np.load(tmp_path / "truth.npz"), np.load(tmp_path / "activations.npz")
    assert (day["outputs"], day["classes"], rating["outputs"]) == (list(range(7)), list(WEEKDAYS), [9])
    code = (found["x"] - truth["origin_0"]) @ truth["basis_0"] / day["gain"]
    assert np.median(np.linalg.norm(code - truth["anchors_0"][found["labels"][:, :7].argmax(axis=1)], axis=1)) < 0.1
    nearest = np.linalg.norm(truth["code_1"][:, None] - truth["anchors_1"], axis=2).argmin(axis=1)
    assert (
        truth["anchors_1"].shape == (256, 3) and np.median(abs(truth["values_1"][nearest] - found["logits"][:, 9])) < 5
    )


def test_predictions_are_a_softmax_a_value_and_probabilities(model, raw):
    expected = np.asarray(model.expected(model.tail(model.hidden(raw.test.x[:1]))))
    assert expected[0, :7].sum() == pytest.approx(1, abs=1e-5) and expected[0, 7:9].max() <= 1 < 50 < expected[0, 9]
    table = prediction_table(model.settings, ["a text"], expected[None])
    assert ["day, as a class", WEEKDAYS[raw.test.x[0, :7].argmax()]] in table.rows


def test_a_run_is_measured_on_data_as_it_was_loaded(folder, model, raw):
    fresh, saved = (HeldOut(model.settings, data).rows.labels for data in (raw, mj.load_splits(folder)))
    assert (fresh == saved).all()
    with pytest.raises(mj.ManifoldError, match="no column 'rating'"):
        HeldOut(model.settings, replace(raw, number_names=("other",)))


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_report_shows_the_classes_and_a_colour_scale(folder):
    with browsing(folder / "report.html") as (page, faults):
        traces = (
            "document.getElementById('codes')._fullData.map((one) => [one.name, one.x.length, one.marker?.showscale])"
        )
        assert [name for name, count, _ in page.evaluate(traces) if count > 100][:7] == list(WEEKDAYS)
        page.select_option("#feature", "rating")
        assert page.evaluate(traces)[0] == ["rating", 1000, True]
        assert "In a straight line, from Monday to Thursday" in page.inner_text("body") and not faults
