"""Labelled texts or vectors, from files, from Python, from BlueDot or from the built-in corpus."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from manifold_jax.data import bluedot
from manifold_jax.data.arrays import from_arrays
from manifold_jax.data.builtin import GENERATORS, load_builtin
from manifold_jax.data.columnar import read_frame
from manifold_jax.data.dataset import SPLITS, Dataset, Split
from manifold_jax.data.files import read_path
from manifold_jax.data.labelled import from_tables
from manifold_jax.data.request import Request
from manifold_jax.errors import ManifoldError

__all__ = ["SPLITS", "Dataset", "Request", "Split", "load_data"]


def load_data(source: Any = None, **options: Any) -> Dataset:
    """Rows and their labels in three splits. `options` are the fields of `Request`.

    `source` is a file, a folder of splits, a data frame (pandas, Polars or Arrow), a dict of arrays (`x` or `texts`,
    `labels`, `label_names`), "bluedot" (downloaded once), "reviews", "weekdays" or "months" (generated, unless a path
    of that name exists), or None for the built-in corpus. Bad input raises `ManifoldError`.
    """
    request = Request(**options)
    if source is None or (isinstance(source, str) and source in GENERATORS and not Path(source).exists()):
        return load_builtin(source, request)
    if isinstance(source, str | os.PathLike):
        return read_path(bluedot.download() if source == bluedot.SOURCE else Path(source).expanduser(), request)
    if isinstance(source, Mapping):
        return from_arrays("arrays", {"train": ("The dict of arrays", source)}, request)
    if hasattr(source, "__len__") and hasattr(source, "columns"):
        return from_tables("data frame", {"train": read_frame(source, request)}, request)
    raise ManifoldError(
        f"Cannot read data from a {type(source).__name__}. Give a path, a data frame, or a dict such as "
        "{'x': vectors, 'labels': labels, 'label_names': names}."
    )
