"""JAX settings that a command may choose for its own process, and a library may not."""

import contextlib
import os

import jax
import joblib

from manifold_jax.folders import cache_folder


def configure_jax() -> None:
    """Make each CPU core a device, and keep compiled programs for the next command. The user's settings win."""
    if jax.config.values["jax_num_cpu_devices"] < 0 and "device_count" not in os.environ.get("XLA_FLAGS", ""):
        with contextlib.suppress(RuntimeError):  # a notebook that calls `main` has started its devices already
            jax.config.update("jax_num_cpu_devices", joblib.cpu_count())
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
