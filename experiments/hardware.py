"""The line that names the machine beside a timing."""

import platform

import jax
import joblib


def hardware() -> str:
    device = jax.devices()[0].device_kind
    return f"{platform.system()} {platform.machine()}, {joblib.cpu_count()} cores; jax {jax.__version__} on {device}"
