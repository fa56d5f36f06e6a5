"""Labelled texts: the built-in corpus, a folder of splits, or BlueDot's data."""

import os
from collections.abc import Sequence
from pathlib import Path

from manifold_jax.data import bluedot, corpus
from manifold_jax.data.dataset import SPLITS, Dataset, Split
from manifold_jax.data.folder import read_folder

__all__ = ["SPLITS", "Dataset", "Split", "load_data"]


def load_data(source: str | os.PathLike | None = None, *, labels: Sequence[str] | None = None) -> Dataset:
    """Texts and labels in three splits.

    `source` is a folder of splits, the string "bluedot" (downloaded once), or None for the built-in corpus.
    `labels` picks some of the labels, in the given order. Bad input raises `ManifoldError`.
    """
    if source is None:
        return corpus.generate().select(labels)
    folder = bluedot.download() if source == bluedot.SOURCE else Path(os.path.expanduser(source))
    return read_folder(folder, labels)
