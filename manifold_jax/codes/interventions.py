"""Edits of a planted layer. Each is pure, returns a new layer for the tail, and maps over leading axes."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from manifold_jax.codes.encodings import Along
from manifold_jax.codes.site import Site, paired_rows
from manifold_jax.errors import ManifoldError


def replace(site: Site, h: Float[ArrayLike, "... width"], z: Float[ArrayLike, "... dim"]) -> Array:
    """Put `z`, such as anchors from `site.encoding.anchors`, in place of each row's code."""
    return site.with_code(h, z)


def ablate(site: Site, h: Float[ArrayLike, "*n width"]) -> Float[Array, "*n width"]:
    """Set each row's code to zero. Zero is not neutral: on the sphere it lies on the positive side."""
    return replace(site, h, jnp.zeros(site.dim))


def swap(site: Site, h: Float[ArrayLike, "... width"], donor: Float[ArrayLike, "..."]) -> Array:
    """Give each row of `h` the code of the matching row of `donor`."""
    if jnp.shape(donor)[-1:] != jnp.shape(h)[-1:]:
        raise ManifoldError(
            f"The donor has shape {jnp.shape(donor)} and the layer {jnp.shape(h)}, so their widths differ. "
            "Give both as `hidden` returns them. To write a code, use `replace`."
        )
    return replace(site, h, site.code(donor))


def steer(site: Site, h: Float[ArrayLike, "... width"], y: Any) -> Array:
    """Move each row's code to where the value `y` lies: a number, or a class's name. A radius keeps its position."""
    values = site.kind.number(y)
    paired_rows(jnp.shape(h)[:-1], values.shape, "classes" if site.kind.discrete else "values")
    return replace(site, h, site.encoding.steered(site.code(h), values))


def path(
    site: Site,
    h: Float[ArrayLike, "*seed n width"],
    position: Any = None,
    steps: int = 21,
    *,
    start: Any = None,
    straight: bool = False,
) -> Float[Array, "*seed steps width"]:
    """With the complement at the rows' mean, walk the code over the shape, or in a `straight` line between its ends.

    Along a shape, it goes from the value `start` to the value `position`, and by default over the whole shape.
    A radius goes from the positives' to the negatives', at a `position` of the unit square.
    """
    if steps < 1:
        raise ManifoldError(f"A path cannot have {steps} steps. Give one or more.")
    if isinstance(encoding := site.encoding, Along):
        if straight and position is None and getattr(site.geometry, "closed", False):
            raise ManifoldError(f"A {site.geometry.name} ends where it starts. Give a straight path a value to go to.")
        first, last = (None if value is None else site.kind.number(value) for value in (start, position))
        if any(value is not None and value.shape for value in (first, last)):
            raise ManifoldError(f"A path of {site.label} runs from one value to one other. Give a number or a class.")
        codes = encoding.route(first, last, steps)
    elif start is None and jnp.asarray(0 if position is None else position).shape == (2,):
        codes = site.shell.path(jnp.asarray(position), steps)
    else:
        raise ManifoldError(f"{site.label} is a radius. Give its path a position, as two numbers, and no `start`.")
    codes = jnp.linspace(codes[0], codes[-1], steps) if straight else codes

    def one(rows: Array) -> Array:
        return replace(site, rows.mean(axis=0), codes)

    return jnp.vectorize(one, signature="(n,width)->(steps,width)")(jnp.asarray(h))
