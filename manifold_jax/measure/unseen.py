"""Which held-out rows are new to a model. On the others, what it has memorised would pass for what it has learnt."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
from scipy.spatial import KDTree

from manifold_jax.data import Split
from manifold_jax.measure.results import SetAside

NEAR, NEIGHBOURS = 0.25, 8  # a near copy lies at under this share of the distance to the last of so many neighbours
SKETCH = 16  # neighbours are looked for in a random projection of this width, so that the search stays cheap
CHUNK = 1024


def unseen_rows(held_out: Split, known: Sequence[Split], by_text: bool) -> tuple[Split, SetAside]:
    """The rows that are in none of the `known` splits, each once and in order; and how many were set aside.

    `by_text` says that the vectors were made from the texts, so that texts with the same words are near copies.
    """
    keys = _vector_keys(held_out)
    seen = np.isin(keys, np.concatenate([_vector_keys(split) for split in known]))
    first = np.isin(np.arange(len(keys)), np.unique(keys, return_index=True)[1])
    rows = held_out.take(np.flatnonzero(first & ~seen))
    near = _near_copies(rows.vectors, [split.vectors for split in known])
    if by_text and rows.texts:
        met = {_words(text) for split in known for text in split.texts or ()}
        near |= [_words(text) in met for text in rows.texts]
    return rows.take(np.flatnonzero(~near)), {
        "rows": len(keys),
        "seen": int(seen.sum()),
        "near_copies": int(near.sum()),
        "repeats": int((~first & ~seen).sum()),
    }


def _vector_keys(split: Split) -> np.ndarray:
    return np.array([hash(row.tobytes()) for row in split.vectors], np.int64)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", normalize("NFKC", text).casefold())) or text


def _near_copies(x: np.ndarray, known: Sequence[np.ndarray]) -> np.ndarray:
    near = np.zeros(len(x), bool)
    sketch = np.random.default_rng(0).normal(size=(x.shape[1], SKETCH)).astype(np.float32) / x.shape[1]
    for rows in known:
        points, first = np.unique(np.dot(rows, sketch), axis=0, return_index=True)
        tree, ranks = KDTree(points), range(1, 1 + min(NEIGHBOURS, len(points)))
        for part in (slice(start, start + CHUNK) for start in range(0, len(x), CHUNK)):
            found = first[tree.query(np.dot(x[part], sketch), list(ranks), eps=2)[1]]
            distances = np.array([np.linalg.norm(rows[one] - x[part].astype(float), axis=1) for one in found.T])
            near[part] |= distances.min(axis=0) < NEAR * distances.max(axis=0)
    return near
