"""Shapes as text: their names on the command line and their form in a saved run."""

import dataclasses
from typing import Any

from manifold_jax.errors import ManifoldError
from manifold_jax.geometry.base import Geometry
from manifold_jax.geometry.helix import Helix
from manifold_jax.geometry.sphere import Sphere

SHAPES = {"sphere": Sphere, "helix": Helix}


def parse_geometry(name: str) -> Geometry:
    """The shape with this name."""
    if name not in SHAPES:
        raise ManifoldError(f"There is no shape {name!r}. Choose one of: {', '.join(SHAPES)}.")
    return SHAPES[name]()


def to_json(geometry: Geometry) -> dict[str, Any]:
    return {"kind": type(geometry).__name__.lower(), **dataclasses.asdict(geometry)}


def from_json(saved: dict[str, Any]) -> Geometry:
    return SHAPES[saved["kind"]](**{name: value for name, value in saved.items() if name != "kind"})
