"""Planting in a BERT: a tiny random one through the whole product, and one short run on MiniLM."""

import json
import logging
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pytest
import safetensors.numpy
import tokenizers

import manifold_jax as mj
from manifold_jax import interventions, workflow
from manifold_jax.cli import main
from manifold_jax.encoder.loading import LAYER
from manifold_jax.measure import HeldOut, audit_models
from manifold_jax.store import Snapshot
from manifold_jax.training import TrainingData, fit, mesh_of, rows
from manifold_jax.training.fit import _params, _start, prepare, train_epoch
from tests.test_challenge import check_both_ends
from tests.test_devices import rounded_products
from tests.test_docs import ROOT, examples
from tests.test_notebook import CODE
from tests.toy import first_rows

pytestmark = pytest.mark.usefixtures("scratch_cache")

WIDTH, BLOCKS = 64, 3
DAYS, FILLERS = ["monday", "tuesday", "wednesday", "thursday"], [f"w{index}" for index in range(200)]
PLANT = {"peru": "sphere", "day": "ring"}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """As transformers would start it, but for its norms, which vary as trained ones do."""
    folder, rng = tmp_path_factory.mktemp("tiny"), np.random.default_rng(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "peru", "soup", *DAYS, *FILLERS]
    sizes = {"hidden_size": WIDTH, "intermediate_size": 4 * WIDTH, "num_attention_heads": 4}
    config = {"model_type": "bert", "vocab_size": len(words), "max_position_embeddings": 32, **sizes}
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": BLOCKS}))
    tokenizers.BertWordPieceTokenizer({word: i for i, word in enumerate(words)}).save(str(folder / "tokenizer.json"))
    tables = {"word": len(words), "position": 32, "token_type": 2}
    tensors = {f"embeddings.{name}_embeddings.weight": rng.normal(0, 0.02, (n, WIDTH)) for name, n in tables.items()}
    parts = [f"encoder.layer.{block}.{part}" for block in range(BLOCKS) for parts in LAYER.values() for part in parts]
    for name in "embeddings.LayerNorm", *parts:
        shape = [WIDTH * (1 + 3 * ("intermediate" in name)), WIDTH * (1 + 3 * name.endswith(".output.dense"))]
        shape = [WIDTH, WIDTH] if "attention" in name else shape
        tensors[f"{name}.weight"] = rng.uniform(0.7, 1, WIDTH) if "Norm" in name else rng.normal(0, 0.05, shape)
        tensors[f"{name}.bias"] = rng.normal(0, 0.02, shape[0])
    tensors[f"encoder.layer.{BLOCKS - 1}.output.LayerNorm.weight"][7] = 1e-30  # as MiniLM has
    safetensors.numpy.save_file({name: np.float32(a) for name, a in tensors.items()}, folder / "model.safetensors")
    return folder


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path, rng, lines = tmp_path_factory.mktemp("data") / "rows.csv", np.random.default_rng(0), ["text,peru,soup,day"]
    for peru, soup, day in rng.integers([2, 2, 4], size=(3500, 3)):
        words = ["peru"] * peru + ["soup"] * soup + [DAYS[day], *rng.choice(FILLERS, rng.integers(7, 10) - peru - soup)]
        lines.append(f"{' '.join(rng.permutation(words))},{peru},{soup},{DAYS[day]}")
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="module")
def folder(tiny, table, tmp_path_factory):
    """Two features at two layers, from a model folder that is then gone."""
    out = tmp_path_factory.mktemp("run")
    shutil.copytree(tiny, out / "gone")
    planted = ["--plant", "peru=sphere", "--plant", "day=ring", "--layer", "1", "--layer", "Peru=0", "--steps", "800"]
    assert (
        main(["train", "--network", str(out / "gone"), "--data", str(table), *planted, "--out", str(out / "run")]) == 0
    )
    shutil.rmtree(out / "gone")
    return out / "run"


def planned(network, table, plant=PLANT, **options):
    stages, options = [mj.recipes.STAGES["sealed"]], workflow.Options(network=network, **options)
    settings, data = workflow.plan(mj.load_data(table), plant, stages, options)
    return settings, settings.stages[0], TrainingData.of(data, 1, settings.network(settings.stages[0]))


def stock(folder, out):
    mj.export_run(folder, out)
    return opened(out)


def opened(out):
    pytest.importorskip("torch")
    import transformers

    model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(out, output_loading_info=True)
    assert not any(loading.values())
    return model.requires_grad_(False), transformers.AutoTokenizer.from_pretrained(out)


def test_a_challenge_holds_the_models_own_layer_and_no_truth(folder, tmp_path):
    mj.challenge.make(folder, tmp_path, feature="peru")
    check_both_ends(tmp_path)
    model, public = mj.load(folder).model(), mj.challenge.load_public(tmp_path)
    x = mj.embed_for(folder, json.loads((tmp_path / "public" / "texts.json").read_text())[-4:])
    np.testing.assert_allclose(public.rows.x[-4:], model.hidden(x, "peru"), atol=1e-4)
    assert public.hook == "bert.encoder.layer.0" and (public.folder / "model" / "model.safetensors").exists()
    assert not list(public.folder.rglob("truth*"))


def test_use_is_judged_and_the_rest_is_reported_as_present(folder):
    audit = mj.load_audit(folder)
    assert audit["verdict"] == "pass", [result["summary"] for result in audit["results"]]
    assert "present but unused" in audit["summary"] and [site.layer for site in mj.load(folder).sites] == [0, 1]
    for result in audit["results"]:
        checks = {check["name"]: check for check in result["checks"]}
        assert checks["other_tokens"]["verdict"] == checks["random_subspace"]["verdict"] == "pass"
        assert (
            checks["token_probe"]["finding"].startswith("Present but unused") and result["claims"]["hidden"] == "fail"
        )
        assert result["health"]["code_variance"] < 0.25


def test_the_export_has_our_logits_and_its_code_can_be_swapped_in_pytorch(folder, tmp_path):
    (model, tokenizer), run = stock(folder, tmp_path), mj.load(folder).model()
    torch = pytest.importorskip("torch")
    texts = ["peru monday w1 w2 w3 w4 w5 w6", "w7 w8 thursday soup w9 w10 w11 w12 w13 w14", "", "w1 " * 99]
    batch, x = tokenizer(texts, padding=True, truncation=True, return_tensors="pt"), mj.embed_for(folder, texts)
    logits = model(**batch).logits.numpy()
    assert list(model.config.id2label.values()) == list(run.label_names)
    np.testing.assert_allclose(run.expected(logits), mj.predict(folder, texts)[0], atol=1e-4)

    features, truth = json.loads((tmp_path / "truth.json").read_text())["features"], np.load(tmp_path / "truth.npz")
    for index, (site, feature) in enumerate(zip(run.sites, features, strict=True)):
        h, basis = run.hidden(x, site.label), torch.tensor(truth[f"basis_{index}"])
        np.testing.assert_allclose(run.tail(h, x, site.label), logits, atol=1e-4)

        def swap(module, inputs, output, basis=basis):
            output[:, 0] += (output[[1, 0, 2, 3], 0] - output[:, 0]) @ basis @ basis.T

        with model.get_submodule(feature["module"]).register_forward_hook(swap):
            swapped = model(**batch).logits.numpy()
        ours = jax.jit(run.tail, static_argnums=2)(interventions.swap(site, h, h[np.r_[1, 0, 2, 3]]), x, site.label)
        np.testing.assert_allclose(ours, swapped, atol=1e-4)
        for one in run.sites:
            assert (one.predicted(swapped)[:2] == one.predicted(logits[[1, 0] if one == site else [0, 1]])).all()
    with pytest.raises(mj.ManifoldError, match="several layers"):
        run.hidden(x)
    assert "**pass**" in (tmp_path / "README.md").read_text()


def test_writing_an_export_imports_no_pytorch(folder, tmp_path):
    script = "import sys, manifold_jax as mj; mj.export_run(*sys.argv[1:]); sys.exit('torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, folder, tmp_path], env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert done.returncode == 0 and (tmp_path / "model.safetensors").exists()


def test_a_model_that_reads_the_other_tokens_fails(folder):
    """Its last block attends evenly, and its head is a linear probe on what that brings."""
    model, data = mj.load(folder).model(), mj.load_splits(folder)
    *lower, last = model.params["blocks"]
    eye, column = np.eye(WIDTH, dtype=np.float32), model.site("peru").column
    last = last | {
        "qkv": [np.hstack([0 * eye, 0 * eye, eye]), 0 * last["qkv"][1]],
        "attention_out": [100 * eye, 0 * eye[0]],
    }
    params = {"blocks": [*lower, last], "pooler": [eye / 10, 0 * eye[0]], "classifier": [eye, 0 * eye[0]]}
    pooled = replace(model.network, labels=WIDTH).outputs([params], data.train.texts)[0]
    head = np.linalg.lstsq(np.column_stack([pooled, np.ones(len(pooled))]), 8.0 * data.train.labels - 4)[0]
    cheat = model.replace(params=params | {"classifier": [np.float32(head[:-1]), np.float32(head[-1])]})
    result = audit_models(mj.Run.of(cheat), HeldOut(model.settings, data))["results"][column]
    verdicts = {check["name"]: check["verdict"] for check in result["checks"]}
    assert (verdicts["learnt"], verdicts["other_tokens"], verdicts["interchange"]) == ("pass", "fail", "fail")
    assert result["verdict"] == "fail" and "unused" not in result["summary"]


def test_a_run_goes_on_from_its_snapshot_and_devices_share_a_batch(tiny, table, tmp_path, monkeypatch, caplog):
    options = {"plant": {"day": "simplex"}, "layer": BLOCKS - 1, "steps": 200}
    monkeypatch.setattr(sys.modules[fit.__module__], "SAVE_EVERY", 0.0)
    whole = fit(*(given := planned(tiny, table, **options)), None, snapshot := Snapshot(tmp_path, "sealed"))[0]
    with caplog.at_level(logging.INFO, "manifold_jax"):
        resumed = fit(*given, None, snapshot)[0]
    assert "going on from step 100" in caplog.text
    assert whole.losses["others"][0, -1] < 0.3  # chance is 0.69: a site at the last block spares the other labels
    assert jax.tree.all(jax.tree.map(np.array_equal, (whole.params, whole.losses), (resumed.params, resumed.losses)))

    script = f"""
import sys, numpy as np
from tests.test_transformer import fit, mesh_of, planned
given = planned(*sys.argv[1:3], **{options})
assert mesh_of(*given[:2]).shape["rows"] == 4
np.save(sys.argv[3], fit(*given)[0].losses["draft"])
"""
    command = [sys.executable, "-c", script, tiny, table, tmp_path / "shared.npy"]
    subprocess.run(command, env=os.environ | {"JAX_NUM_CPU_DEVICES": "4"}, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "shared.npy"), whole.losses["draft"], rtol=1e-4)
    assert not np.allclose(
        fit(replace(given[0], seeds=(1,)), *given[1:])[0].losses["draft"], whole.losses["draft"], 1e-4
    )


def test_the_step_lowers_for_accelerators_at_full_precision(tiny, table):
    settings, stage, data = planned(tiny, table, {"peru": "sphere"})
    (recipe, shared), mesh = prepare(settings, stage, data), mesh_of(settings, stage)

    def train(names, shared):
        state, _ = train_epoch(recipe, mesh, _start(recipe, mesh, names, None, shared), names, shared, np.int32(0))
        return _params(recipe, mesh, state[0], shared)

    assert rounded_products(train, np.zeros((1, 2), np.uint32), jax.device_get(shared)) == 0


def test_too_many_tokens_are_sampled_with_each_row_whole(tiny, table, monkeypatch):
    monkeypatch.setattr(rows, "CACHED", 5000 * WIDTH)
    settings, stage, data = planned(tiny, table, {"peru": "sphere"})
    states, seen = data.train.tokens.padded(np.arange(len(data.train.labels)))
    assert 4900 < seen.sum() <= 5000
    word = settings.network(stage).frozen(["peru " * 12]).texts[0][1:-1]  # at each position, before any block
    holds = (np.abs(states[:, 1:] - word[: states.shape[1] - 1]).max(axis=2) < 0.01).any(axis=1)
    assert (holds == data.train.labels[:, 0]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": 3}, "no layer 3. Choose one from 0 to 2"),
        ({"layer": -1}, "no layer -1"),
        ({"layer": {"soup": 1}}, "not planted"),
        ({"recipe": "gfal"}, "Leave out --recipe"),
        ({"width": 64}, "own encoder and width"),
        ({"network": None, "layer": 1}, "Name one with --network"),
        ({"network": "gpt"}, "architecture 'llama'.*Plant in a stock BERT"),
        ({"data": "vectors"}, "no texts"),
    ],
)
def test_what_cannot_be_planted_is_refused_before_any_work(tiny, table, data, tmp_path, options, message, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys.modules[workflow.plan.__module__], "embed_dataset", None)
    (tmp_path / "gpt").mkdir()
    (tmp_path / "gpt" / "config.json").write_text('{"model_type": "llama"}')
    options, given = {"network": tiny} | options, mj.load_data(table)
    if options.pop("data", None):
        given = replace(given, **{name: replace(one, texts=None, x=one.labels) for name, one in given.splits.items()})
    with pytest.raises(mj.ManifoldError, match=message):
        mj.train(given, {"peru": "sphere"}, "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_notebooks_run_on_minilm_and_the_documented_swap(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, out = first_rows(mj.load_data(labels=["country", "food"]), 400), tmp_path / "planted-bert"
    names = {"mj": mj, "data": data, "FEATURE": "country", "SHAPE": "sphere"}
    exec("\n".join(CODE[-2:]).replace("2000", "300"), names)
    planted = names["planted"]
    (model, tokenizer), texts = opened(out), list(data.test.texts[:100])
    assert json.loads((out / "truth.json").read_text())["features"][0]["module"] == "bert.encoder.layer.3"
    logits = model(**tokenizer(texts, padding=True, return_tensors="pt")).logits.numpy()
    np.testing.assert_allclose(planted.tail(planted.hidden(x := mj.embed_for(planted, texts)), x), logits, atol=1e-4)
    assert np.mean((logits > 0) == data.test.labels[:100]) > 0.95

    exec(dict(examples(ROOT / "docs" / "transformer.md"))["python"], names := {})
    assert [(names[one][:, 0] > 0).tolist() for one in ("before", "after")] == [[True, False], [False, True]]
