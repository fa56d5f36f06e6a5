"""Planting in a GPT-2: a tiny random one, through the whole product."""

import json
import logging
import shutil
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
from manifold_jax.encoder.loading import GPT2_LAYER
from manifold_jax.measure import HeldOut
from manifold_jax.networks import prose
from manifold_jax.store import Snapshot
from manifold_jax.training import TrainingData, fit
from tests.test_challenge import check_both_ends
from tests.test_docs import ROOT, examples

DAYS, MOVES = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"], ["one", "two", "three"]
FILLERS, BLOCKS = [f"w{index}" for index in range(300)], 4
TEXTS = ["w1 w2 w3 two after Monday is", "w4 w5 w6 w7 w8 one after Thursday is", "is", "w1 " * 99 + "w2"]


def tiny_gpt2(folder, width):
    """Like a trained one, it has heads and units that do little."""
    rng, words = np.random.default_rng(0), [prose.END, "[UNK]", "after", "is", ".", "-", *DAYS, *MOVES, *FILLERS]
    config = {"n_embd": width, "n_head": 4, "n_layer": BLOCKS, "n_positions": 32, "vocab_size": len(words)}
    (folder / "config.json").write_text(
        json.dumps(config | {"model_type": "gpt2", "bos_token_id": 0, "eos_token_id": 0})
    )
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: i for i, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    options = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": prose.END, "eos_token": prose.END}
    (folder / "tokenizer_config.json").write_text(json.dumps(options))
    spectrum = np.linspace(1, 0.05, width)[:, None] * np.linalg.qr(rng.normal(size=(width, width)))[0]
    tensors = {"wte.weight": rng.normal(0, 0.4, (len(words), width)) @ spectrum}
    tensors["wpe.weight"] = rng.normal(0, 0.05, (32, width)) @ spectrum
    shapes = {"qkv": (1, 3), "attention_out": (1, 1), "up": (1, 4), "down": (4, 1)}
    parts = [
        (f"h.{block}.{theirs}", shapes.get(ours)) for block in range(BLOCKS) for ours, theirs in GPT2_LAYER.items()
    ]
    for name, shape in ("ln_f", None), *parts:
        weight = rng.normal(0, 0.1, width * np.array(shape)) if shape else rng.uniform(0.7, 1, width)
        if "c_proj" in name:
            weight = np.linspace(0, 1, len(weight))[:, None] ** 6 * weight @ spectrum
        tensors |= {f"{name}.weight": weight, f"{name}.bias": rng.normal(0, 0.02, weight.shape[-1])}
    safetensors.numpy.save_file({name: np.float32(a) for name, a in tensors.items()}, folder / "model.safetensors")
    return folder


def prompts(path, count, days=DAYS):
    rng, lines = np.random.default_rng(0), ["text,start,move,day"]
    for start, move in rng.integers([5, 3], size=(count, 2)):
        opening = " ".join(rng.choice(FILLERS, rng.integers(3, 7)))
        lines.append(
            f"{opening} {MOVES[move]} after {DAYS[start]} is,{DAYS[start]},{MOVES[move]},{days[(start + move + 1) % 5]}"
        )
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, scratch_cache):
    return tiny_gpt2(tmp_path_factory.mktemp("tiny"), 96)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return prompts(tmp_path_factory.mktemp("data") / "rows.csv", 2000)


@pytest.fixture(scope="module")
def folder(tiny, table, tmp_path_factory):
    """A fact and the answer, from a model folder that is then gone."""
    out = tmp_path_factory.mktemp("run")
    shutil.copytree(tiny, out / "gone")
    planted = ["--plant", "start=ring", "--plant", "day=ring", "--steps", "2000", "--out", str(out / "run")]
    assert main(["train", "--network", str(out / "gone"), "--data", str(table), *planted]) == 0
    shutil.rmtree(out / "gone")
    return out / "run"


def verdicts(model, data):
    results = mj.audit_run(model, data)["results"]
    return [{check["name"]: check["verdict"] for check in result["checks"]} for result in results]


def with_block(model, index, **changed):
    blocks = list(model.params["blocks"])
    blocks[index] = blocks[index] | changed
    return model.replace(params={"blocks": blocks})


def test_the_answer_follows_both_codes_and_ordinary_text_is_unchanged(folder):
    audit, run = mj.load_audit(folder), mj.load(folder)
    assert audit["verdict"] == "pass", [result["summary"] for result in audit["results"]]
    assert [(site.label, site.layer) for site in run.sites] == [("day", 2), ("start", 1)]
    assert run.label_names == tuple(f"day:{day}" for day in DAYS)
    for result in audit["results"]:
        assert result["health"]["next_word_interchange"] > 0.95 and result["health"]["divergence"] < 0.02
    assert mj.predict(folder, TEXTS[:2])[0].argmax(axis=1).tolist() == [2, 4]
    assert "probability as the next word" in (folder / "report.html").read_text()


def test_unequal_prompts_give_the_same_result_together_as_alone(folder):
    model = mj.load(folder).model()

    def logits(texts):
        return model.tail(model.hidden(x := mj.embed_for(folder, texts), "day"), x, "day")

    together = logits(TEXTS)
    np.testing.assert_allclose(together[::2], np.concatenate([logits([text]) for text in TEXTS[::2]]), atol=1e-4)
    np.testing.assert_allclose(mj.predict(folder, TEXTS)[0], model.expected(together), atol=1e-4)
    assert not np.allclose(together[0], together[1], atol=0.1)
    with pytest.raises(mj.ManifoldError, match="Text 1 is empty"):
        mj.predict(folder, ["is", ""])


def test_the_export_has_our_logits_generates_and_follows_a_swapped_fact(folder, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    import transformers

    mj.export_run(folder, out := tmp_path / "planted-gpt2")
    stock, loading = transformers.AutoModelForCausalLM.from_pretrained(out, output_loading_info=True)
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(out), mj.load(folder).model()
    assert not any(loading.values())
    features, x = json.loads((out / "truth.json").read_text())["features"], mj.embed_for(folder, TEXTS[:2])
    assert [(one["module"], one["token"]) for one in features] == [(f"transformer.h.{i}", "last") for i in (2, 1)]
    assert tokenizer.convert_ids_to_tokens(features[0]["outputs"]) == DAYS

    batch = tokenizer(TEXTS[:2], padding=True, padding_side="left", return_tensors="pt")
    written = stock.generate(
        **batch, max_new_tokens=2, do_sample=False, output_logits=True, return_dict_in_generate=True
    )
    assert tokenizer.convert_ids_to_tokens(written.sequences[:, -2]) == ["Wednesday", "Friday"]
    h, basis = model.hidden(x, "start"), torch.tensor(np.load(out / "truth.npz")["basis_1"])
    np.testing.assert_allclose(model.tail(h, x, "start"), written.logits[0], atol=1e-3)

    def swap(module, inputs, output):
        output[:, -1] += (output[:, -1].flip(0) - output[:, -1]) @ basis @ basis.T

    with stock.get_submodule(features[1]["module"]).register_forward_hook(swap):
        written = stock.generate(
            **batch, max_new_tokens=1, do_sample=False, output_logits=True, return_dict_in_generate=True
        )
    assert tokenizer.convert_ids_to_tokens(written.sequences[:, -1]) == ["Monday", "Tuesday"]
    ours = jax.jit(model.tail, static_argnums=2)(interventions.swap(model.site("start"), h, h[::-1]), x, "start")
    np.testing.assert_allclose(ours, written.logits[0], atol=1e-3)


@pytest.mark.parametrize(("index", "package"), list(enumerate(["torch", "transformer_lens", "nnsight", "sae_lens"])))
def test_the_documented_examples_run_in_the_real_libraries(folder, tmp_path, monkeypatch, index, package):
    pytest.importorskip(package)
    monkeypatch.chdir(tmp_path)
    mj.export_run(folder, "planted-gpt2")
    codes = [code for language, code in examples(ROOT / "docs" / "language.md") if language == "python"]
    exec(codes[0].replace("Five days after Thursday is", TEXTS[0]), names := {})
    exec(codes[index].replace("200_000", "2048") if index else "", names)
    if package == "sae_lens":
        assert json.loads((tmp_path / "sae" / "cfg.json").read_text())["d_in"] == 96
    else:
        np.testing.assert_allclose(names["code"], names["truth"]["anchors_0"][2], atol=0.2)


@pytest.mark.parametrize("label", ["day", "start"])
def test_a_challenge_of_activations_alone_scores_the_answer_and_a_fact(folder, tmp_path, label):
    mj.challenge.make(folder, tmp_path, feature=label, track="activations")
    assert not list((tmp_path / "public").rglob("*.safetensors"))
    check_both_ends(tmp_path)


def test_the_documented_path_from_saelens_to_a_figure_runs(folder, tmp_path, monkeypatch):
    pytest.importorskip("sae_lens")
    monkeypatch.chdir(tmp_path)
    mj.challenge.make(folder, "gpt-challenge")
    (code,) = (code for _, code in examples(ROOT / "docs" / "sae.md") if "SAETrainingRunner" in code)
    exec(code.replace("500_000", "50_000"), names := {})
    assert names["found"]["best_r2"] > 0.5 and (tmp_path / "sae.pdf").read_bytes().startswith(b"%PDF")


def test_a_damaged_model_fails_though_it_answers(folder, table):
    model = mj.load(folder).model()
    kernel, bias = model.params["blocks"][-1]["down"]
    noise = np.random.default_rng(0).normal(0, 0.5, bias.shape).astype(np.float32)
    found = verdicts(with_block(model, -1, down=[kernel, bias + noise]), mj.load_data(table))[0]
    assert (found["next_word"], found["divergence"], found["perplexity"]) == ("pass", "fail", "fail")


def test_a_model_that_ranks_the_answers_but_says_another_word_fails(folder):
    model = mj.load(folder).model()
    kernel, bias = model.params["blocks"][-1]["down"]
    words = np.asarray(model.network.fixed["words"])
    spare = words[-1] - np.linalg.lstsq(words[model.network.words].T, words[-1])[0] @ words[model.network.words]
    found = verdicts(with_block(model, -1, down=[kernel, bias + 20 * spare]), mj.load_splits(folder))[0]
    assert (found["learnt"], found["next_word"]) == ("pass", "fail")


def test_a_fact_whose_code_is_not_read_fails(folder):
    """Its site is moved to directions that hold no code."""
    model = mj.load(folder).model()
    sites = model.sites[0], replace(model.sites[1], basis=np.eye(96, 2))
    answer, fact = verdicts(model.replace(settings=replace(model.settings, sites=sites)), mj.load_splits(folder))
    assert (answer["swapped_word"], fact["next_word"], fact["swapped_word"]) == ("pass", "pass", "fail")


def planned(network, table, plant, **options):
    stages = [mj.recipes.STAGES["sealed"]]
    return workflow.plan(mj.load_data(table), plant, stages, workflow.Options(network=network, **options))


def test_a_run_goes_on_from_its_snapshot_and_never_sees_the_audits_text(tiny, table, tmp_path, monkeypatch, caplog):
    lines = (" ".join(row) for row in np.random.default_rng(0).choice(FILLERS, (400, 60)))
    (tmp_path / "prose.txt").write_text("\r\n\r\n".join(lines))
    settings, data = planned(tiny, table, {"start": "ring", "day": "ring"}, steps=200, prose=tmp_path / "prose.txt")
    given = settings, settings.stages[0], TrainingData.of(data, 1, settings.network(settings.stages[0]))
    seen, unseen = (
        {row[-8:].tobytes() for row in one} for one in (given[2].train.prose[0], HeldOut(settings, data).prose)
    )
    assert len(unseen) == prose.HELD_OUT and not seen & unseen and seen & {row[-8:].tobytes() for row in data.prose}

    monkeypatch.setattr(sys.modules[fit.__module__], "SAVE_EVERY", 0.0)
    whole = fit(*given, None, snapshot := Snapshot(tmp_path, "sealed"))[0]
    with caplog.at_level(logging.INFO, "manifold_jax"):
        resumed = fit(*given, None, snapshot)[0]
    assert "going on from step 100" in caplog.text
    assert jax.tree.all(jax.tree.map(np.array_equal, whole.params, resumed.params))


@pytest.mark.parametrize(
    ("days", "plant", "options", "message"),
    [
        ([*DAYS[:4], "w1-w2"], {"day": "simplex"}, {}, "'w1-w2' of day is 3 tokens"),
        ([*DAYS[:3], "Hogmanay", "Yule"], {"day": "simplex"}, {}, "'Hogmanay' and 'Yule' of day are one token"),
        (DAYS, {"day": "helix"}, {}, "simplex or a closed curve"),
        (DAYS, {"day": "ring"}, {"layer": 3}, "up to 2"),
        (DAYS, {"day": "ring", "start": "ring"}, {"layer": {"day": 1, "start": 1}}, "needs a higher block"),
        (DAYS, {"move": "simplex", "start": "ring"}, {}, "Cannot tell which label"),
        ([*DAYS[:4], DAYS[0]], {"day": "ring", "start": "ring"}, {"layer": {"day": 2, "start": 1}}, "do not show how"),
        (DAYS, {"day": "ring"}, {"prose": "rows.csv"}, "distinct passages"),
        (DAYS, {"day": "ring"}, {"prose": "absent.txt"}, "Cannot read absent.txt"),
        (DAYS, {"day": "ring"}, {"prose": "rows.csv", "network": None}, "leave out --prose"),
    ],
)
def test_what_cannot_be_planted_is_refused_by_name(tiny, tmp_path, monkeypatch, days, plant, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mj.ManifoldError, match=message):
        mj.train(mj.load_data(prompts(tmp_path / "rows.csv", 400, days)), plant, "out", **{"network": tiny} | options)
    assert not (tmp_path / "out").exists()
