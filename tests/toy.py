"""Small data and hand-built models with known answers."""

import jax.numpy as jnp
import numpy as np

from manifold_jax.data import Dataset, Split
from manifold_jax.geometry import Sphere
from manifold_jax.model import MLP, Site

NAMES = ("a", "b", "c", "d")


def toy_data(seed=0, rows=(2000, 400, 600), width=24):
    """Four independent labels, each a direction of a noisy vector."""
    rng = np.random.default_rng(seed)
    directions = np.linalg.qr(rng.normal(size=(width, len(NAMES))))[0].T

    def split(n):
        labels = rng.integers(0, 2, (n, len(NAMES)), dtype=np.uint8)
        x = 7.0 * labels @ directions + rng.normal(size=(n, width))
        return Split(labels, tuple(f"row {i} of {n}" for i in range(n)), x.astype(np.float32))

    return Dataset("toy", NAMES, *map(split, rows))


def reader(width=8):
    """A tail whose first logit is 4 - 4|z|_1 and whose second is channel 3, with the sphere's site and its model."""
    site = Site("a", 0, Sphere())
    kernel, bias, out = np.zeros((width, width)), np.zeros(width), np.zeros((width, 2))
    kernel[:3, :6] = np.hstack([np.eye(3), -np.eye(3)])
    bias[:6] = np.repeat([-site.geometry.offset, site.geometry.offset], 3)
    kernel[3, 6], out[:6, 0], out[6, 1] = 1, -4, 1
    model = MLP(2, (site,), width)
    layers = {"dense4": (kernel, bias), "dense5": (out, np.array([4.0, 0.0]))}
    return site, model, {name: {"kernel": jnp.array(k), "bias": jnp.array(b)} for name, (k, b) in layers.items()}
