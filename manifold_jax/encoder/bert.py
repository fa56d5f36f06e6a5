"""BERT's forward pass and pooling, over rows that hold several texts each."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from manifold_jax.encoder.layers import Weights, attend, dense, norm
from manifold_jax.encoder.packing import Packed
from manifold_jax.encoder.settings import Config


@partial(jax.jit, static_argnames=("settings", "depth"))
def states(weights: Weights, batch: Packed, settings: Config, depth: int) -> Float[Array, "token width"]:
    """Every token's state after so many blocks."""
    x = weights["words"][batch.tokens.ravel()] + weights["types"][0] + weights["positions"][batch.positions.ravel()]
    return _through(weights, batch, settings, norm(weights["norm"], x, settings), range(depth))


def _through(weights: Weights, batch: Packed, settings: Config, x: Array, layers: range) -> Array:
    same_text = batch.segments[:, :, None] == batch.segments[:, None, :]

    def step(index: Array, x: Array) -> Array:
        return block(jax.tree.map(lambda stacked: stacked[index], weights["layers"]), x, same_text, settings)

    return jax.lax.fori_loop(layers.start, layers.stop, step, x)


@partial(jax.jit, static_argnames=("settings", "depth"))
def encode(
    weights: Weights, batch: Packed, settings: Config, x: Any = None, depth: int = 0
) -> Float[Array, "segment width"]:
    """Row `i` is the vector of segment `i`. Rows past the last segment are zero. `x` is the `states` at a depth."""
    positions, segments = jnp.ravel(batch.positions), jnp.ravel(batch.segments)
    x = states(weights, batch, settings, depth) if x is None else x
    x = _through(weights, batch, settings, x, range(depth, settings.layers))
    if settings.normalise_tokens:
        x = _unit(x)
    if settings.pooling == "cls":
        segments = jnp.where(positions == 0, segments, -1)
    total = partial(jax.ops.segment_sum, segment_ids=segments, num_segments=len(x))  # drops segment -1
    pooled = total(x) / jnp.maximum(total(jnp.ones_like(x[:, :1])), 1)
    return _unit(pooled) if settings.normalise else pooled


def _unit(x: Float[Array, "n width"]) -> Float[Array, "n width"]:
    return x / jnp.maximum(jnp.linalg.norm(x, axis=-1, keepdims=True), 1e-12)


def block(
    layer: Weights, x: Float[Array, "token width"], same_text: Bool[Array, "row n n"], settings: Config
) -> Float[Array, "token width"]:
    return finished(layer, x, attend(dense(layer["qkv"], x), same_text, settings.heads), settings)


def finished(layer: Weights, x: Array, attended: Array, settings: Config) -> Array:
    """A block's output, from its input and its heads' output."""
    x = norm(layer["attention_norm"], x + dense(layer["attention_out"], attended), settings)
    return norm(layer["output_norm"], x + dense(layer["down"], gelu(dense(layer["up"], x))), settings)


def gelu(x: Array) -> Array:
    """The exact one. jax.nn's uses the slower erfc."""
    return 0.5 * x * (1 + jax.lax.erf(x / math.sqrt(2)))
