"""Vectors on disk: one SQLite file a model, one row a text."""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from manifold_jax.errors import ManifoldError

SCHEMA = """CREATE TABLE IF NOT EXISTS vectors
    (digest BLOB PRIMARY KEY, vector BLOB, truncated INTEGER, checksum INTEGER)"""
# The casts make a row whose types were damaged fail its checksum, rather than raise.
SELECT = """SELECT digest, CAST(IFNULL(vector, '') AS BLOB), truncated IS 1, CAST(checksum AS INTEGER)
    FROM vectors WHERE digest IN ({})"""
TEXTS_A_QUERY = 500
LOCK_WAIT_SECONDS = 60


class Entry(NamedTuple):
    """One embedded text."""

    text: str
    vector: np.ndarray  # [width], float32
    truncated: bool


def read(path: Path, texts: Sequence[str]) -> Iterator[Entry]:
    """The entries held for `texts`. A damaged one is left out, to be computed and written again."""
    with _connect(path) as connection:
        for start in range(0, len(texts), TEXTS_A_QUERY):
            wanted = {_digest(text): text for text in texts[start : start + TEXTS_A_QUERY]}
            rows = connection.execute(SELECT.format(",".join("?" * len(wanted))), list(wanted)).fetchall()
            for digest, vector, truncated, checksum in rows:
                if checksum == _checksum(digest, vector, bool(truncated)):
                    yield Entry(wanted[digest], np.frombuffer(vector, "<f4"), bool(truncated))


def write(path: Path, entries: Iterable[Entry]) -> None:
    """Store all of `entries` or none of them."""
    rows = ((_digest(text), vector.astype("<f4").tobytes(), truncated) for text, vector, truncated in entries)
    with _connect(path) as connection, connection:
        connection.executemany(
            "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", ((*row, _checksum(*row)) for row in rows)
        )


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def _checksum(digest: bytes, vector: bytes, truncated: bool) -> int:
    """SQLite checks its own structure, but not the bytes of a value."""
    return zlib.crc32(digest + vector, truncated)


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS)) as connection:
            connection.execute(SCHEMA)
            yield connection
    except (OSError, sqlite3.DatabaseError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise ManifoldError(
                f"The embedding cache {path} is damaged ({error}). Delete that file; it will be rebuilt."
            ) from error
        raise ManifoldError(
            f"Cannot write to the embedding cache in {path.parent} ({error}). Make the folder writable, "
            "free some space, or set MANIFOLD_JAX_CACHE to another folder."
        ) from error
