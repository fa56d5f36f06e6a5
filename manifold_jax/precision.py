"""Training and its measures run in float32, so that a run does not depend on `JAX_ENABLE_X64`."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax


@contextmanager
def single_precision() -> Iterator[None]:
    """Also a decorator. It binds this thread only."""
    with jax.enable_x64(False):
        yield
