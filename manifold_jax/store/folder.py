"""A run's folder: its settings and its data."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from safetensors import SafetensorError

from manifold_jax.data import SPLITS, Dataset, Split
from manifold_jax.errors import ManifoldError
from manifold_jax.folders import check_empty, locked, written
from manifold_jax.models import Settings
from manifold_jax.store.manifest import FORMAT, from_json, to_json
from manifold_jax.store.pretrained import NETWORK

LIBRARIES = ("manifold-jax", "jax", "flax", "optax", "ott-jax", "orbax-checkpoint", "numpy", "transformers")
DAMAGE = ValueError, KeyError, TypeError, OverflowError, EOFError, FileNotFoundError, BadZipFile, SafetensorError
MANIFEST, PROSE = "run.json", "data/prose.npy"
OPTIONS = {
    "stages": "recipe or steps",
    "sites": "what is planted",
    "data_digest": "data",
    "label_names": "labels",
    "units": "network",
    "pretrained": "network",
}


def load_settings(folder: str | os.PathLike) -> Settings:
    """The settings of the run in a folder."""
    path = Path(folder, MANIFEST).expanduser()
    if not path.is_file():
        raise ManifoldError(f"{folder} holds no run. Give the --out folder of a run, which has {MANIFEST} in it.")
    with reading(path):
        saved = json.loads(path.read_text(encoding="utf-8"))
        if saved["format"] > FORMAT:
            raise ManifoldError(
                f"{folder} is in format {saved['format']}, and this release reads up to {FORMAT}. Upgrade manifold-jax."
            )
        return from_json(saved["settings"], saved["format"], path.parent.absolute() / NETWORK)


def load_splits(folder: str | os.PathLike) -> Dataset:
    """The texts, vectors and labels that the run in a folder was trained and scored on."""
    settings = load_settings(folder)
    splits = (load_split(folder, name) for name in SPLITS)
    with reading(path := Path(folder, PROSE).expanduser()):
        prose = np.load(path) if settings.causal else None
    return Dataset(settings.source, settings.label_names, *splits, encoder=settings.encoder, prose=prose)


def load_split(folder: str | os.PathLike, name: str) -> Split:
    path = Path(folder, "data", f"{name}.npz").expanduser()
    with reading(path), np.load(path) as arrays:
        x, labels = arrays["x"], arrays["labels"]
    with reading(path := path.with_suffix(".json")):
        texts = json.loads(path.read_text(encoding="utf-8"))
    return Split(labels, texts and tuple(texts), x)


@contextmanager
def claimed(folder: Path, settings: Settings) -> Iterator[None]:
    """Hold a folder for one run. It must be empty, or hold a run with these very settings."""
    if not (folder / MANIFEST).exists():
        check_empty(folder)
    with locked(folder):
        for left_over in (*folder.glob("data/*.part"), *folder.glob(f"{NETWORK}/*.part")):
            left_over.unlink()
        if (folder / MANIFEST).exists():
            held = vars(load_settings(folder))
            if changed := [OPTIONS.get(name, name) for name, value in vars(settings).items() if held[name] != value]:
                raise ManifoldError(
                    f"{folder} already holds a run that differs in {', '.join(changed)}. "
                    "Choose another --out, or delete that folder."
                )
        else:
            versions = {name: version(name) for name in LIBRARIES}
            manifest = {"format": FORMAT, "versions": versions, "settings": to_json(settings)}
            with written(folder / MANIFEST) as file:
                file.write(json.dumps(manifest, indent=1).encode())
        yield


def save_splits(folder: Path, data: Dataset) -> None:
    """Splits that the folder already holds are kept."""
    if data.prose is not None and not (folder / PROSE).exists():
        with written(folder / PROSE) as file:
            np.save(file, data.prose)
    for name, split in data.splits.items():
        if (folder / "data" / f"{name}.json").exists() and (folder / "data" / f"{name}.npz").exists():
            continue
        with written(folder / "data" / f"{name}.npz") as file:
            np.savez(file, x=split.vectors, labels=split.labels)
        with written(folder / "data" / f"{name}.json") as file:
            file.write(json.dumps(split.texts).encode())


@contextmanager
def reading(path: Path, remedy: str = "Restore it from a copy, or train the run again.") -> Iterator[None]:
    """Turn whatever a damaged file raises into one message."""
    try:
        yield
    except ManifoldError:
        raise
    except DAMAGE as error:
        raise ManifoldError(f"{path} is missing or damaged. {remedy}") from error
