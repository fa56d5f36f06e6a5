"""Validation rows for data that comes without any."""

import hashlib
from collections import Counter

import numpy as np

from manifold_jax.data.dataset import Split
from manifold_jax.errors import ManifoldError

_SEED = b"validation 0"


def hold_out(texts: tuple[str, ...], labels: np.ndarray, origin: str) -> tuple[Split, Split]:
    """Train and validation. A seventh of the rows is held out, and identical texts stay together.

    Texts are drawn in the order of their seeded hashes, which depends on neither row order nor platform.
    """
    counts = Counter(texts)
    if len(counts) < 2:
        raise ManifoldError(
            f"{origin} has only one distinct text, so none can be held out. Add rows or a validation file."
        )
    order = sorted(counts, key=_rank)
    room = max(1, len(texts) // 7)
    held = set()
    for text in order:
        if counts[text] <= room:
            held.add(text)
            room -= counts[text]
    held = held or {min(order, key=counts.__getitem__)}
    mask = np.array([text in held for text in texts])
    return (
        Split(labels[~mask], tuple(text for text in texts if text not in held)),
        Split(labels[mask], tuple(text for text in texts if text in held)),
    )


def _rank(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), key=_SEED, digest_size=8).digest()
