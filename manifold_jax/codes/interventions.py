"""Edits of a planted layer. Each is pure, returns a new layer for the tail, and maps over leading axes."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from manifold_jax.codes.site import Site, paired_rows
from manifold_jax.errors import ManifoldError


def replace(site: Site, h: Float[ArrayLike, "... width"], z: Float[ArrayLike, "... 3"]) -> Array:
    """Put `z`, such as anchors from `site.geometry.sample`, in place of each row's code."""
    return site.with_code(h, z)


def ablate(site: Site, h: Float[ArrayLike, "*n width"]) -> Float[Array, "*n width"]:
    """Set each row's code to zero. Zero is not neutral: on the sphere it lies on the positive side."""
    return replace(site, h, jnp.zeros(3))


def swap(site: Site, h: Float[ArrayLike, "... width"], donor: Float[ArrayLike, "..."]) -> Array:
    """Give each row of `h` the code of the matching row of `donor`."""
    if jnp.shape(donor)[-1:] != jnp.shape(h)[-1:]:
        raise ManifoldError(
            f"The donor has shape {jnp.shape(donor)} and the layer {jnp.shape(h)}, so their widths differ. "
            "Give both as `hidden` returns them. To write a code, use `replace`."
        )
    return replace(site, h, site.code(donor))


def steer(site: Site, h: Float[ArrayLike, "... width"], y: ArrayLike) -> Array:
    """Move each row's code along the shape, at its own position, to the radius of the class `y`."""
    shape, radius = site.geometry, site.geometry.class_radius(y)
    paired_rows(jnp.shape(h)[:-1], radius.shape, "classes")
    return replace(site, h, shape.point(shape.locate(site.code(h))[0], radius))


def path(
    site: Site, h: Float[ArrayLike, "*seed n width"], position: Float[ArrayLike, "2"], steps: int = 21
) -> Float[Array, "*seed steps width"]:
    """With the complement at the rows' mean, step the code from the positives' radius to the negatives'."""

    def one(rows: Array) -> Array:
        return replace(site, rows.mean(axis=0), site.geometry.path(position, steps))

    return jnp.vectorize(one, signature="(n,width)->(steps,width)")(jnp.asarray(h))
