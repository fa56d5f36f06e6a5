import json
import shutil

import numpy as np
import pytest

import manifold_jax as mj
from manifold_jax import challenge
from manifold_jax.challenge.public import Public, tail_logits
from manifold_jax.cli import main
from manifold_jax.data import Split
from manifold_jax.networks.mlp import ordered
from manifold_jax.store.export import sequential


@pytest.fixture(scope="module")
def made(ladder_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("challenge")
    assert main(["challenge", "make", str(ladder_folder), "--seed", "1", "--secret", "hunter2", "--out", str(out)]) == 0
    return out


def test_the_public_tail_gives_the_models_logits(made, ladder_folder, data):
    public, run = challenge.load_public(made / "public"), mj.load(ladder_folder)
    errors = np.abs(run.tail(run.hidden(data.test.x)) - tail_logits(public.tail, public.data.test.x)).max(axis=(1, 2))
    assert errors[1] < 2e-3 < 0.1 < errors[0]


def test_only_the_secret_decides_the_rotation(made, ladder_folder, tmp_path):
    def basis(name, secret):
        challenge.make(ladder_folder, tmp_path / name, 1, secret=secret)
        return challenge.true_basis(tmp_path / name)

    assert challenge.score(made, basis("same", "hunter2"))["f1"] == pytest.approx(1)
    first, second = basis("first", None), basis("second", None)
    assert challenge.score(tmp_path / "first", second)["f1"] < 0.3 > challenge.score(made, first)["f1"]
    assert sorted(path.name for path in (made / "public").iterdir()) == ["activations.npz", "tail.safetensors"]
    assert set(np.load(made / "public" / "activations.npz")) == {"x", "labels", "label_names", "split", "target", "dim"}


def test_scores_have_their_closed_forms(made, tmp_path, capsys):
    truth = challenge.true_basis(made)
    width, rest = len(truth), np.linalg.svd(truth)[0][:, 3:]
    np.savez(tmp_path / "oracle.npz", basis=truth @ [[1, 1, 1, 1], [0, 1e3, 0, 0], [0, 0, 1e-2, 0]])
    assert main(["challenge", "score", str(made), str(tmp_path / "oracle.npz"), "--json"]) == 0
    oracle = json.loads(capsys.readouterr().out)
    assert (oracle["f1"], oracle["dimensions"]) == (pytest.approx(1), 3)
    assert oracle["interchange"] > 0.95 and oracle["side_effects"] < 0.01

    whole, wrong = challenge.score(made, np.eye(width)), challenge.score(made, rest[:, :3])
    assert (whole["recall"], whole["f1"]) == pytest.approx((1, 6 / (width + 3))) and whole["side_effects"] > 0.4
    assert wrong["f1"] < 1e-9 and wrong["interchange"] < 0.05
    tilted = challenge.score(made, 3**0.5 * truth[:, 0] + rest[:, 0])
    assert [tilted["precision"], tilted["recall"], *tilted["principal_angles"]] == pytest.approx([0.75, 0.25, 30])


def test_malformed_submissions_are_named(made, tmp_path):
    truth = challenge.true_basis(made)
    for arrays, message in [
        ({"directions": truth}, "no array 'basis', only: directions"),
        ({"basis": truth.T}, "Transpose"),
        ({"basis": truth[1:]}, f"matrix of {len(truth)} rows"),
        ({"basis": truth[:, :0]}, "has shape"),
        ({"basis": truth * np.nan}, "finite"),
        ({"basis": truth * 0}, "not all zero"),
        ({"basis": truth * 1j}, "real"),
    ]:
        np.savez(tmp_path / "a.npz", **arrays)
        with pytest.raises(mj.ManifoldError, match=message):
            challenge.score(made, tmp_path / "a.npz")
    with pytest.raises(mj.ManifoldError, match=r"np\.savez"):
        challenge.score(made, made / "answer" / "truth.json")


def test_a_seed_that_failed_is_no_ground_truth(ladder_folder, tmp_path):
    run, audit = shutil.copytree(ladder_folder, tmp_path / "run"), mj.load_audit(ladder_folder)
    audit["results"][0]["verdict"] = "fail"
    (run / "audit.json").write_text(json.dumps(audit))
    with pytest.raises(mj.ManifoldError, match=r"Seed 0 did not pass.*that passed: 1"):
        challenge.make(run, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_shortcuts_that_find_a_bare_code_miss_the_disguised_one(made, ladder_folder, data):
    public, run = challenge.load_public(made), mj.load(ladder_folder, "gfal_plus").model(1)
    assert max(challenge.score(made, trick(public))["f1"] for trick in challenge.SHORTCUTS.values()) < 0.35
    layer = Split(data.train.labels, None, np.asarray(run.hidden(data.train.x)))
    bare = Public(mj.Dataset("bare", data.label_names, layer, layer, layer), 0, sequential(ordered(run.params)[-2:]), 3)
    for name in "densest channels", "tail's weight norms", "tail's unit directions":
        assert np.sum(challenge.SHORTCUTS[name](bare)[:3] ** 2) / 3 > 0.6


def test_nonlinear_baselines_find_the_code_and_linear_ones_do_not(made):
    public = challenge.load_public(made / "public")
    f1 = {name: challenge.score(made, method(public))["f1"] for name, method in challenge.BASELINES.items()}
    assert min(f1["DAS"], f1["MLP probe's gradients"], f1["quadratic probe"]) > 0.8
    assert max(f1["random subspace"], f1["difference of means"], f1["linear probe"]) < 0.3


def test_steering_along_the_shape_beats_a_straight_line(ladder_folder):
    found = challenge.compare_steering(ladder_folder)
    assert found["along the shape"]["success"] > 0.98 and found["along the shape"]["side_effects"] < 0.01
    assert found["difference of means"]["success"] < 0.8
