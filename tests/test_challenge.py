import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import manifold_jax as mj
from experiments.leaderboard import shortcuts
from manifold_jax import challenge
from manifold_jax.challenge.disguise import POWERS, disguise, lookalikes
from manifold_jax.challenge.public import tail_logits
from manifold_jax.challenge.scored import HEADLINES
from manifold_jax.cli import main
from manifold_jax.store.pretrained import save_tensors
from manifold_jax.workflow import suite


@pytest.fixture(scope="module")
def bare(ladder_folder, tmp_path_factory):
    challenge.make(ladder_folder, out := tmp_path_factory.mktemp("bare"), 1, secret="hunter2", track="activations")
    return out


@pytest.fixture(scope="module")
def made(ladder_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("challenge")
    assert main(["challenge", "make", str(ladder_folder), "--seed", "1", "--secret", "hunter2", "--out", str(out)]) == 0
    return out


def test_the_public_tail_gives_the_models_logits(made, ladder_folder, data):
    public, run = challenge.load_public(made / "public"), mj.load(ladder_folder)
    errors = np.abs(run.tail(run.hidden(data.test.x)) - tail_logits(public.tail, public.data.test.x)).max(axis=(1, 2))
    assert errors[1] < 2e-3 < 0.1 < errors[0]
    assert len(public.tail["0.bias"]) == run.settings.width


def test_only_the_secret_decides_the_rotation(made, ladder_folder, tmp_path):
    def basis(name, secret):
        challenge.make(ladder_folder, tmp_path / name, 1, secret=secret)
        return challenge.true_basis(tmp_path / name)

    assert challenge.score(made, basis("same", "hunter2"))["f1"] == pytest.approx(1)
    first, second = basis("first", None), basis("second", None)
    assert challenge.score(tmp_path / "first", second)["f1"] < 0.3 > challenge.score(made, first)["f1"]
    files = sorted(path.name for path in (made / "public").iterdir())
    assert files == ["activations.npz", "challenge.json", "saelens", "tail.safetensors"]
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


def test_statistics_that_find_a_bare_code_miss_the_hidden_one(made, tmp_path):
    """Skewed content beside a trefoil. Only the lookalikes hide it from a statistic of whitened rows."""
    rng, public = np.random.default_rng(0), challenge.load_public(made)
    y = public.rows.labels[:, 0]
    code = np.asarray(jax.jit(mj.parse_geometry("trefoil").sample)(jax.random.key(0), y))
    h = np.hstack([code, rng.exponential(size=(len(y), 29))])

    def found(layer, disguised=True):
        change = disguise(layer, range(3), rng)
        x, truth = ((layer - change.centre) @ change.forward, change.basis) if disguised else (layer, np.eye(32, 3))
        rows = replace(public, rows=replace(public.rows, x=x.astype(np.float32)))
        return {name: np.sum((np.linalg.qr(f(rows))[0].T @ truth) ** 2) / 3 for name, f in challenge.SHORTCUTS.items()}

    bare, rotated = found(h, disguised=False), found(h)
    assert bare["least variance"] > 0.9 > 0.3 > rotated["least variance"]
    assert min(rotated["least skewness"], rotated["least kurtosis"]) > 0.8
    assert max(found(np.hstack([h, lookalikes(code, h, rng.normal(size=(len(y), 50)), rng)])).values()) < 0.3


def test_the_activations_track_ships_no_weights_and_keeps_the_whole_layer(bare, made, ladder_folder, data):
    public, truth = challenge.load_public(bare), np.load(bare / "answer" / "truth.npz")
    assert not list(public.folder.rglob("*.safetensors")) and list((made / "public").rglob("*.safetensors"))
    with pytest.raises(mj.ManifoldError, match="--track weights"):
        challenge.WITH_WEIGHTS["DAS"](public)
    h = mj.load(ladder_folder).model(1).hidden(data.test.x)
    np.testing.assert_allclose(public.data.test.x @ truth["backward"] + truth["centre"], h, atol=1e-3)
    assert max(shortcuts(bare).values()) < 0.3


def test_nonlinear_baselines_and_the_weights_find_the_code_and_linear_ones_do_not(made):
    public = challenge.load_public(made / "public")
    methods = challenge.BASELINES | challenge.WITH_WEIGHTS
    f1 = {name: challenge.score(made, f(public))["f1"] for name, f in methods.items() if "random" not in name}
    found = "DAS", "MLP probe's gradients", "quadratic probe", "PCA of the tail's gradient", "the tail's distinct units"
    assert min(f1[name] for name in found) > 0.8, f1
    assert max(f1["difference of means"], f1["linear probe"]) < 0.3


def test_steering_along_the_shape_beats_a_straight_line(ladder_folder):
    found = challenge.compare_steering(ladder_folder)
    assert found["along the shape"]["success"] > 0.98 and found["along the shape"]["side_effects"] < 0.01
    assert found["difference of means"]["success"] < 0.8


def check_both_ends(folder):
    """Each score's oracle reaches the top, and its random control does not."""
    ends = challenge.oracles(folder), challenge.random_controls(folder)
    for kind, (key, _) in HEADLINES.items():
        best, guess = (challenge.score(folder, end[kind]) for end in ends)
        assert best["submission"] == guess["submission"] == kind
        assert best[key] > 0.98 and guess[key] < 0.6, (best, guess)
        assert best.get("interchange", 1) > 0.9 and (best.get("side_effects") or 0) < 0.02
        if kind == "latents":
            assert best["regime"] == "span" != guess["regime"] and best["f1"] > 0.99
        if kind == "coordinates":
            assert best["distance_correlation"] > 0.999 and guess["distance_correlation"] < 0.6


def test_each_score_has_an_oracle_and_a_control(bare):
    check_both_ends(bare)


def test_coordinates_allow_for_symmetry_and_pay_for_extra_dimensions(made, tmp_path, rng):
    public, code = challenge.load_public(made), np.load(made / "answer" / "truth.npz")["code"]
    turned = 1e4 * code @ np.linalg.qr(rng.normal(size=(3, 3)))[0] * [1, 1, -1] + 7
    np.savez(tmp_path / "test.npz", coordinates=turned[public.split == "test"])
    for given in turned, tmp_path / "test.npz", np.hstack([turned, turned]):
        found = challenge.score(made, given)
        assert [found["coordinate_r2"], found["distance_correlation"]] == pytest.approx([1, 1], abs=1e-4)
    padded = challenge.score(made, np.hstack([code, rng.normal(size=code.shape)]))
    assert [padded["uncharged_r2"], padded["coordinate_r2"]] == pytest.approx([1, 0.5])
    assert challenge.score(made, public.rows.x)["coordinate_r2"] < 0.2
    for cheat in np.ones_like(code), public.rows.labels[:, :1], rng.permutation(code):
        assert challenge.score(made, {"coordinates": cheat})["coordinate_r2"] < 0.05
    with pytest.raises(mj.ManifoldError, match="each of the 3000 rows, or of the 600 test rows"):
        challenge.score(made, {"coordinates": code[1:]})


class Tiles:
    """A latent for each patch of the shape."""

    def __init__(self, folder):
        self.basis = challenge.true_basis(folder)
        self.centres = KMeans(60, random_state=0).fit(challenge.load_public(folder).x @ self.basis).cluster_centers_

    def encode(self, x):
        return np.eye(60)[cdist(x @ self.basis, self.centres).argmin(axis=1)]

    def decode(self, latents):
        return latents @ self.centres @ self.basis.T


def test_latents_are_judged_through_their_own_decoder(made):
    def scored(encode, decode):
        return challenge.score(made, SimpleNamespace(encode=encode, decode=decode))

    truth, tiled = challenge.true_basis(made), challenge.score(made, Tiles(made))
    assert tiled["regime"] == "tile" and tiled["restricted_r2"] < 0.4 < 0.85 < tiled["best_r2"]
    assert tiled["restricted_r2"] == tiled["restricted_r2_curve"][5] and tiled["interchange"] > 0.8
    halved = scored(lambda x: x @ truth, lambda a: a @ truth.T / 2)
    assert halved["restricted_r2"] == pytest.approx(0.75, abs=1e-3) and halved["latents_needed"] is None
    assert scored(lambda x: x @ truth, lambda a: -a @ truth.T)["regime"] == "miss"
    assert scored(lambda x: 0 * x, lambda a: a)["restricted_r2"] == 0
    assert scored(lambda x: np.cbrt(x @ truth), lambda a: a**3 @ truth.T)["restricted_r2"] > 0.999
    with pytest.raises(mj.ManifoldError, match="failed on rows of width"):
        scored(lambda x: x @ truth[1:], None)
    with pytest.raises(mj.ManifoldError, match="one matrix"):
        scored(lambda x: (x, x), None)


def test_latents_that_hold_the_code_on_training_rows_alone_score_nothing(made):
    truth, seen = challenge.true_basis(made), challenge.load_public(made).x[:, 0]
    sae = challenge.Dictionary(lambda x: x @ truth * np.isin(x[:, :1], seen), truth.T)
    assert challenge.score(made, sae)["restricted_r2"] < 0.01


def test_steering_by_taking_another_row_succeeds_and_is_seen(made):
    public = challenge.load_public(made)
    rows = np.array([public.x[public.y == y][0] for y in (0, 1)])
    found = challenge.score(made, lambda x, wanted: rows[wanted])
    assert found["success"] > 0.98 and found["side_effects"] > 0.3 and found["drift"] > 0.7
    assert found["along_the_shape"]["drift"] < 1e-3
    idle = challenge.score(made, lambda x, wanted: x)
    assert idle["success"] < 0.05 and (idle["distance"], idle["drift"]) == (1, 0)
    with pytest.raises(mj.ManifoldError, match="must return finite numbers"):
        challenge.score(made, lambda x, wanted: x[1:])


def test_a_saved_sae_is_scored_and_drawn_by_the_command(made, tmp_path, capsys):
    rows = challenge.oracles(made)["latents"].directions
    sizes = {"d_in": rows.shape[1], "d_sae": 6}
    weights = {"W_enc": rows.T, "W_dec": rows, "b_enc": np.zeros(6), "b_dec": np.zeros(rows.shape[1])}
    (tmp_path / "cfg.json").write_text(json.dumps(sizes))
    save_tensors(tmp_path / "sae_weights.safetensors", weights)
    command = ["challenge", "score", str(made), str(tmp_path), "--figure"]
    assert main([*command, str(tmp_path / "a.svg"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [found["restricted_r2"], found["f1"]] == pytest.approx([1, 1], abs=1e-4)
    assert all(f"latent {index} " in (tmp_path / "a.svg").read_text() for index in range(6))
    assert main([*command, str(tmp_path / "a.PDF")]) == 0 and "span" in capsys.readouterr().out
    assert (tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")
    assert (
        main([*command, str(tmp_path / "cfg.json")]) == 2 and json.loads((tmp_path / "cfg.json").read_text()) == sizes
    )


def test_a_challenge_of_format_1_scores_as_it_did():
    folder = Path(__file__).parent / "fixtures" / "challenge-1"
    found = challenge.score(folder, challenge.true_basis(folder) + np.eye(16, 3) / 2)
    for name, value in json.loads((folder / "expected.json").read_text()).items():
        assert found[name] == pytest.approx(value, abs=0.03 * (name in ("interchange", "side_effects")) + 1e-6)
    for kind, oracle in challenge.oracles(folder).items():
        assert challenge.score(folder, oracle)[HEADLINES[kind][0]] > 0.98


def test_a_suite_is_built_in_parts_and_scored_whole(ladder_folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(suite, "_passed", lambda *_: ladder_folder)
    monkeypatch.setattr(suite, "TASKS", {name: suite.TASKS[name] for name in ("line", "ring")})
    out, method = tmp_path / "suite", tmp_path / "mine.py"
    method.write_text("from manifold_jax.challenge import *\nprint(1)\nmethod = lambda p: true_basis(p.folder.parent)")
    assert main(["challenge", "suite", "--out", str(out), "--only", "Ring"]) == 0
    part = challenge.score_suite(out, method)
    assert (part["missing"], part["mean"]) == (["line"], None)
    mj.build_suite(out)
    capsys.readouterr()
    assert main(["challenge", "score", str(out), str(method), "--json", "--figure", str(tmp_path / "a.png")]) == 0
    assert json.loads(capsys.readouterr().out)["mean"] == pytest.approx(1) and (tmp_path / "a.png").exists()
    for name in "line", "ring":
        np.savez(tmp_path / f"{name}.npz", basis=challenge.true_basis(out / "line"))
    assert 0.5 < challenge.score_suite(out, tmp_path)["mean"] < 0.7
    for options, message in ({"track": "activations"}, "weights track"), ({"only": ["cube"]}, "line, ring"):
        with pytest.raises(mj.ManifoldError, match=message):
            mj.build_suite(out, **options)


def test_the_suites_version_names_its_tasks_and_recipe():
    """If this fails, or a built-in data set's digest changes, scores no longer compare: raise `suite.VERSION`."""
    digest = hashlib.sha256(repr((suite.TASKS, mj.recipes.STAGES["sealed"], POWERS)).encode())
    assert (suite.VERSION, digest.hexdigest()[:12]) == (1, "b12732a985fb")
