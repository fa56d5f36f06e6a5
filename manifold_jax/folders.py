"""Where cached files live, and how a file is written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedWriter
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """`MANIFOLD_JAX_CACHE` if set, else `embeddings_cache/` in a checkout, else the user's cache folder."""
    if chosen := os.environ.get("MANIFOLD_JAX_CACHE"):
        return Path(chosen).expanduser()
    in_checkout = Path(__file__).resolve().parents[1] / "embeddings_cache"
    return in_checkout if in_checkout.is_dir() else platformdirs.user_cache_path("manifold-jax")


@contextmanager
def written(path: Path) -> Iterator[BufferedWriter]:
    """A file that takes its name only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f"{path.name}.part")
    try:
        with part.open("wb") as file:
            yield file
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
