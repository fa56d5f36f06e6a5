"""A file of a curve's points."""

import re
from pathlib import Path

import numpy as np

from manifold_jax.errors import ManifoldError
from manifold_jax.folders import read_text

MAX_BYTES = 20_000_000
_REMEDY = "Write one point a line, in order along the curve, as its coordinates under an optional header x,y,z."


def read_points(path: Path) -> np.ndarray:
    """From a `.npy` file, or from text. Lines of words above the first point are a title or a header."""
    if path.stat().st_size > MAX_BYTES:
        raise ManifoldError(f"{path} is over {MAX_BYTES // 10**6} MB. A few hundred points describe a curve; thin it.")
    if path.suffix.lower() == ".npy":
        try:
            return np.load(path)
        except (ValueError, EOFError) as error:
            raise ManifoldError(f"{path} is not an array of numbers. Save one of shape [n, coordinates].") from error
    points: list[list[float]] = []
    columns: list[int] = []
    width = 0
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        cells = _cells(line)
        if not any(cells):
            continue
        if {"x", "y"} <= set(cells) and not points:
            columns, width = [cells.index(axis) for axis in "xyzw" if axis in cells], len(cells)
        elif points or sum(map(_is_number, cells)) >= (1 if columns else 2):  # a title may hold one number
            columns, width = columns or list(range(len(cells))), width or len(cells)
            if len(cells) != width or not all(_is_number(cells[column]) for column in columns):
                raise ManifoldError(f"{path}, row {number}: {line.strip()[:60]!r} is not a point. {_REMEDY}")
            points.append([float(cells[column]) for column in columns])
    if len(points) < 2:
        raise ManifoldError(f"{path} holds fewer than two points. {_REMEDY}")
    return np.array(points)


def _cells(line: str) -> list[str]:
    """Between semicolons or tabs, a comma is a decimal one."""
    line = line.lower().lstrip("# ").rstrip(",;| \t").replace('"', "")
    separator = next((mark for mark in (";", "\t", "|", ",") if mark in line), None)
    return [cell.strip().replace(",", ".") for cell in line.split(separator)]


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", cell))
