"""The shapes that a label can be planted on."""

from manifold_jax.geometry.base import Geometry
from manifold_jax.geometry.clearance import overlap
from manifold_jax.geometry.curve import Curve
from manifold_jax.geometry.helix import Helix
from manifold_jax.geometry.names import KINDS, SHAPES, from_json, parse_geometry, to_json
from manifold_jax.geometry.sphere import Sphere
from manifold_jax.geometry.tracing import tube

__all__ = [
    "KINDS",
    "SHAPES",
    "Curve",
    "Geometry",
    "Helix",
    "Sphere",
    "from_json",
    "overlap",
    "parse_geometry",
    "to_json",
    "tube",
]
