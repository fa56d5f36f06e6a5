"""Local model folders: edited copies of the default model."""

import json

import numpy as np
import pytest

import manifold_jax as mj
from manifold_jax.encoder import DEFAULT_ENCODER
from manifold_jax.encoder.source import REQUIRED, WEIGHTS, find_source

TEXTS = ["A short one.", "", "This text has a good many more tokens than the limit that one test sets."]
POOLING = "1_Pooling/config.json"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MANIFOLD_JAX_CACHE", str(tmp_path / "cache"))
    original, copy = find_source(DEFAULT_ENCODER).folder, tmp_path / "model"
    (copy / "1_Pooling").mkdir(parents=True)
    for file in REQUIRED:
        (copy / file).write_bytes((original / file).read_bytes())
    (copy / WEIGHTS).symlink_to(original / WEIGHTS)
    return copy


def edit(path, **changes):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | changes))


def set_last_modules(folder, *modules):
    path = folder / "modules.json"
    path.write_text(json.dumps([*json.loads(path.read_text())[:2], *modules]))


def test_limit_pooling_and_normalisation_come_from_the_files(folder):
    sentence_transformers = pytest.importorskip("sentence_transformers")
    before = mj.embed(TEXTS, folder)
    edit(folder / "sentence_bert_config.json", max_seq_length=8)
    edit(folder / POOLING, pooling_mode_mean_tokens=False, pooling_mode_cls_token=True)
    set_last_modules(folder)
    expected = sentence_transformers.SentenceTransformer(str(folder)).encode(TEXTS)
    assert np.abs(mj.embed(TEXTS, folder) - expected).max() < 1e-5
    assert np.abs(before - expected).max() > 0.1


def test_a_folder_saved_by_the_installed_sentence_transformers(folder, tmp_path):
    reference = pytest.importorskip("sentence_transformers").SentenceTransformer(str(folder))
    reference.save(str(tmp_path / "saved"), create_model_card=False)
    assert find_source(tmp_path / "saved").settings.limit == 256
    assert np.abs(mj.embed(TEXTS, tmp_path / "saved") - reference.encode(TEXTS)).max() < 1e-5


def test_the_key_follows_content_and_not_place(folder, tmp_path):
    np.testing.assert_allclose(mj.embed(TEXTS, str(folder)), mj.embed(TEXTS), atol=1e-6)
    key = find_source(folder).key
    moved = folder.rename(tmp_path / "moved")
    assert find_source(moved).key == key
    weights = bytearray((moved / WEIGHTS).read_bytes())
    weights[-1] ^= 1
    (moved / WEIGHTS).unlink()
    (moved / WEIGHTS).write_bytes(weights)
    assert find_source(moved).key != key


@pytest.mark.parametrize(
    ("file", "changes", "cause"),
    [
        ("config.json", {"model_type": "mpnet"}, "architecture 'mpnet'"),
        ("config.json", {"hidden_act": "gelu_new"}, "activation"),
        ("config.json", {"position_embedding_type": "relative_key"}, "position embeddings"),
        ("config.json", {"is_decoder": True}, "is_decoder"),
        (POOLING, {"pooling_mode_max_tokens": True}, "pooling"),
        (POOLING, {"pooling_mode": "lasttoken"}, "pooling 'lasttoken'"),
        ("sentence_bert_config.json", {"do_lower_case": True}, "do_lower_case"),
        ("sentence_bert_config.json", {"tokenizer_args": {"do_lower_case": False}}, "overriding"),
        ("tokenizer_config.json", {"tokenizer_class": "BertJapaneseTokenizer"}, "tokenizer"),
        (
            "config_sentence_transformers.json",
            {"prompts": {"q": "Q: "}, "default_prompt_name": "q"},
            "prompt",
        ),
    ],
)
def test_what_is_not_computed_is_refused(folder, file, changes, cause):
    edit(folder / file, **changes)
    with pytest.raises(mj.ManifoldError, match=f"{cause}.*Use a model such as"):
        mj.embed(TEXTS, folder)


@pytest.mark.parametrize("module", ["sentence_transformers.models.Dense", "custom.Normalize"])
def test_another_module_is_refused(folder, module):
    set_last_modules(folder, {"path": "2_Extra", "type": module})
    with pytest.raises(mj.ManifoldError, match="has modules"):
        mj.embed(TEXTS, folder)


@pytest.mark.parametrize("file", ["modules.json", "tokenizer.json", WEIGHTS])
def test_a_missing_or_damaged_file_is_named(folder, file):
    (folder / file).unlink()
    with pytest.raises(mj.ManifoldError, match=file):
        mj.embed(TEXTS, folder)
    (folder / file).write_text("{ cut short")
    with pytest.raises(mj.ManifoldError, match=file.partition(".")[0]):
        mj.embed(TEXTS, folder)


def test_a_folder_that_does_not_exist(tmp_path):
    with pytest.raises(mj.ManifoldError, match="neither a folder nor a model"):
        mj.embed(TEXTS, tmp_path / "absent")
