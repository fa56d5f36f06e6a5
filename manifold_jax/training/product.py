"""The dense layers' products, in the forms that train fastest."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array

from manifold_jax.losses.forward import Reader
from manifold_jax.model import Site
from manifold_jax.training.weights import Tree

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


def shared_reader(params: Tree, site: Site, hidden: Array) -> Reader:
    """The tail as a function of one site's code. The other channels are multiplied once, however many codes follow."""
    first, second = params["dense4"], params["dense5"]
    rest = _product(site.with_code(hidden, jnp.zeros(3)), first["kernel"]) + first["bias"]

    def read(code: Array) -> Array:
        moved = _product(code.reshape(-1, 3), first["kernel"][site.start : site.start + 3])
        inner = jax.nn.relu(rest + moved.reshape(*code.shape[:-1], -1)).reshape(moved.shape)
        return (_product(inner, second["kernel"]) + second["bias"]).reshape(*code.shape[:-1], -1)

    return read
