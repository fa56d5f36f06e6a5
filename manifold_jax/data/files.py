"""One file, or a folder with one for each split, to a dataset."""

import json
import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from manifold_jax.data import bluedot, corpus, values
from manifold_jax.data.arrays import check_shape, from_arrays
from manifold_jax.data.builtin import GENERATORS
from manifold_jax.data.columnar import read_parquet
from manifold_jax.data.dataset import SPLITS, Dataset
from manifold_jax.data.delimited import read_delimited
from manifold_jax.data.jsonl import read_jsonl
from manifold_jax.data.label_lists import NAMES_FILE
from manifold_jax.data.labelled import from_tables, has_lists
from manifold_jax.data.npz import read_npz
from manifold_jax.data.request import Request
from manifold_jax.data.workbook import read_workbook
from manifold_jax.errors import ManifoldError
from manifold_jax.folders import read_text

log = logging.getLogger(__name__)

_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_delimited),
    **dict.fromkeys((".jsonl", ".ndjson"), read_jsonl),
    ".parquet": read_parquet,
    ".xlsx": read_workbook,
}
_FORMATS = (*_READERS, ".npz")
_LAYOUT = f"a train file and a test file, named like train.csv and ending in one of {', '.join(_FORMATS)}"


def read_path(path: Path, request: Request) -> Dataset:
    if not path.exists():
        raise ManifoldError(
            f"There is no file or folder {path}. Give one file; or a folder with {_LAYOUT}; "
            f"or one of {', '.join(map(repr, (bluedot.SOURCE, *GENERATORS)))}; or nothing, for the built-in corpus."
        )
    folder = path if path.is_dir() else path.parent
    files = {file.name.lower(): file for file in sorted(folder.iterdir())}
    paths = _split_files(folder, files) if path.is_dir() else {"train": _readable(path)}
    source = Path(os.path.abspath(path)).name
    source += " (folder)" * (source.lower() in (bluedot.SOURCE, corpus.SOURCE))
    if any(file.suffix.lower() == ".npz" for file in paths.values()):
        return _vectors(source, paths, request)

    tables = {split: _READERS[file.suffix.lower()](file, request) for split, file in paths.items()}
    if has_lists(tables) and NAMES_FILE in files and not request.label_names:
        request = replace(request, label_names=_names(files[NAMES_FILE]))
    return from_tables(source, tables, request)


def _vectors(source: str, paths: Mapping[str, Path], request: Request) -> Dataset:
    request = replace(request, group_by=request.group_by and request.group_by.strip().lower())
    wanted = ("x", "texts", "labels", "label_names", request.group_by)
    files = {split: (str(path), read_npz(path, wanted, check_shape)) for split, path in paths.items()}
    return from_arrays(source, files, request)


def _readable(path: Path) -> Path:
    if path.suffix.lower() not in _FORMATS:
        raise ManifoldError(f"Cannot read the format of {path}. Save it as {', '.join(_FORMATS)}.")
    return path


def _split_files(folder: Path, files: dict[str, Path]) -> dict[str, Path]:
    found = {}
    for split in SPLITS:
        stems = (split, "val", "valid", "dev") if split == "validation" else (split,)
        named = [path for path in files.values() if path.stem.lower() in stems and path.suffix]
        readable = [path for path in named if path.suffix.lower() in _FORMATS]
        if exports := [path for path in readable if path.suffix.lower() != ".xlsx"]:
            for workbook in set(readable).difference(exports):
                log.warning("%s is not read, because %s lies beside it.", workbook, exports[0].name)
            readable = exports
        if len(readable) > 1:
            listed = " and ".join(path.name for path in readable)
            raise ManifoldError(f"{folder} has several {split} files: {listed}. Keep one.")
        if named:
            found[split] = _readable((readable or named)[0])
        elif split != "validation":
            raise ManifoldError(f"{folder} has no {split} file. Name one file to have it split, or give {_LAYOUT}.")
    return found


def _names(path: Path) -> tuple[str, ...]:
    try:
        return values.label_names(path, json.loads(read_text(path)))
    except json.JSONDecodeError as error:
        raise ManifoldError(
            f"{path}, row {error.lineno}, character {error.colno}: malformed JSON ({error.msg}). {values.NAMES_REMEDY}"
        ) from error
