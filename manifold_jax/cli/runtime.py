"""JAX settings that a command may choose for its own process, and a library may not."""

import contextlib
import os
import re
import sys
import warnings
from typing import Any

import jax
import joblib

from manifold_jax.folders import cache_folder

_SHOW_WARNING = warnings.showwarning


def configure_jax() -> None:
    """Make each CPU core a device, and keep compiled programs for the next command. The user's settings win."""
    sys.unraisablehook = _unraisable
    if jax.config.values["jax_num_cpu_devices"] < 0 and "device_count" not in os.environ.get("XLA_FLAGS", ""):
        with contextlib.suppress(RuntimeError):  # a notebook that calls `main` has started its devices already
            jax.config.update("jax_num_cpu_devices", joblib.cpu_count())
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        warnings.showwarning = _heal_cache


def _unraisable(event: Any) -> None:
    """When Orbax meets a damaged file, its other reads find their loop closed. The one error has been reported."""
    if str(event.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(event)


def _heal_cache(message: Warning | str, *where: Any, **more: Any) -> None:
    """JAX compiles again when its cache fails, but keeps a damaged entry and warns of it for ever. Delete that."""
    failed = re.match(r"Error (reading|writing) persistent compilation cache entry for '(\w+)'", str(message))
    if not failed:
        return _SHOW_WARNING(message, *where, **more)
    with contextlib.suppress(OSError):
        for entry in (cache_folder() / "compiled").glob(f"{failed[2]}-*"):
            entry.unlink()
