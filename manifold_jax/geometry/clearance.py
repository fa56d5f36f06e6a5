"""Whether a shape keeps clear of itself."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array

from manifold_jax.errors import ManifoldError
from manifold_jax.geometry.base import Geometry, lattice

MOST, ROOMY = 0.05, 0.005  # the overlap that is refused, and that of default and suggested radii
ANCHORS = 8192


@partial(jax.jit, static_argnums=0)
def _overlap(shape: Geometry, inner: Array, outer: Array) -> Array:
    return jnp.mean(shape.radius(shape.point(lattice(ANCHORS), outer)) < (inner + outer) / 2)


def overlap(shape: Geometry) -> float:
    """The share of outer anchors that lie nearer the inner radius than the outer."""
    return float(_overlap(shape, shape.inner, shape.outer))


def roomy_radii(shape: Geometry, inner: float, outer: float) -> tuple[float, float]:
    """The largest round radii, in about this ratio and up to these, at which the shape hardly overlaps."""
    for step in range(100):
        radii = float(f"{inner * 0.93**step:.2g}"), float(f"{outer * 0.93**step:.2g}")
        if radii[0] < radii[1] and _overlap(shape, *radii) <= ROOMY:
            return radii
    raise ManifoldError(f"The {shape.name} runs along itself, so no tube fits. Take the curve round only once.")


def check_overlap[G: Geometry](shape: G) -> G:
    if (share := overlap(shape)) > MOST:
        inner, outer = roomy_radii(shape, shape.inner, shape.outer)
        raise ManifoldError(
            f"The {shape.name} overlaps itself: {share:.1%} of its negatives would lie among its positives, and "
            f"the limit is {MOST:.0%}. These radii would work: inner={inner},outer={outer}."
        )
    return shape
