import json

import jax
import jax.export
import numpy as np
import pytest

import manifold_jax as mj
from manifold_jax.cli import main


@pytest.fixture(scope="module")
def exported(ladder_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("export")
    assert main(["export", str(ladder_folder), "--seed", "1", "--out", str(out)]) == 0
    return out


def test_pytorch_reproduces_the_logits(exported, ladder_folder, data):
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file

    tail = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 4))
    tail.load_state_dict(load_file(exported / "tail.safetensors"))
    rows, run = np.load(exported / "activations.npz"), mj.load(ladder_folder)
    theirs = tail(torch.from_numpy(rows["x"][rows["split"] == "test"])).detach().numpy()
    errors = np.abs(run.tail(run.hidden(data.test.x)) - theirs).max(axis=(1, 2)) / np.abs(theirs).max()
    assert errors[1] < 1e-5 < 0.01 < errors[0]


def test_pytorch_runs_the_whole_model_and_finds_the_code_where_the_truth_says(exported, ladder_folder, data):
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file

    state, truth = load_file(exported / "model.safetensors"), np.load(exported / "truth.npz")
    linears = [torch.nn.Linear(*state[f"{i}.weight"].shape[::-1]) for i in range(0, len(state), 2)]
    model = torch.nn.Sequential(*(part for linear in linears for part in (linear, torch.nn.ReLU())))[:-1]
    model.load_state_dict(state)
    run, x = mj.load(ladder_folder), torch.from_numpy(data.test.x)
    errors = np.abs(run.tail(run.hidden(data.test.x)) - model(x).detach().numpy()).max(axis=(1, 2))
    assert errors[1] < 1e-3 < 0.1 < errors[0]
    (feature,) = json.loads((exported / "truth.json").read_text())["features"]
    h = model[: int(feature["module"]) + 1](x).detach().numpy()
    code = (h - truth["origin_0"]) @ truth["basis_0"] / feature["gain"]
    np.testing.assert_allclose(code, run.code(data.test.x, "a")[1], atol=1e-4)
    radii = np.linalg.norm(truth["anchors_0"], axis=1) * feature["scale"]
    np.testing.assert_allclose(radii, np.where(truth["values_0"], 0.3, 0.85), atol=0.011)


def test_a_model_with_a_chart_has_no_sequential_form(ladder_folder, tmp_path):
    mj.export_run(ladder_folder, tmp_path, stage="gfal_plus")
    assert (tmp_path / "tail.safetensors").exists() and not (tmp_path / "model.safetensors").exists()


def test_the_ground_truth_rebuilds_the_channels(exported, data):
    rows, truth = np.load(exported / "activations.npz"), np.load(exported / "truth.npz")
    (feature,) = json.loads((exported / "truth.json").read_text())["features"]
    azimuth, height = 2 * np.pi * truth["position_0"][:, 0], 2 * truth["position_0"][:, 1] - 1
    ring = np.sqrt(1 - height**2)
    raw = truth["radius_0"][:, None] * np.column_stack([ring * np.cos(azimuth), ring * np.sin(azimuth), height])
    np.testing.assert_allclose(raw / feature["scale"] + feature["offset"], rows["x"][:, feature["channels"]], atol=1e-3)
    np.testing.assert_array_equal(rows["labels"][rows["split"] == "validation"], data.validation.labels)
    assert len(json.loads((exported / "texts.json").read_text())) == len(raw)


def test_the_whole_model_takes_any_batch_size(exported, ladder_folder, data):
    model, run = jax.export.deserialize(bytearray((exported / "model.jaxexport").read_bytes())), mj.load(ladder_folder)
    assert set(model.platforms) == {"cpu", "cuda", "tpu"}
    for x in data.test.x[:1], data.test.x:
        np.testing.assert_allclose(model.call(x)["logits"], run.tail(run.hidden(x))[1], atol=1e-3)


def test_an_export_never_overwrites(exported, ladder_folder):
    with pytest.raises(mj.ManifoldError, match="new or empty"):
        mj.export_run(ladder_folder, exported)
