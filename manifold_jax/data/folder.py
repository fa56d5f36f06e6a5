"""A folder of splits to a dataset: files, then tables, then labels, then splits."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from manifold_jax.data import bluedot, corpus, values
from manifold_jax.data.dataset import SPLITS, Dataset, Split
from manifold_jax.data.delimited import read_delimited
from manifold_jax.data.jsonl import read_jsonl
from manifold_jax.data.label_columns import from_columns
from manifold_jax.data.label_lists import NAMES_FILE, from_lists
from manifold_jax.data.splitting import hold_out
from manifold_jax.data.table import LABELS, Table, read_text
from manifold_jax.errors import ManifoldError

_READERS = {".csv": read_delimited, ".tsv": read_delimited, ".jsonl": read_jsonl}
_LAYOUT = f"a train file and a test file, named like train.csv and ending in one of {', '.join(_READERS)}"


def read_folder(folder: Path, wanted: Sequence[str] | None) -> Dataset:
    files = _files(folder)
    tables = {split: _table(path) for split, path in _split_files(folder, files).items()}
    texts = {split: table.texts() for split, table in tables.items()}
    maybe_bluedot = bluedot.has_texts(texts)  # then every label is read, for the digest
    if any(LABELS in table.columns for table in tables.values()):
        known = _names(files[NAMES_FILE]) if NAMES_FILE in files else None
        names, matrices = from_lists(list(tables.values()), known)
    else:
        names, matrices = from_columns(list(tables.values()), None if maybe_bluedot else wanted)
    source = bluedot.SOURCE if maybe_bluedot and bluedot.has_labels(names, matrices) else _source(folder)
    splits = {split: Split(matrix, texts[split]) for split, matrix in zip(tables, matrices, strict=True)}
    if "validation" not in splits:
        train = splits["train"].labels
        splits["train"], splits["validation"] = hold_out(texts["train"], train, tables["train"].origin)
    return Dataset(source, names, **splits).select(wanted)


def _source(folder: Path) -> str:
    name = Path(os.path.abspath(folder)).name
    return f"{name} (folder)" if name.lower() in (bluedot.SOURCE, corpus.SOURCE) else name


def _files(folder: Path) -> dict[str, Path]:
    try:
        return {path.name.lower(): path for path in sorted(folder.iterdir())}
    except OSError as error:
        raise ManifoldError(
            f"Cannot open the folder {folder}: {error.strerror}. Give a folder with {_LAYOUT}; "
            f"or {bluedot.SOURCE!r}; or nothing, for the built-in corpus."
        ) from error


def _split_files(folder: Path, files: dict[str, Path]) -> dict[str, Path]:
    found = {}
    for split in SPLITS:
        stems = (split, "val", "valid", "dev") if split == "validation" else (split,)
        named = [path for path in files.values() if path.stem.lower() in stems and path.suffix]
        readable = [path for path in named if path.suffix.lower() in _READERS]
        if len(readable) > 1:
            listed = " and ".join(path.name for path in readable)
            raise ManifoldError(f"{folder} has several {split} files: {listed}. Keep one.")
        if readable:
            found[split] = readable[0]
        elif named:
            raise ManifoldError(f"Cannot read the format of {named[0]}. Save it as {', '.join(_READERS)}.")
        elif split != "validation":
            raise ManifoldError(f"{folder} has no {split} file. The folder needs {_LAYOUT}.")
    return found


def _table(path: Path) -> Table:
    table = _READERS[path.suffix.lower()](path)
    if not table.rows:
        raise ManifoldError(f"{path} has no rows. Add at least one text with its labels.")
    return table


def _names(path: Path) -> list[str]:
    remedy = 'Write a JSON list of distinct label names, such as ["spam", "urgent"].'
    try:
        names = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise ManifoldError(
            f"{path}, row {error.lineno}, character {error.colno}: malformed JSON ({error.msg}). {remedy}"
        ) from error
    if not (isinstance(names, list) and names and all(isinstance(n, str) and n.strip() for n in names)):
        raise ManifoldError(f"{path} is not a list of names. {remedy}")
    if len(values.categories(names)) < len(names):
        raise ManifoldError(f"{path} names a label twice. {remedy}")
    return [name.strip() for name in names]
