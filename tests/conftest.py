import os

import jax
import numpy as np
import pytest
from filelock import FileLock

import manifold_jax as mj
from tests.toy import toy_data

# Most of the suite's time goes on compiling. This is a fifth quicker, and the commands that tests start inherit it.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=1")


@pytest.fixture(scope="session", autouse=True)
def compiled_programs(request):
    """Keep compiled programs between tests, processes and runs of the suite."""
    jax.config.update("jax_compilation_cache_dir", str(request.config.cache.mkdir("compiled")))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    jax.devices()  # so that a command called in a test cannot change their number


@pytest.fixture(scope="session")
def data():
    return toy_data()


@pytest.fixture(scope="session")
def ladder_folder(data, tmp_path_factory, worker_id):
    """A short ladder of two seeds, with `a` on the sphere. Tests must not change it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "ladder"  # workers share it
    with FileLock(f"{folder}.lock"):
        if not (folder / "report.html").exists():
            mj.ladder(data, {"a": "sphere"}, folder, seeds=2, steps=1200, batch_size=64)
    return folder


@pytest.fixture(scope="module")
def scratch_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MANIFOLD_JAX_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def texts(tmp_path):
    """A folder of 400 and 100 sentences of the built-in corpus."""
    corpus = mj.load_data(labels=["country", "food"])
    for name, rows in ("train", 400), ("test", 100):
        split = corpus.splits[name]
        lines = [f"{text}\t{a}\t{b}" for text, (a, b) in zip(split.texts[:rows], split.labels, strict=False)]
        (tmp_path / f"{name}.tsv").write_text("\n".join(["text\tcountry\tfood", *lines]))
    return tmp_path
