"""BERT's forward pass and pooling, over rows that hold several texts each."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from manifold_jax.encoder.packing import Packed
from manifold_jax.encoder.settings import Config

Weights = dict[str, Any]
Affine = tuple[Array, Array]

matmul = partial(jnp.matmul, precision="highest")


@partial(jax.jit, static_argnames="settings")
def encode(weights: Weights, batch: Packed, settings: Config) -> Float[Array, "segment width"]:
    """Row `i` is the vector of segment `i`. Rows past the last segment are zero."""
    positions, segments = jnp.ravel(batch.positions), jnp.ravel(batch.segments)
    x = weights["words"][batch.tokens.ravel()] + weights["types"][0] + weights["positions"][positions]
    x = _norm(weights["norm"], x, settings)
    same_text = batch.segments[:, :, None] == batch.segments[:, None, :]
    x, _ = jax.lax.scan(lambda x, layer: (_layer(layer, x, same_text, settings), None), x, weights["layers"])

    if settings.normalise_tokens:
        x = _unit(x)
    if settings.pooling == "cls":
        segments = jnp.where(positions == 0, segments, -1)
    total = partial(jax.ops.segment_sum, segment_ids=segments, num_segments=len(x))  # drops segment -1
    pooled = total(x) / jnp.maximum(total(jnp.ones_like(x[:, :1])), 1)
    return _unit(pooled) if settings.normalise else pooled


def _unit(x: Float[Array, "n width"]) -> Float[Array, "n width"]:
    return x / jnp.maximum(jnp.linalg.norm(x, axis=-1, keepdims=True), 1e-12)


def _layer(
    layer: Weights, x: Float[Array, "token width"], same_text: Bool[Array, "row n n"], settings: Config
) -> Float[Array, "token width"]:
    attended = _attend(_dense(layer["qkv"], x), same_text, settings.heads)
    x = _norm(layer["attention_norm"], x + _dense(layer["attention_out"], attended), settings)
    wide = _dense(layer["up"], x)
    wide = 0.5 * wide * (1 + jax.lax.erf(wide / math.sqrt(2)))  # exact GELU; jax.nn's uses the slower erfc
    return _norm(layer["output_norm"], x + _dense(layer["down"], wide), settings)


def _attend(
    qkv: Float[Array, "token three_widths"], same_text: Bool[Array, "row n n"], heads: int
) -> Float[Array, "token width"]:
    query, key, value = qkv.reshape(*same_text.shape[:2], 3, heads, -1).transpose(2, 0, 3, 1, 4)
    scores = matmul(query / math.sqrt(query.shape[-1]), key.mT)
    scores = jnp.where(same_text[:, None], scores, -jnp.inf)  # every token sees itself, padding included
    shares = jnp.exp(scores - scores.max(-1, keepdims=True))
    mixed = matmul(shares, value) / shares.sum(-1, keepdims=True)  # softmax, dividing the smaller array
    return mixed.swapaxes(1, 2).reshape(len(qkv), -1)


def _dense(affine: Affine, x: Float[Array, "token inputs"]) -> Float[Array, "token outputs"]:
    kernel, bias = affine
    return matmul(x, kernel) + bias[None]


def _norm(affine: Affine, x: Float[Array, "token width"], settings: Config) -> Float[Array, "token width"]:
    scale, bias = affine
    x = x - x.mean(-1, keepdims=True)
    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + settings.epsilon) * scale[None] + bias[None]
