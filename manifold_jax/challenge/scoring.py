"""How near a submitted subspace is to the true one."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import orth, subspace_angles

from manifold_jax.challenge.public import REMEDY, load_public
from manifold_jax.data.npz import read_npz
from manifold_jax.errors import ManifoldError
from manifold_jax.store import reading

MAX_COLUMNS = 65_536


def true_basis(folder: str | os.PathLike) -> np.ndarray:
    """The oracle's submission."""
    path = Path(folder, "answer", "truth.npz").expanduser()
    with reading(path, f"Give the folder that holds both public and answer. {REMEDY}"), np.load(path) as file:
        return file["basis"]


def score(folder: str | os.PathLike, submission: Any) -> dict[str, Any]:
    """Score the span of a basis `[width, k]`, given as an array or as `basis` in a `.npz` file."""
    public, truth = load_public(folder), true_basis(folder)
    basis = _orthonormal(submission, len(truth))
    shared, size = float(np.sum((basis.T @ truth) ** 2)), basis.shape[1]
    interchange, side_effects = public.interchange(basis, "test")
    return {
        "f1": 2 * shared / (size + truth.shape[1]),
        "precision": shared / size,
        "recall": shared / truth.shape[1],
        "dimensions": size,
        "principal_angles": sorted(np.degrees(subspace_angles(basis, truth)).tolist()),
        "interchange": interchange,
        "side_effects": side_effects,
    }


def _orthonormal(submission: Any, width: int) -> np.ndarray:
    remedy = f"Save a matrix of {width} rows, with one direction in each column: np.savez(path, basis=matrix)."

    def check(origin: object, name: str, shape: tuple[int, ...]) -> None:
        if len(shape) not in (1, 2) or shape[0] != width or not 0 < np.prod(shape[1:]) <= MAX_COLUMNS:
            hint = "Transpose it." if shape[1:] == (width,) else remedy
            raise ManifoldError(f"{origin}: basis has shape {shape}, not [{width}, 1 to {MAX_COLUMNS:,}]. {hint}")

    origin: object = "The submission"
    if isinstance(submission, str | os.PathLike):
        origin, submission = submission, read_npz(Path(submission).expanduser(), ["basis"], check)
    if isinstance(submission, Mapping):
        if "basis" not in submission:
            raise ManifoldError(f"{origin} has no array 'basis', only: {', '.join(submission)}. {remedy}")
        submission = submission["basis"]
    basis = np.asarray(submission)
    check(origin, "basis", basis.shape)
    if not np.can_cast(basis.dtype, float) or not np.isfinite(basis).all() or not basis.any():
        raise ManifoldError(f"{origin}: basis must hold finite real numbers, not all zero. {remedy}")
    columns = basis.reshape(width, -1).astype(float)
    columns = columns[:, columns.any(axis=0)]
    return orth(columns / np.abs(columns).max(axis=0), rcond=1e-6)
