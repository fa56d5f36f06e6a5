import json
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import manifold_jax as mj
from manifold_jax.cli import main


def test_inspect_finds_each_nonlinear_label_and_its_subspace(rng, tmp_path, capsys):
    latent, mixing = rng.normal(size=(4000, 16)), rng.normal(size=(16, 16)) / 4 + np.eye(16)
    labels = {
        "linear": latent[:, 0] > 0,
        "band": np.abs(latent[:, 1]) < 0.67,
        "ball": np.sum(latent[:, 2:5] ** 2, axis=1) < 2.37,
        "noise": rng.random(4000) < 0.5,
        "rare": np.arange(4000) < 30,
    }
    np.savez(tmp_path / "a.npz", x=latent @ mixing, labels=np.transpose([*labels.values()]), label_names=[*labels])
    assert main(["inspect", str(tmp_path / "a.npz"), "--json", "--out", str(tmp_path / "a.html")]) == 0
    found = json.loads(capsys.readouterr().out)
    subspaces = {label["name"]: label["subspace"] for label in found["labels"] if label["only_nonlinear"]}
    assert list(subspaces) == ["band", "ball"] and found["too_few_rows"] == ["rare"]
    for name, rows in ("band", [1]), ("ball", [2, 3, 4]):
        read = np.linalg.qr(mixing @ subspaces[name]["basis"])[0]
        assert read.shape[1] == len(rows) and np.sum(read[rows] ** 2) > 0.95 * len(rows)
    assert (tmp_path / "a.html").read_text().count("Plotly.newPlot(document") == 3


@pytest.mark.skipif("MANIFOLD_JAX_TEST_DATA" not in os.environ, reason="needs BlueDot's data")
def test_inspect_singles_out_country_in_bluedots_own_model():
    folder = Path(os.environ["MANIFOLD_JAX_TEST_DATA"], "bluedot")
    weights, data = load_file(folder / "puzzle_model.safetensors"), mj.load_data(folder)
    h = mj.embed(data.train.texts[:3000])
    for layer in 0, 2, 4:
        h = np.maximum(h @ weights[f"layers.{layer}.weight"].T + weights[f"layers.{layer}.bias"], 0)
    found = mj.inspect_layer({"x": h, "labels": data.train.labels[:3000], "label_names": data.label_names})
    (label,) = (label for label in found["labels"] if label["only_nonlinear"])
    assert label["name"] == "country" and label["linear"]["value"] < 0.58 and label["nonlinear"]["value"] > 0.98
