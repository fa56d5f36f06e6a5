"""Several features in one model, one of them on a user's curve."""

import numpy as np
import pytest

import manifold_jax as mj
from manifold_jax.cli import main


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory):
    folder, arc = tmp_path_factory.mktemp("features"), mj.tube(lambda t: (2 * t, t * t, 0), inner=0.15, outer=0.8)
    mj.train(data, {"A": "sphere", "c": arc}, folder, width=40, steps=1500)
    return folder


def test_each_feature_has_its_own_channels_and_moves_no_other(folder):
    run, audit = mj.load(folder), mj.load_audit(folder)
    assert (run.channels("a"), run.channels("c"), run.settings.width) == ([0, 1, 2], [3, 4, 5], 40)
    assert audit["verdict"] == "pass"
    matrix = [[result["flips"][name] for name in "ac"] for result in audit["results"]]
    np.testing.assert_allclose(matrix, np.eye(2), atol=0.03)


def test_a_custom_shape_loads_without_the_code_that_made_it(folder, data):
    run = mj.load(folder)
    assert "lambda" not in (folder / "run.json").read_text()
    radius = run.geometry("c").radius(run.code(data.test.x, "c"))[0]
    assert np.abs(radius - np.where(data.test.labels[:, 2], 0.15, 0.8)).mean() < 0.1


def test_a_run_on_ready_vectors_cannot_predict_from_text(folder, capsys):
    assert main(["predict", str(folder), "Hello"]) == 2
    assert "ready vectors" in capsys.readouterr().err
