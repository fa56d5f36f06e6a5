"""Where cached files live."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """`MANIFOLD_JAX_CACHE` if set, else `embeddings_cache/` in a checkout, else the user's cache folder."""
    if chosen := os.environ.get("MANIFOLD_JAX_CACHE"):
        return Path(chosen).expanduser()
    in_checkout = Path(__file__).resolve().parents[1] / "embeddings_cache"
    return in_checkout if in_checkout.is_dir() else platformdirs.user_cache_path("manifold-jax")
