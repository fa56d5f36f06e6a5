"""Shapes as text: their names on the command line and their form in a saved run."""

import dataclasses
import inspect
import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from manifold_jax.errors import ManifoldError
from manifold_jax.geometry.base import Geometry
from manifold_jax.geometry.clearance import check_overlap
from manifold_jax.geometry.curve import Curve
from manifold_jax.geometry.helix import Helix
from manifold_jax.geometry.point_file import read_points
from manifold_jax.geometry.shapes import helix, torus, trefoil
from manifold_jax.geometry.sphere import Sphere
from manifold_jax.geometry.tracing import tube

SHAPES: dict[str, Callable[..., Geometry]] = {"sphere": Sphere, "helix": helix, "torus": torus, "trefoil": trefoil}
KINDS = {"sphere": Sphere, "helix": Helix, "curve": Curve}


def parse_geometry(shape: str | Path | Geometry) -> Geometry:
    """The shape that a name or a file of points stands for, with any parameters: `helix:turns=3,pitch=0.3`."""
    if isinstance(shape, Geometry):
        return check_overlap(shape)
    if not isinstance(shape, str | Path):
        raise ManifoldError(f"{shape!r:.60} is not a shape. Give a name, a file of points, or mj.tube(your curve).")
    name, *parameters = (part.strip() for part in re.split(r":(?![\\/])", str(shape), maxsplit=1))
    if name.lower() in SHAPES:
        make = SHAPES[name.lower()]
    elif (path := Path(name).expanduser()).is_file():
        make = partial(tube, read_points(path))
    else:
        raise ManifoldError(f"There is no shape {name!r}. Choose one of: {', '.join(SHAPES)}; or a file of points.")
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
        raise ManifoldError(
            f"Cannot read {pair!r}. Write it as {name}:outer=0.5, with any of: {', '.join(known)}{flag}."
        )
    return key, parsed


def to_json(geometry: Geometry) -> dict[str, Any]:
    return {"kind": type(geometry).__name__.lower(), **dataclasses.asdict(geometry)}


def from_json(saved: dict[str, Any]) -> Geometry:
    fields = {name: tuple(map(tuple, v)) if name == "points" else v for name, v in saved.items() if name != "kind"}
    return KINDS[saved["kind"]](**fields)
