"""A planted label's place in a layer."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from manifold_jax.codes.encodings import Encoding, encoding
from manifold_jax.codes.heads import Head
from manifold_jax.errors import ManifoldError
from manifold_jax.geometry import Geometry, Shape


@jax.tree_util.register_static
@dataclass(frozen=True)
class Site(Head):
    """A label, its column among the outputs, its shape, and where its code lies: `(h - origin) @ basis / gain`.

    With no `basis`, the code takes its channels from `start` on, at an origin that keeps them positive.
    """

    geometry: Shape
    start: int = 0
    _: KW_ONLY
    basis: Any = field(default=None, repr=False)  # [width, dim], orthonormal; the origin is then zero
    gain: float = 1.0
    layer: int | None = None  # in a transformer: the block whose output holds the code

    def __post_init__(self) -> None:
        if not 0 < self.gain < math.inf:
            raise ManifoldError(f"The gain of {self.label} is {self.gain}. Give a positive number.")
        if self.basis is not None:
            basis = np.asarray(self.basis, float)
            if basis.shape[1:] != (self.dim,) or not np.allclose(basis.T @ basis, np.eye(self.dim), atol=1e-4):
                raise ManifoldError(
                    f"The basis of {self.label} has shape {basis.shape}, and must be [width, {self.dim}] with "
                    "orthonormal columns. Pass it through np.linalg.qr."
                )
            object.__setattr__(self, "basis", tuple(map(tuple, basis.tolist())))  # so that a site has a hash

    @property
    def dim(self) -> int:
        """How many numbers a code has."""
        return self.geometry.dim

    @property
    def encoding(self) -> Encoding:
        return encoding(self.kind, self.geometry)

    @property
    def radial(self) -> bool:
        """Whether the label is a distance from its shape's scaffold, and not a position along the shape."""
        return isinstance(self.geometry, Geometry)

    @property
    def shell(self) -> Geometry:
        """The geometry, for what only a radius has."""
        if not isinstance(self.geometry, Geometry):
            raise ManifoldError(f"{self.label} lies along a {self.geometry.name}, and has no radius. Use `encoding`.")
        return self.geometry

    @property
    def channels(self) -> tuple[int, ...]:
        if self.basis is not None:
            raise ManifoldError(f"{self.label} lies in a rotated subspace, not in channels. Use its site's `basis`.")
        return tuple(range(self.start, self.start + self.dim))

    @property
    def offset(self) -> float:
        """The origin, in each of the code's directions."""
        return self.geometry.offset * self.gain if self.basis is None else 0.0

    def directions(self, width: int) -> np.ndarray:
        """The orthonormal basis `[width, dim]` of the code, in a layer of this width."""
        self._check((width,))
        return np.array(np.eye(width, self.dim, -self.start) if self.basis is None else self.basis, np.float32)

    def _check(self, shape: tuple) -> None:
        if shape[-1:] < (self.start + self.dim,) if self.basis is None else shape[-1:] != (len(self.basis),):
            place = f"channels {self.channels}" if self.basis is None else f"a subspace of width {len(self.basis)}"
            raise ManifoldError(
                f"Got shape {shape} for a layer that holds a code in {place}. "
                "Give the whole layer, as `hidden` returns it."
            )

    def code(self, h: Float[ArrayLike, "*n width"]) -> Float[Array, "*n dim"]:
        """The code of each row of a layer."""
        self._check((h := jnp.asarray(h)).shape)
        if self.basis is None:
            return (h[..., self.start : self.start + self.dim] - self.offset) / self.gain
        return jnp.dot(h, self.directions(h.shape[-1]), precision="highest") / self.gain

    def complement(self, h: Float[ArrayLike, "*n width"]) -> Float[Array, "*n rest"]:
        """The rest of the layer."""
        self._check((h := jnp.asarray(h)).shape)
        if self.basis is None:
            return jnp.concatenate([h[..., : self.start], h[..., self.start + self.dim :]], axis=-1)
        return jnp.dot(h, complement_basis([self], h.shape[-1]), precision="highest")

    def with_code(self, h: Float[ArrayLike, "... width"], z: Float[ArrayLike, "... dim"]) -> Array:
        """A layer with the code `z`. Leading axes broadcast."""
        self._check((h := jnp.asarray(h)).shape)
        if (z := jnp.asarray(z)).shape[-1:] != (self.dim,):
            raise ManifoldError(f"Got shape {z.shape} for a code. Give {self.dim} numbers on the last axis.")
        rows = paired_rows(h.shape[:-1], z.shape[:-1], "codes")
        if self.basis is not None:
            return h + jnp.dot((z - self.code(h)) * self.gain, self.directions(h.shape[-1]).T, precision="highest")
        parts = h[..., : self.start], z * self.gain + self.offset, h[..., self.start + self.dim :]
        return jnp.concatenate([jnp.broadcast_to(part, (*rows, part.shape[-1])) for part in parts], axis=-1)


def complement_basis(sites: Sequence[Site], width: int) -> np.ndarray:
    """An orthonormal basis of all that the codes leave. Beside codes with their own channels, it is the others."""
    taken = np.hstack([site.directions(width) for site in sites])
    if all(site.basis is None for site in sites):
        return np.eye(width, dtype=np.float32)[:, ~taken.any(axis=1)]
    return scipy.linalg.null_space(taken.T.astype(float)).astype(np.float32)


def paired_rows(rows: tuple, given: tuple, what: str) -> tuple:
    """The leading axes of a layer and of what is given for its rows, broadcast. A column is not crossed with them."""
    problem = f"Got {what} for rows of shape {given}, but the layer's rows have shape {rows}."
    try:
        both = jnp.broadcast_shapes(rows, given)
    except ValueError:
        raise ManifoldError(f"{problem} Give one for each row, or one for all.") from None
    if given[-2:] == (*rows[-1:], 1) and math.prod(both) > math.prod(rows):
        raise ManifoldError(f"{problem} That would pair every row with every other. Drop the axis of length one.")
    return both


def draw_anchors(key: PRNGKeyArray, site: Site, rows: int) -> Float[Array, "2 rows dim"]:
    """For each row, a fresh negative and a fresh positive anchor at one position."""
    return jax.vmap(lambda y: site.shell.sample(key, jnp.full(rows, y)))(jnp.arange(2))
