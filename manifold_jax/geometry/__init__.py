"""The shapes that a label can be planted on."""

from manifold_jax.geometry.base import Geometry
from manifold_jax.geometry.clearance import overlap
from manifold_jax.geometry.curve import Curve
from manifold_jax.geometry.helix import Helix
from manifold_jax.geometry.names import KINDS, SHAPES, TRACKS, Shape, from_json, parse_geometry, to_json
from manifold_jax.geometry.sphere import Sphere
from manifold_jax.geometry.tracing import track, tube
from manifold_jax.geometry.tracks import Simplex, Track

__all__ = [
    "KINDS",
    "SHAPES",
    "TRACKS",
    "Curve",
    "Geometry",
    "Helix",
    "Shape",
    "Simplex",
    "Sphere",
    "Track",
    "from_json",
    "overlap",
    "parse_geometry",
    "to_json",
    "track",
    "tube",
]
