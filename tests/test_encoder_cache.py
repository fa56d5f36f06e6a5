"""The vector cache, in front of a stub that records what it is asked to compute."""

import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import manifold_jax as mj
from manifold_jax.encoder import cache, compute

TEXTS = [f"text {number}" for number in range(20)]


def vector(text):
    return np.random.default_rng(zlib.crc32(text.encode())).random(384, np.float32)


def check(texts):
    np.testing.assert_array_equal(mj.embed(texts), [vector(text) for text in texts])


@pytest.fixture(autouse=True)
def computed(tmp_path, monkeypatch):
    monkeypatch.setenv("MANIFOLD_JAX_CACHE", str(tmp_path))
    seen = []

    def stub(source, texts):
        for text in texts:
            if text == "interrupt":
                raise KeyboardInterrupt
            seen.append(text)
            yield [cache.Entry(text, vector(text), False)]

    monkeypatch.setattr(compute, "compute", stub)
    return seen


@pytest.fixture
def warm_file(tmp_path, computed):
    check(TEXTS)
    computed.clear()
    (path,) = tmp_path.glob("*.sqlite")
    return path


def test_each_text_is_computed_once(computed, monkeypatch):
    monkeypatch.setattr(cache, "TEXTS_A_QUERY", 2)
    check(["a", "b", "a"])
    check(["b", "c", "a", "A"])
    assert computed == ["a", "b", "c", "A"]


def test_an_interrupted_job_keeps_what_it_finished(computed):
    with pytest.raises(KeyboardInterrupt):
        mj.embed(["a", "b", "interrupt", "c"])
    check(["a", "b", "c"])
    assert computed == ["a", "b", "c"]


def test_an_interrupted_write_leaves_nothing(warm_file):
    def entries():
        yield cache.Entry("half", vector("half"), False)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.write(warm_file, entries())
    assert [entry.text for entry in cache.read(warm_file, ["half", TEXTS[0]])] == [TEXTS[0]]


def test_concurrent_writers_agree(computed):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, [TEXTS, TEXTS[::-1], TEXTS[::2], TEXTS[5:]]))
    computed.clear()
    check(TEXTS)
    assert not computed


def test_a_flipped_bit_is_recomputed(warm_file, computed):
    content = bytearray(warm_file.read_bytes())
    content[content.index(vector(TEXTS[3]).tobytes()[:16])] ^= 1
    warm_file.write_bytes(content)
    check(TEXTS)
    check(TEXTS)
    assert computed == [TEXTS[3]]


@pytest.mark.parametrize("damage", [lambda content: content[:9000], lambda content: content[::-1]])
def test_a_damaged_file_gives_a_remedy_that_works(warm_file, damage):
    warm_file.write_bytes(damage(warm_file.read_bytes()))
    with pytest.raises(mj.ManifoldError, match=f"{warm_file.name} is damaged.*Delete"):
        mj.embed(TEXTS)
    warm_file.unlink()
    check(TEXTS)


@pytest.mark.parametrize("pragma", ["query_only = ON", "max_page_count = 1"], ids=["read-only", "full"])
def test_a_cache_that_cannot_grow_still_answers_what_it_holds(warm_file, monkeypatch, pragma):
    class Limited(sqlite3.Connection):  # file modes would not stop the root user
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            self.execute(f"PRAGMA {pragma}")

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Limited))
    check(TEXTS)
    with pytest.raises(mj.ManifoldError, match=r"Cannot write.*MANIFOLD_JAX_CACHE"):
        mj.embed([text + " again" for text in TEXTS])


def test_a_folder_that_cannot_be_made(warm_file, monkeypatch):
    monkeypatch.setenv("MANIFOLD_JAX_CACHE", str(warm_file / "below"))
    with pytest.raises(mj.ManifoldError, match="Cannot write"):
        mj.embed(TEXTS)
