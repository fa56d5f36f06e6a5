"""A dense layer's product, with a weight gradient that XLA's fast CPU kernels accept."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array

_dot = partial(jnp.dot, precision=jax.lax.Precision.HIGHEST)


def dense_product(x: Array, kernel: Array, dimensions: object = None, precision: object = None) -> Array:
    """`x @ kernel` for a batch of rows, with the signature that `nn.Dense` calls."""
    return _product(x, kernel)


def _backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    # A product with a transposed left side runs at half speed. The barriers keep XLA from making one of this.
    x, kernel = saved
    flipped = _dot(jax.lax.optimization_barrier(gradient.T), x)
    return _dot(gradient, kernel.T), jax.lax.optimization_barrier(flipped).T


_product = jax.custom_vjp(lambda x, kernel: _dot(x, kernel))
_product.defvjp(lambda x, kernel: (_dot(x, kernel), (x, kernel)), _backward)
