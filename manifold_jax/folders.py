"""Where cached files live, and how a file is read and written."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedWriter
from pathlib import Path

import filelock
import platformdirs

from manifold_jax.errors import ManifoldError

LOCK = ".lock"


def cache_folder() -> Path:
    """`MANIFOLD_JAX_CACHE` if set, else `embeddings_cache/` in a checkout, else the user's cache folder."""
    if chosen := os.environ.get("MANIFOLD_JAX_CACHE"):
        return Path(chosen).expanduser()
    in_checkout = Path(__file__).resolve().parents[1] / "embeddings_cache"
    return in_checkout if in_checkout.is_dir() else platformdirs.user_cache_path("manifold-jax")


def output_path(out: str | os.PathLike) -> Path:
    """Where a user asks for a result. `Path` would take a URL for a local folder named after its scheme."""
    if re.match(r"[A-Za-z][\w+.-]+:/", os.fspath(out)):
        raise ManifoldError(
            f"{out} is a URL, and results are written to local paths only. "
            "Give a local path or a mounted bucket for --out, and copy the result afterwards."
        )
    return Path(out).expanduser()


@contextmanager
def written(path: Path) -> Iterator[BufferedWriter]:
    """A file that takes its name only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f"{path.name}.{os.getpid()}.part")
    try:
        with part.open("wb") as file:
            yield file
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be a folder's only writer. The lock ends with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise ManifoldError(f"Another command is writing to {folder}. Wait, or choose another --out.") from None
    with lock:
        yield


def check_empty(folder: Path) -> None:
    """Empty, that is, but for what an interrupted write leaves."""
    if folder.is_file():
        raise ManifoldError(f"{folder} is a file. Choose a new or empty folder for --out.")
    if folder.exists() and any(name != LOCK and not name.endswith(".part") for name in os.listdir(folder)):
        raise ManifoldError(f"{folder} already holds other files. Choose a new or empty folder for --out.")


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A place for files that move into an empty `folder` only once all are whole."""
    part = folder / ".part"
    check_empty(folder)
    with locked(folder):
        check_empty(folder)
        shutil.rmtree(part, ignore_errors=True)
        part.mkdir()
        try:
            yield part
            for path in list(part.iterdir()):
                path.rename(folder / path.name)
        finally:
            shutil.rmtree(part)


def read_text(path: Path) -> str:
    """The file's text, with no byte-order mark and with every kind of line ending as a line feed."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise ManifoldError(
            f'{path}, row {row}: this is not UTF-8 text. Save the file as UTF-8 ("CSV UTF-8" in Excel).'
        ) from error
    except OSError as error:
        raise ManifoldError(f"Cannot read {path}: {error.strerror}. Make it a readable file.") from error
