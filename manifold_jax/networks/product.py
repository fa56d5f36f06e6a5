"""Dense layers in the form that trains fastest."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.networks.base import Tree


def _backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    # A product with a transposed left side runs at half speed. The barriers keep XLA from making one of this.
    x, kernel = saved
    flipped = jax.lax.optimization_barrier(gradient.T) @ x
    return gradient @ kernel.T, jax.lax.optimization_barrier(flipped).T


product = jax.custom_vjp(lambda x, kernel: x @ kernel)  # of a batch of rows
product.defvjp(lambda x, kernel: (x @ kernel, (x, kernel)), _backward)


def dense(layer: Tree, x: Array) -> Array:
    return product(x, layer["kernel"]) + layer["bias"]


def fresh_layers(key: PRNGKeyArray, shapes: Sequence[tuple[int, int, float]]) -> list[Tree]:
    """Flax's layer for each (inputs, outputs, size), times that size. One draw compiles sooner than many."""
    ends = np.cumsum([inputs * outputs for inputs, outputs, _ in shapes])
    draws = jnp.split(jax.nn.initializers.lecun_normal()(key, (1, ends[-1]))[0], ends[:-1])
    return [
        {"kernel": size / inputs**0.5 * draw.reshape(inputs, outputs), "bias": jnp.zeros(outputs)}
        for (inputs, outputs, size), draw in zip(shapes, draws, strict=True)
    ]
