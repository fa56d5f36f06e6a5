"""Run the model over many texts, a batch at a time, with no cache."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import numpy as np

from manifold_jax.encoder.bert import Weights, encode
from manifold_jax.encoder.cache import Entry
from manifold_jax.encoder.loading import load_tokenizer, load_weights
from manifold_jax.encoder.packing import Packed, pack
from manifold_jax.encoder.source import Source
from manifold_jax.errors import ManifoldError

TEXTS_A_CHUNK = 1024  # tokenised and packed together; bounds memory
BATCHES_IN_FLIGHT = 2  # the second uses the cores that the first leaves idle between its matrix products


def compute(source: Source, texts: Sequence[str]) -> Iterator[list[Entry]]:
    """Yield each batch's entries as it finishes, in no particular order."""
    tokenizer, weights = _load(source)

    def run(batch: Packed) -> np.ndarray:
        return np.asarray(encode(weights, batch, source.settings))

    texts = sorted(texts, key=len, reverse=True)  # so that few chunks need long rows
    with ThreadPoolExecutor(BATCHES_IN_FLIGHT) as pool:
        for start in range(0, len(texts), TEXTS_A_CHUNK):
            chunk = texts[start : start + TEXTS_A_CHUNK]
            encodings = tokenizer.encode_batch(chunk)
            _check_ids(chunk, encodings, len(weights["words"]))
            members, batches = zip(*pack([encoding.ids for encoding in encodings]), strict=True)
            for indices, vectors in zip(members, pool.map(run, batches), strict=True):
                yield [
                    Entry(chunk[index], vectors[segment], bool(encodings[index].overflowing))
                    for segment, index in enumerate(indices)
                ]


def _check_ids(texts: Sequence[str], encodings: Sequence[Any], rows: int) -> None:
    """JAX would read the table's last row for an id past its end."""
    for text, encoding in zip(texts, encodings, strict=True):
        if (highest := max(encoding.ids, default=0)) >= rows:
            token = encoding.tokens[encoding.ids.index(highest)]
            raise ManifoldError(
                f"The encoder has no embedding for the token {token!r} in the text {text[:60]!r}: its id is {highest}, "
                f"and the table has {rows} rows. Remove it from the texts, or in sentence-transformers call "
                "model[0].auto_model.resize_token_embeddings(len(model.tokenizer)), save, and pass that folder."
            )


@lru_cache(maxsize=1)
def _load(source: Source) -> tuple[Any, Weights]:
    return load_tokenizer(source), load_weights(source)
