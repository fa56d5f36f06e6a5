import jax
import numpy as np
import pytest

import manifold_jax as mj
from tests.toy import toy_data


@pytest.fixture(scope="session", autouse=True)
def compiled_programs(request):
    """Keep compiled programs between tests, processes and runs of the suite."""
    jax.config.update("jax_compilation_cache_dir", str(request.config.cache.mkdir("compiled")))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


@pytest.fixture(scope="session")
def data():
    return toy_data()


@pytest.fixture(scope="session")
def ladder_folder(data, tmp_path_factory):
    """A short ladder of two seeds, with `a` on the sphere. Tests must not change it."""
    folder = tmp_path_factory.mktemp("ladder")
    mj.ladder(data, {"a": "sphere"}, folder, seeds=2, steps=400, batch_size=64)
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(0)
