"""All that a method may see."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from manifold_jax.codes import Head
from manifold_jax.data import SPLITS, Dataset, Split
from manifold_jax.errors import ManifoldError
from manifold_jax.measure.swaps import balanced_mean, interchange
from manifold_jax.store import reading

REMEDY = "Restore it from a copy, or make the challenge again."
ROWS = 5000  # the most of each class of a split that methods and scores use


def tail_logits(tail: dict[str, Any], x: Any) -> Any:
    """For NumPy and JAX arrays alike."""
    return (x @ tail["0.weight"].T + tail["0.bias"]).clip(0) @ tail["2.weight"].T + tail["2.bias"]


class Public(NamedTuple):
    data: Dataset
    target: int  # the planted label's column
    tail: dict[str, np.ndarray]
    dim: int  # of the code

    @property
    def x(self) -> np.ndarray:
        """The training rows."""
        return self.data.train.vectors

    @property
    def y(self) -> np.ndarray:
        return self.data.train.labels[:, self.target]

    def interchange(self, basis: np.ndarray, split: str) -> tuple[float, float]:
        """With a subspace swapped between classes: the share of predictions that follow, and of others that flip."""
        rows = self.data.split(split)
        tail, x = partial(tail_logits, self.tail), rows.vectors
        swap = interchange(lambda h, _: tail(h), x, tail(x), rows.labels, Head("", self.target), basis)
        y = rows.labels[:, self.target]
        return balanced_mean(swap.follows, y), balanced_mean(swap.side_effects, y)

    def tuned(self, candidates: Iterable[np.ndarray]) -> np.ndarray:
        """The basis with the best interchange, less side effects, on validation rows."""
        bases = (np.linalg.qr(candidate)[0] for candidate in candidates)
        return max(bases, key=lambda basis: np.subtract(*self.interchange(basis, "validation")))


def load_public(folder: str | os.PathLike) -> Public:
    """From a challenge's folder, or from its `public` folder alone."""
    given = Path(folder).expanduser()
    public = given / "public" if (given / "public").is_dir() else given
    if not (public / "tail.safetensors").exists():
        raise ManifoldError(f"{folder} holds no challenge. Give the --out folder of `manifold-jax challenge make`.")
    with reading(path := public / "activations.npz", REMEDY), np.load(path) as file:
        rows, split, target = Split(file["labels"], None, file["x"]), file["split"], int(file["target"])
        splits = (Head("", target).capped(rows.take(np.flatnonzero(split == name)), ROWS) for name in SPLITS)
        dim = int(file.get("dim", 3))  # format 1 has no other
        data = Dataset("challenge", tuple(file["label_names"].tolist()), *splits)
    with reading(path := public / "tail.safetensors", REMEDY):
        return Public(data, target, safetensors.numpy.load_file(path), dim)
