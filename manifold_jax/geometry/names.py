"""Shapes as text: their names on the command line and their form in a saved run."""

import dataclasses
import inspect
import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from manifold_jax.errors import ManifoldError
from manifold_jax.geometry import shapes
from manifold_jax.geometry.base import Geometry
from manifold_jax.geometry.clearance import check_overlap
from manifold_jax.geometry.curve import Curve
from manifold_jax.geometry.helix import Helix
from manifold_jax.geometry.point_file import read_points
from manifold_jax.geometry.sphere import Sphere
from manifold_jax.geometry.tracing import track, tube
from manifold_jax.geometry.tracks import Simplex, Track
from manifold_jax.geometry.tubes import Tube

Shape = Geometry | Track | Simplex

# For a yes or no, as a distance; and for a label to lie along.
SHAPES: dict[str, Callable] = {
    "sphere": Sphere,
    "helix": shapes.helix,
    "torus": shapes.torus,
    "trefoil": shapes.trefoil,
}
TRACKS: dict[str, Callable] = {
    "line": shapes.line,
    "arc": shapes.arc,
    "spiral": shapes.spiral,
    "helix": shapes.helix_track,
    "ring": shapes.ring,
    "torus": shapes.ring,  # its scaffold
    "trefoil": shapes.trefoil_track,
    "simplex": lambda: Simplex(corners=4),  # a planted label sets the number
}
KINDS = {"sphere": Sphere, "helix": Helix, "curve": Curve, "track": Track, "simplex": Simplex}


def parse_geometry(shape: Any, along: bool = False) -> Shape:
    """The shape that a name or a file of points stands for, with any parameters: `helix:turns=3,pitch=0.3`.

    A file, a helix or a trefoil gives the tube around its curve, or with `along` the curve itself.
    """
    if isinstance(shape, Tube) and along:
        centre = shape.point(np.column_stack([np.linspace(0, 1, 1025), np.zeros(1025)]), 0.0)
        return track(centre, closed=shape.periodic[0], title=shape.name)
    if isinstance(shape, Shape):
        return check_overlap(shape) if isinstance(shape, Geometry) else shape
    if not isinstance(shape, str | Path):
        raise ManifoldError(
            f"{shape!r:.60} is not a shape. Give a name, a file of points, or your curve through mj.tube or mj.track."
        )
    name, *parameters = (part.strip() for part in re.split(r":(?![\\/])", str(shape), maxsplit=1))
    if name.lower() in (named := SHAPES | TRACKS if along else TRACKS | SHAPES):
        make = named[name.lower()]
    elif (path := Path(name).expanduser()).is_file():
        make = partial(track if along else tube, read_points(path))
    else:
        choices = ", ".join(SHAPES | TRACKS)
        raise ManifoldError(f"There is no shape {name!r}. Choose one of: {choices}; or a file of points.")
    known = [key for key in inspect.signature(make).parameters if key != "title"]
    pairs = [pair for text in parameters for pair in re.split("[,:]", text)]
    return make(**dict(_parameter(pair, name, known) for pair in pairs))


def _parameter(pair: str, name: str, known: list[str]) -> tuple[str, float | bool]:
    key, _, value = (part.strip() for part in pair.lower().partition("="))
    try:
        parsed = {"true": True, "false": False}[value] if key == "closed" else float(value)
    except (KeyError, ValueError):
        parsed = math.nan
    if key not in known or not math.isfinite(parsed):
        flag = ", where closed is true or false" * ("closed" in known)
        example = "outer" if "outer" in known else "".join(known[:1])
        remedy = f"Write it as {name}:{example}=0.5, with any of: {', '.join(known)}{flag}"
        raise ManifoldError(f"Cannot read {pair!r}. {remedy if known else f'A {name} takes no parameters'}.")
    return key, parsed


def to_json(geometry: Shape) -> dict[str, Any]:
    return {"kind": type(geometry).__name__.lower(), **dataclasses.asdict(geometry)}


def from_json(saved: dict[str, Any]) -> Shape:
    fields = {name: tuple(map(tuple, v)) if name == "points" else v for name, v in saved.items() if name != "kind"}
    return KINDS[saved["kind"]](**fields)
