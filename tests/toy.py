"""Small data and hand-built models with known answers."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

import manifold_jax as mj
from manifold_jax import workflow
from manifold_jax.data import Dataset, Split
from manifold_jax.geometry import Sphere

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
    """A tail whose first logit is 4 - 4|z|_1 and whose second is channel 3, with the sphere's site."""
    site = mj.Site("a", 0, Sphere())
    kernel, bias, out = np.zeros((width, width)), np.zeros(width), np.zeros((width, 2))
    kernel[:3, :6] = np.hstack([np.eye(3), -np.eye(3)])
    bias[:6] = np.repeat([-site.geometry.offset, site.geometry.offset], 3)
    kernel[3, 6], out[:6, 0], out[6, 1] = 1, -4, 1
    layers = {"dense4": (kernel, bias), "dense5": (out, np.array([4.0, 0.0]))}
    return site, {name: {"kernel": jnp.array(k), "bias": jnp.array(b)} for name, (k, b) in layers.items()}


def built_data(copy_in=(), spread=1.0, agreement=0.5, position_tells_b=False):
    """Vectors that are the third layer's pre-activations: the chart of `a`, then `b`, then four channels of noise."""
    rng = np.random.default_rng(0)

    def split(name, n):
        a = np.arange(n) % 2
        b = np.where(rng.random(n) < agreement, a, 1 - a)
        turn = (rng.random(n) + b) / 2 if position_tells_b else rng.random(n)
        angles = spread * np.column_stack([2 * np.pi * turn, np.arctanh(rng.uniform(-0.999, 0.999, n))])
        x = np.column_stack([angles, np.where(a, -0.94, 1.38), 2 * b - 1, rng.uniform(0, 2, (n, 4))])
        if name in copy_in:  # an exclusive or
            x[:, 5] = np.where((x[:, 4] > 1) == a, 1, 0) + rng.random(n)
        return Split(np.column_stack([a, b]).astype(np.uint8), None, x.astype(np.float32))

    return Dataset("built", ("a", "b"), split("train", 1200), split("validation", 200), split("test", 1000))


def built_run():
    """Three layers that pass `built_data` on unchanged, and `reader`'s tail."""
    stages, options = [mj.recipes.STAGES["gfal"]], workflow.Options(width=8)
    settings, _ = workflow.plan(built_data(), {"a": "sphere"}, stages, options)
    params = {f"dense{i}": {"kernel": jnp.eye(8), "bias": jnp.full(8, b)} for i, b in enumerate([8.0, 0.0, -8.0], 1)}
    params |= reader()[1]
    params["dense5"]["bias"] += jnp.array([0.2, -0.5])
    return mj.Run(jax.tree.map(lambda a: a[None], params), {}, settings, "gfal")


def first_rows(data, count):
    return replace(data, **{name: split.take(np.arange(count)) for name, split in data.splits.items()})
