"""Names and downloads, against a stand-in for the hub that serves a tiny model."""

import shutil
from fnmatch import fnmatch
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import errors

import manifold_jax as mj
from manifold_jax.encoder import DEFAULT_ENCODER, encoder_name, names
from tests.test_encoder_folders import CONFIG, MODULES, NORMALIZE, ON_TOKENS, TEXTS, VOCABULARY, edit, write_model

NAME, COMMIT = "sentence-transformers/tiny", 40 * "a"


class Hub:
    """As the real client does, it keeps the list of files with a snapshot, and offline returns what it has."""

    def __init__(self, folder):
        self.model, self.repo = write_model(folder / "remote"), folder / "hub" / "models--sentence-transformers--tiny"
        self.snapshot = self.repo / "snapshots" / COMMIT
        self.online, self.listed, self.requests = True, False, 0

    def files(self):
        return [str(path.relative_to(self.model)) for path in self.model.rglob("*.*")]

    def snapshot_download(self, name, allow_patterns, revision=None):
        self.requests += 1
        if name != NAME:
            raise errors.LocalEntryNotFoundError(name)
        if self.online:
            self.listed = True
            edit(self.repo, {"refs/main": COMMIT})
            for file in self.files():
                if any(fnmatch(file, pattern) for pattern in allow_patterns):
                    (self.snapshot / file).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(self.model / file, self.snapshot / file)
        return str(self.snapshot)

    def get_cached_repo_tree(self, name, revision):
        if not self.listed:
            raise errors.CachedRepoTreeNotFoundError(name)
        return [SimpleNamespace(path=file) for file in self.files()]


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    hub = Hub(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MANIFOLD_JAX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", hub.snapshot_download)
    monkeypatch.setattr(huggingface_hub, "get_cached_repo_tree", hub.get_cached_repo_tree)
    return hub


@pytest.mark.parametrize(
    ("given", "full"),
    [
        ("all-MiniLM-L6-v2", DEFAULT_ENCODER),
        ("bert-base-uncased", "google-bert/bert-base-uncased"),
        ("bert-base-nli-mean-tokens", "sentence-transformers/bert-base-nli-mean-tokens"),
        ("roberta-base", "roberta-base"),
        ("intfloat/e5-small-v2", "intfloat/e5-small-v2"),
    ],
)
def test_a_name_is_completed_unless_it_is_a_folder(tmp_path, given, full):
    assert encoder_name(given) == encoder_name(full) == full
    (tmp_path / given).mkdir(parents=True)
    assert encoder_name(given) == str(tmp_path.resolve() / given)


def test_the_names_with_no_owner_are_those_of_sentence_transformers():
    theirs = pytest.importorskip("sentence_transformers.util.misc").ORIGINAL_TRANSFORMER_MODELS
    assert set(names.OWNERLESS.split()) == set(theirs)


@pytest.mark.parametrize("path", ["modle", "./modle", "models/tiny", "/no/such/model", "~nobody-here/model", 300 * "a"])
def test_a_mistyped_folder_is_named_as_it_was_typed(path):
    with pytest.raises(mj.ManifoldError, match=f"'{path}' is (not|neither) a folder.*Check the path"):
        mj.embed(TEXTS, path)


@pytest.mark.parametrize(
    "changes",
    [{}, {MODULES: None}, {NORMALIZE: ON_TOKENS}, {"tokenizer.json": None, "vocab.txt": "\n".join(VOCABULARY)}],
    ids=["usual", "plain BERT", "Normalize", "word list"],
)
def test_a_model_is_downloaded_once_with_all_that_matters(hub, changes):
    edit(hub.model, changes)
    np.testing.assert_array_equal(mj.embed(TEXTS, "tiny"), mj.embed(TEXTS, hub.model))
    requests = hub.requests
    mj.embed(["Another text."], "tiny")
    mj.embed(["Another text."], NAME)
    assert hub.requests == requests > 0


@pytest.mark.parametrize(("file", "listed"), [(MODULES, False), (MODULES, True), (NORMALIZE, True)])
def test_part_of_a_model_is_not_taken_for_the_whole(hub, file, listed):
    edit(hub.model, {NORMALIZE: ON_TOKENS})
    whole = mj.embed(TEXTS, NAME)
    hub.online, hub.listed = False, listed
    np.testing.assert_array_equal(mj.embed(TEXTS, NAME), whole)
    edit(hub.snapshot, {file: None})
    assert np.abs(mj.embed(TEXTS, hub.snapshot) - whole).max() > 1e-3  # control: the file matters
    with pytest.raises(mj.ManifoldError, match="could not be downloaded"):
        mj.embed(TEXTS, NAME)
    hub.online = True
    np.testing.assert_array_equal(mj.embed(TEXTS, NAME), whole)


def test_a_model_is_refused_before_its_weights_are_downloaded(hub):
    edit(hub.model, {CONFIG: {"model_type": "mpnet"}})
    with pytest.raises(mj.ManifoldError, match="mpnet"):
        mj.embed(TEXTS, NAME)
    assert (hub.snapshot / CONFIG).exists() and not list(hub.snapshot.glob("*.safetensors"))
