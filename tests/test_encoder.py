"""The real default model: its vectors, its inputs and what it imports."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import manifold_jax as mj
from manifold_jax.data.dataset import Dataset, Split
from manifold_jax.encoder import DEFAULT_ENCODER, bert, compute, embed_dataset, packing
from manifold_jax.encoder.source import find_source

TOLERANCE = 1e-5
SHORT = ["The cat sat on the mat.", "", " \n", "Привет, München! 日本語のテキスト 😀", "a [SEP] b\0c"]
AT_LIMIT, OVER_LIMIT = "word " * 254, "word " * 255
TEXTS = [*SHORT, AT_LIMIT, OVER_LIMIT, " ".join(f"Item {number} is late." for number in range(200))]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MANIFOLD_JAX_CACHE", str(tmp_path / "cache"))


def uncached(texts):
    entries = [entry for batch in compute.compute(find_source(DEFAULT_ENCODER), texts) for entry in batch]
    vectors = {entry.text: entry.vector for entry in entries}
    return np.stack([vectors[text] for text in texts])


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_matches_sentence_transformers():
    reference = pytest.importorskip("sentence_transformers").SentenceTransformer(DEFAULT_ENCODER)
    ours = mj.embed(TEXTS)
    assert np.abs(ours - reference.encode(TEXTS)).max() < TOLERANCE
    reference.max_seq_length = 128  # control: the limit that tokenizer.json gives
    assert np.abs(ours - reference.encode(TEXTS)).max() > 100 * TOLERANCE


@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L12-v2",
        "intfloat/e5-small-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ],
)
def test_other_encoders_match_sentence_transformers(name):
    expected = pytest.importorskip("sentence_transformers").SentenceTransformer(name).encode(TEXTS)
    assert np.abs(mj.embed(TEXTS, name) - expected).max() < TOLERANCE < np.abs(mj.embed(TEXTS) - expected).max() / 100


def test_another_architecture_is_refused_with_a_pointer_to_vectors():
    with pytest.raises(mj.ManifoldError, match=r"'mpnet'.*\.npz"):
        mj.embed(["Hello"], "sentence-transformers/all-mpnet-base-v2")


def test_matches_values_recorded_from_sentence_transformers():
    recorded = np.array(
        [
            [0.1302371, -0.0157728, -0.0367167, 0.0579864],
            [-0.1188383, 0.0482987, -0.0025481, -0.0110112],
            [0.0387675, 0.1106521, 0.0625175, -0.0692189],
            [0.0314014, 0.0116675, 0.0241713, 0.0107938],
        ]
    )
    ours = mj.embed(TEXTS)
    assert ours.shape == (len(TEXTS), 384) and ours.dtype == np.float32
    assert np.abs(ours[[0, 1, 3, 7], :4] - recorded).max() < TOLERANCE
    assert np.abs(mj.embed(["The cat sat on the mat"])[0, :4] - recorded[0]).max() > 100 * TOLERANCE


def test_neighbours_do_not_change_a_vector(monkeypatch):
    alone = np.concatenate([uncached([text]) for text in SHORT])
    assert np.abs(uncached(TEXTS)[: len(SHORT)] - alone).max() < TOLERANCE
    monkeypatch.setattr(compute, "TEXTS_A_CHUNK", 2)
    assert np.abs(uncached(SHORT) - alone).max() < TOLERANCE

    def unmasked(weights, batch, *rest):
        merged = batch._replace(segments=np.minimum(batch.segments, 0))
        return bert.encode(weights, merged, *rest)

    monkeypatch.setattr(compute, "encode", unmasked)  # control: texts that share a row see each other
    assert np.abs(uncached(SHORT[:2])[0] - alone[0]).max() > 100 * TOLERANCE


@pytest.mark.parametrize("longest", [2, 30, 129, 256, 700])
def test_packing_keeps_every_token_in_one_shape(longest):
    rng = np.random.default_rng(longest)
    texts = [rng.integers(1, 99, rng.integers(longest + 1)).tolist() for _ in range(300)]
    batches = packing.pack(texts)
    assert len({batch.tokens.shape for _, batch in batches}) == 1
    assert sorted(index for members, _ in batches for index in members) == list(range(len(texts)))
    for members, batch in batches:
        for segment, index in enumerate(members):
            assert batch.tokens[batch.segments == segment].tolist() == texts[index]
            assert batch.positions[batch.segments == segment].tolist() == list(range(len(texts[index])))
    assert sum(batch.tokens.size for _, batch in batches[:-1]) < 1.1 * sum(map(len, texts)) + len(texts)


def test_truncation_is_counted_with_a_cold_and_a_warm_cache(caplog):
    mj.embed([AT_LIMIT])
    assert not caplog.messages
    for _ in range(2):
        mj.embed([OVER_LIMIT, AT_LIMIT, OVER_LIMIT])
    assert caplog.messages == 2 * ["2 of 3 texts were truncated to the encoder's limit of 256 tokens."]


def test_the_short_name_shares_the_vectors_the_cache_and_the_record(tmp_path):
    np.testing.assert_array_equal(mj.embed(SHORT, "all-MiniLM-L6-v2"), mj.embed(SHORT))
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["vectors-81985a58bd458aa4f5e0f7ef.sqlite"]
    split = Split(np.zeros((1, 1), np.uint8), ("a",))
    assert embed_dataset(Dataset("toy", ("a",), split, split, split), "all-MiniLM-L6-v2").encoder == DEFAULT_ENCODER


def test_no_texts():
    assert mj.embed([]).shape == (0, 384)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one text", "not one string"),
        ({"a", "b"}, "not a set"),
        (iter(["a", None]), "Text 1 is a NoneType"),  # an iterator gets past the tests' own type checks
        (["\ud800"], "Text 0 is not valid Unicode"),
    ],
)
def test_bad_texts_are_refused(texts, message):
    with pytest.raises(mj.ManifoldError, match=message):
        mj.embed(texts)


def test_embed_dataset_fills_only_what_is_missing():
    def split(texts, x=None):
        return Split(np.zeros((len(texts), 1), np.uint8), tuple(texts), x)

    given = np.ones((1, 384), np.float32)
    filled = embed_dataset(Dataset("toy", ("a",), split(SHORT[:3]), split(["b"], given), split(SHORT[3:])))
    np.testing.assert_array_equal(np.concatenate([filled.train.x, filled.test.x]), mj.embed(SHORT))
    assert filled.validation.x is given
    assert embed_dataset(filled, "no/such/encoder") is filled
    with pytest.raises(mj.ManifoldError, match="train split has neither"):
        embed_dataset(Dataset("toy", ("a",), Split(np.zeros((1, 1), np.uint8)), split([]), split([])))


@pytest.mark.parametrize("setup", ["pass", "sys.modules['torch'] = None"], ids=["as is", "torch absent"])
def test_only_a_cold_cache_imports_the_model_and_nothing_imports_torch(setup):
    mj.embed([])  # downloads the model if need be
    code = f"""import json, sys; {setup}
def no_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("used the network")
sys.addaudithook(no_network)
import manifold_jax as mj
mj.embed(["a text"], "all-MiniLM-L6-v2")
print(json.dumps([name for name in ("jax", "transformers", "torch") if sys.modules.get(name)]))"""
    cold, warm = python(code), python(code)
    assert (cold.returncode, warm.returncode) == (0, 0), cold.stderr + warm.stderr
    assert json.loads(cold.stdout) == ["jax", "transformers"] and "PyTorch" not in cold.stderr
    assert json.loads(warm.stdout) == []


def test_no_network_and_no_model_gives_one_message(tmp_path):
    code = """import manifold_jax as mj
try: mj.embed(["a text"])
except mj.ManifoldError as error: print(error)"""
    done = python(code, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "hub"))
    assert "could not be downloaded" in done.stdout and done.stdout.count("\n") == 1
