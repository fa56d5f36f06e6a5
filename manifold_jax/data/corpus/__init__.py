"""The built-in corpus: generated sentences with eight labels, the same on every platform."""

import random
from functools import cache

import numpy as np

from manifold_jax.data.corpus.design import label_rows
from manifold_jax.data.corpus.sentences import sentence
from manifold_jax.data.dataset import Dataset, Split

SOURCE = "built-in"
FEATURES = ("number", "question", "color", "food", "sentiment", "country", "person", "body_part")
SIZES = (6000, 1000, 1500)  # train, validation, test


@cache
def generate(seed: int = 0) -> Dataset:
    """The corpus for a seed. Calls share the result; `Dataset.select` gives labels that are safe to edit."""
    rng = random.Random(seed)
    seen: set[str] = set()
    splits = []
    for size in SIZES:
        rows = label_rows(rng, size)
        texts = []
        for row in rows:
            labels = dict(zip(FEATURES, row, strict=True))
            while (text := sentence(rng, labels)) in seen:
                pass
            seen.add(text)
            texts.append(text)
        splits.append(Split(np.array(rows, np.uint8), tuple(texts)))
    return Dataset(SOURCE, FEATURES, *splits)
