"""Ready vectors and their labels, from a `.npz` file or from Python."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from manifold_jax.data import values
from manifold_jax.data.array_labels import from_matrices
from manifold_jax.data.dataset import Dataset, Split
from manifold_jax.data.limits import check_size
from manifold_jax.data.request import Request
from manifold_jax.data.splitting import Part
from manifold_jax.errors import ManifoldError

_LAYOUT = "Give x [rows, width], labels [rows, labels] of 0 and 1, numbers or names, and label_names."


def check_shape(origin: object, name: str, shape: tuple[int, ...]) -> None:
    check_size(origin, "rows", shape[0] if shape else 1)
    check_size(origin, "numbers", math.prod(shape))
    if name in ("x", "labels"):
        check_size(origin, "labels" if name == "labels" else "numbers in a vector", math.prod(shape[1:]))


def from_arrays(source: str, files: Mapping[str, tuple[str, Mapping[str, Any]]], request: Request) -> Dataset:
    """From the origin and the arrays of each split."""
    read = {split: _read(origin, arrays, request) for split, (origin, arrays) in files.items()}
    if len({(names, None if part.rows.x is None else part.rows.x.shape[1]) for names, part in read.values()}) > 1:
        listed = ", ".join(origin for origin, _ in files.values())
        raise ManifoldError(f"{listed} differ in their label names or their vectors' width. Make them agree.")
    matrices = {part.origin: part.rows.labels for _, part in read.values()}
    found = from_matrices(matrices, read["train"][0])
    parts = {
        split: part._replace(rows=replace(rows, texts=part.rows.texts, x=part.rows.x))
        for (split, (_, part)), rows in zip(read.items(), found.splits(map(len, matrices.values())), strict=True)
    }
    return request.dataset(source, found, parts)


def _read(origin: str, arrays: Mapping[str, Any], request: Request) -> tuple[tuple[str, ...], Part]:
    """The label names, and the rows with their labels as given. `texts` may stand beside `x`, or in its place."""
    arrays = {"label_names": request.label_names, **arrays} if request.label_names else arrays
    needed = ["x"] * ("texts" not in arrays) + ["labels", "label_names"] + [request.group_by] * bool(request.group_by)
    if missing := [name for name in needed if name not in arrays]:
        raise ManifoldError(f"{origin} has no array {missing[0]!r}, only: {', '.join(map(str, arrays))}. {_LAYOUT}")
    names = values.label_names(origin, _strings(np.atleast_1d(arrays["label_names"])))
    labels = _labels(origin, _array(origin, arrays, "labels"), names)
    x = _vectors(origin, _array(origin, arrays, "x")) if "x" in arrays else None
    texts = tuple(_strings(arrays["texts"])) if "texts" in arrays else None
    groups = _strings(arrays[request.group_by]) if request.group_by else None
    for name, rows in ("x", x), ("texts", texts), (request.group_by, groups):
        if rows is not None and len(rows) != len(labels):
            raise ManifoldError(f"{origin}: {name} has {len(rows)} rows and labels has {len(labels)}. {_LAYOUT}")
    return names, Part(origin, Split(labels, texts, x), groups)


def _strings(items: Sequence | np.ndarray | Any) -> list[str]:
    return [item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items]


def _array(origin: str, arrays: Mapping[str, Any], name: str) -> np.ndarray:
    try:
        array = np.asarray(arrays[name])
    except ValueError as error:
        raise ManifoldError(f"{origin}: the rows of {name} differ in length. {_LAYOUT}") from error
    check_shape(origin, name, array.shape)
    return array


def _vectors(origin: str, x: np.ndarray) -> np.ndarray:
    if x.ndim != 2 or not x.size or not np.can_cast(x.dtype, float):
        raise ManifoldError(f"{origin}: x holds {x.dtype} in shape {x.shape}, not a matrix of numbers. {_LAYOUT}")
    with np.errstate(over="ignore"):
        vectors = np.ascontiguousarray(x, np.float32)
    if not (finite := np.isfinite(vectors)).all():
        row, column = np.unravel_index(finite.argmin(), x.shape)
        raise ManifoldError(
            f"{origin}, x, row {row}, column {column} (from 0): {x[row, column]} is not a finite float32. "
            "Compute that vector again, or delete its row."
        )
    return vectors


def _labels(origin: str, labels: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    if labels.ndim == 1 and labels.dtype.kind in "iu" and len(names) > 1:  # one id a row
        if (known := (labels >= 0) & (labels < len(names))).all():
            return np.eye(len(names), dtype=np.uint8)[labels]
        raise ManifoldError(
            f"{origin}, labels, row {known.argmin()} (from 0): {labels[known.argmin()]} is not a label. "
            f"Write ids from 0 to {len(names) - 1}."
        )
    labels = labels[:, None] if labels.ndim == 1 else labels
    if labels.shape[1:] != (len(names),) or not len(labels):
        raise ManifoldError(f"{origin}: labels has shape {labels.shape} for {len(names)} label names. {_LAYOUT}")
    return labels
