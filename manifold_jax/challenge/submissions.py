"""Tell what kind of submission a user has handed in, and check it."""

import os
import runpy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from manifold_jax.challenge.dictionaries import Dictionary, wrapped
from manifold_jax.challenge.public import Public, load_public
from manifold_jax.challenge.saelens import CONFIG, WEIGHTS, read_sae
from manifold_jax.data.npz import read_npz
from manifold_jax.errors import ManifoldError

MAX_COLUMNS = {"basis": 65_536, "coordinates": 1024}


def read_method(path: Path) -> Callable[[Public], Any]:
    """Run a user's Python file, for the function `method` in it."""
    if not path.is_file():
        raise ManifoldError(f"There is no file {path}. Give a Python file that defines method(public).")
    if not callable(method := runpy.run_path(str(path)).get("method")):
        raise ManifoldError(f"{path} has no function `method`. Define method(public), which returns a submission.")
    return method


def read_submission(public: Public, given: Any) -> tuple[str, Any]:
    """Its kind, which is a key of `HEADLINES`, and the form that its scorer takes."""
    origin: object = "The submission"
    if isinstance(given, str | os.PathLike):
        origin = path = Path(given).expanduser()
        if path.suffix.lower() == ".py":
            return read_submission(public, read_method(path)(load_public(public.folder)))  # a copy, to change
        if path.is_dir() or path.name in (CONFIG, WEIGHTS):
            return "latents", read_sae(path if path.is_dir() else path.parent, public.rows.vectors.shape[1])
        given = read_npz(path, list(MAX_COLUMNS), lambda *named: _check_shape(public, *named))
    if isinstance(given, Dictionary):
        return "latents", given
    if hasattr(given, "encode") and hasattr(given, "decode"):
        return "latents", wrapped(given, public.x)
    if callable(given):
        return "steering", given
    if not isinstance(given, Mapping):
        given = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
        by_row = given.shape[:1] != public.x.shape[1:] and given.shape[:1] in [(n,) for n in _lengths(public)[1]]
        given = {"coordinates" if by_row else "basis": given}
    names = [name for name in MAX_COLUMNS if name in given]
    if len(names) != 1:
        found = "both 'basis' and 'coordinates'" if names else f"no array 'basis', only: {', '.join(given)}"
        raise ManifoldError(f"{origin} has {found}. Save one of them. {' '.join(_remedies(public).values())}")
    name, array = names[0], np.asarray(given[names[0]])
    _check_shape(public, origin, name, array.shape)
    if not np.can_cast(array.dtype, float) or not np.isfinite(array).all() or not array.any():
        raise ManifoldError(f"{origin}: {name} must hold finite real numbers, not all zero. {_remedies(public)[name]}")
    return name, array.reshape(len(array), -1).astype(float)


def _lengths(public: Public) -> tuple[list[int], list[int]]:
    """How many rows a basis may have, and coordinates."""
    return [public.rows.vectors.shape[1]], [len(public.split), int(np.sum(public.split == "test"))]


def _remedies(public: Public) -> dict[str, str]:
    (width,), (rows, test) = _lengths(public)
    return {
        "basis": f"A basis is a matrix of {width} rows, with a direction in each column: np.savez(path, basis=matrix).",
        "coordinates": f"Coordinates have a row for each of the {rows} rows, or of the {test} test rows, in order: "
        "np.savez(path, coordinates=matrix).",
    }


def _check_shape(public: Public, origin: object, name: str, shape: tuple[int, ...]) -> None:
    lengths, most = _lengths(public)[name == "coordinates"], MAX_COLUMNS[name]
    if len(shape) not in (1, 2) or shape[0] not in lengths or not 0 < np.prod(shape[1:]) <= most:
        turned = len(shape) == 2 and shape[1] in lengths and shape[0] not in lengths
        hint = "Transpose it." if turned else _remedies(public)[name]
        raise ManifoldError(f"{origin}: {name} has shape {shape}, not [{lengths[0]}, 1 to {most:,}]. {hint}")
