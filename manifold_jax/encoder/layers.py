"""The layers that every transformer here is made of."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from manifold_jax.encoder.settings import Config

Weights = dict[str, Any]
Affine = Sequence[Any]  # a kernel or a scale, and a bias

matmul = partial(jnp.matmul, precision="highest")
einsum = partial(jnp.einsum, precision="highest")


def attend_one(
    qkv: Affine,
    x: Float[Array, "n width"],
    tokens: Float[Array, "n t width"],
    seen: Bool[Array, "n t"],
    settings: Config,
) -> Float[Array, "n width"]:
    """`attend` for one token of each text. It projects the query and the mixed tokens, and not each token."""
    query, key, value = (part.reshape(settings.width, settings.heads, -1) for part in jnp.split(qkv[0], 3, axis=1))
    asked = einsum("nd,dhe->nhe", x, query) + qkv[1][: settings.width].reshape(settings.heads, -1)
    scores = einsum("nhd,ntd->nht", einsum("nhe,dhe->nhd", asked / math.sqrt(asked.shape[-1]), key), tokens)
    mixed = matmul(jax.nn.softmax(jnp.where(seen[:, None], scores, -jnp.inf)), tokens)
    return einsum("nhd,dhe->nhe", mixed, value).reshape(x.shape) + qkv[1][2 * settings.width :]


def attend(
    qkv: Float[Array, "token three_widths"], same_text: Bool[Array, "row n n"], heads: int
) -> Float[Array, "token width"]:
    query, key, value = qkv.reshape(*same_text.shape[:2], 3, heads, -1).transpose(2, 0, 3, 1, 4)
    scores = matmul(query / math.sqrt(query.shape[-1]), key.mT)
    scores = jnp.where(same_text[:, None], scores, -jnp.inf)  # every token sees itself, padding included
    shares = jnp.exp(scores - scores.max(-1, keepdims=True))
    mixed = matmul(shares, value) / shares.sum(-1, keepdims=True)  # softmax, dividing the smaller array
    return mixed.swapaxes(1, 2).reshape(len(qkv), -1)


def dense(affine: Affine, x: Float[Array, "*token inputs"]) -> Float[Array, "*token outputs"]:
    kernel, bias = affine
    return matmul(x, kernel) + bias[None]


def norm(affine: Affine, x: Float[Array, "*token width"], settings: Config) -> Float[Array, "*token width"]:
    scale, bias = affine
    x = x - x.mean(-1, keepdims=True)
    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + settings.epsilon) * scale[None] + bias[None]


def with_units(block: Weights, units: Any, up: list, down: list) -> Weights:
    """A block with these units of its MLP replaced. The bias in `down` is added to its own."""
    (kernel, bias), (out, shift) = jax.tree.map(jnp.asarray, (block["up"], block["down"]))
    return block | {
        "up": [kernel.at[:, units].set(up[0]), bias.at[units].set(up[1])],
        "down": [out.at[units].set(down[0]), shift + down[1]],
    }
