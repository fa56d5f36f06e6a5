"""All that a method may see."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from manifold_jax.challenge.trial import Trial
from manifold_jax.codes import Head, heads
from manifold_jax.data import SPLITS, Dataset, Split
from manifold_jax.errors import ManifoldError
from manifold_jax.store import reading
from manifold_jax.store.manifest import kind_from_json

FORMAT, TRACKS = 2, ("activations", "weights")
ABOUT, TAIL, MODEL, TEXTS, SAELENS = "challenge.json", "tail.safetensors", "model", "texts.json", "saelens"
REMEDY = "Restore it from a copy, or make the challenge again."
ROWS = 5000  # the most of each class of a split that methods and scores use


def check_track(track: str) -> None:
    if track not in TRACKS:
        raise ManifoldError(f"There is no track {track!r}. Choose {' or '.join(TRACKS)}.")


def tail_logits(tail: dict[str, Any], x: Any) -> Any:
    """For NumPy and JAX arrays alike."""
    return (x @ tail["0.weight"].T + tail["0.bias"]).clip(0) @ tail["2.weight"].T + tail["2.bias"]


def read_tail(folder: Path) -> dict[str, np.ndarray]:
    with reading(folder / TAIL, REMEDY):
        return safetensors.numpy.load_file(folder / TAIL)


@dataclass(frozen=True, eq=False)
class Public:
    folder: Path
    rows: Split  # all of them, in the order of the file
    split: np.ndarray  # the name of each row's
    label_names: tuple[str, ...]
    head: Head  # the planted label
    heads: list[Head]
    dim: int  # of the code
    track: str
    hook: str  # the module whose output the layer is, and the column of the cache for SAELens

    def __repr__(self) -> str:
        return f"Public({self.head.label!r}, track={self.track!r}, shape={self.rows.vectors.shape})"

    def picked(self, split: str, most: int = ROWS) -> np.ndarray:
        """The numbers of a split's rows, with at most so many of each class."""
        rows = np.flatnonzero(self.split == split)
        return rows[self.head.capped_rows(self.rows.labels[rows], most)]

    @cached_property
    def data(self) -> Dataset:
        return Dataset("challenge", self.label_names, *(self.rows.take(self.picked(name)) for name in SPLITS))

    @property
    def target(self) -> int:
        """The planted label's first column."""
        return self.head.column

    @property
    def x(self) -> np.ndarray:
        """The training rows."""
        return self.data.train.vectors

    @property
    def y(self) -> np.ndarray:
        """Their labels: 0 or 1, a class's number, or a real value."""
        return self.head.values(self.data.train.labels)

    @property
    def strata(self) -> np.ndarray:
        """Their classes from 0, or the bins of their values."""
        return self.head.strata(self.data.train.labels)

    @cached_property
    def tail(self) -> dict[str, np.ndarray]:
        """The built-in network's last two layers."""
        if self.track != "weights":
            raise ManifoldError("This method needs the weights. Make the challenge with --track weights.")
        if (self.folder / MODEL).is_dir():
            raise ManifoldError(f"This method needs the built-in network. The transformer is in {self.folder / MODEL}.")
        return read_tail(self.folder)

    def trial(self, split: str, tail: dict[str, np.ndarray] | None = None) -> Trial:
        rows, weights = self.data.split(split), tail or self.tail
        return Trial(rows.vectors, rows.labels, self.head, self.heads, lambda x, _: tail_logits(weights, x))


def load_public(folder: str | os.PathLike) -> Public:
    """From a challenge's folder, or from its `public` folder alone."""
    given = Path(folder).expanduser()
    public = given / "public" if (given / "public").is_dir() else given
    if not any((public / name).exists() for name in (ABOUT, TAIL)):
        raise ManifoldError(f"{folder} holds no challenge. Give the --out folder of `manifold-jax challenge make`.")
    about: dict[str, Any] = {"format": 1, "track": "weights", "hook": "layer"}
    with reading(path := public / ABOUT, REMEDY):
        about = json.loads(path.read_bytes()) if path.exists() or (public / SAELENS).exists() else about
        if about["format"] > FORMAT:
            raise ManifoldError(
                f"{folder} is in format {about['format']}, and this release reads up to {FORMAT}. Upgrade manifold-jax."
            )
        every = [Head(one["label"], one["column"], kind=kind_from_json(one["kind"])) for one in about.get("labels", ())]
        track, hook = about["track"], about["hook"]
    with reading(path := public / "activations.npz", REMEDY), np.load(path) as file:
        rows, names = Split(file["labels"], None, file["x"]), tuple(file["label_names"].tolist())
        every, dim = every or heads(names), int(file.get("dim", 3))  # format 1 has only a yes or no, in three numbers
        (head,) = (one for one in every if one.column == file["target"])
        return Public(public, rows, file["split"], names, head, every, dim, track, hook)
