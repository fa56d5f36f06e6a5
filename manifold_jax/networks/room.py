"""Room in a pretrained GPT-2 for weights of our own.

It gives up the heads and units that ordinary text misses least. Their neighbours take over what they can of that work.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jaxtyping import Array

from manifold_jax.encoder.settings import Config
from manifold_jax.networks import gpt2
from manifold_jax.networks.base import Tree

SURVEYED = 4  # batches of ordinary text that decide which units are given up
RIDGE = 0.1  # of the mean variance, in the fit that replaces it


class Room(NamedTuple):
    blocks: list[Tree]  # from the lowest up, with what is given up set to zero
    heads: Any  # [head, size]: the lowest block's channels that are free
    units: list[Any]  # for each block from the lowest, the MLP's free units


def room(config: Config, blocks: list[Tree], prose: Sequence[Array], heads: int, units: list[int]) -> Room:
    """`prose` is the lowest block's input on ordinary text, and `units` how many each block gives up."""
    blocks, size = [dict(block) for block in blocks], config.width // config.heads
    mixed = np.concatenate([_used(config, "heads", blocks[:1], x)[0] for x in prose])
    seen = [jax.device_get(_used(config, "units", blocks[: len(units)], x)) for x in prose[:SURVEYED]]
    wide = [np.concatenate(parts) for parts in zip(*seen, strict=True)]
    blocks[0]["attention_out"], channels = _without(blocks[0]["attention_out"], mixed, size, heads)
    free = []
    for depth, count in enumerate(units):
        blocks[depth]["down"], chosen = _without(blocks[depth]["down"], wide[depth], 1, count)
        free.append(chosen.ravel())
    return Room(blocks, channels, free)


def _without(affine: list, inputs: np.ndarray, size: int, count: int) -> tuple[list, np.ndarray]:
    """An affine map less the groups of its inputs that the others best predict, by least squares; and those groups."""
    kernel, bias, mean = np.asarray(affine[0]), np.asarray(affine[1]), inputs.mean(axis=0)
    scatter = np.asarray(_scatter(inputs - mean))
    inverse = scipy.linalg.inv(
        scatter + RIDGE * scatter.diagonal().mean() * np.eye(len(mean), dtype=np.float32), assume_a="pos"
    )
    groups = np.arange(len(mean)).reshape(-1, size)
    costs = kernel[groups] * np.linalg.solve(inverse[groups[:, :, None], groups[:, None]], kernel[groups])
    chosen = groups[np.argsort(costs.sum(axis=(1, 2)))[:count]]
    gone = chosen.ravel()
    left = kernel - inverse[:, gone] @ np.linalg.solve(inverse[np.ix_(gone, gone)], kernel[gone])
    left[gone] = 0
    return [left, bias + mean @ (kernel - left)], chosen


_scatter = jax.jit(lambda x: jnp.matmul(x.T, x, precision="highest"))


@partial(jax.jit, static_argnums=(0, 1))
def _used(config: Config, part: str, blocks: list[Tree], x: Array) -> list[Array]:
    found = gpt2.traced(config, blocks, x, jnp.zeros(x.shape[:2], int))
    return [one[part].reshape(-1, one[part].shape[-1]) for one in found]
