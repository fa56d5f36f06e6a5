"""Run the model over many texts, a batch at a time, with no cache."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any

import numpy as np

from manifold_jax.encoder.bert import Weights, encode, states
from manifold_jax.encoder.cache import Entry
from manifold_jax.encoder.loading import load_tokenizer, load_weights
from manifold_jax.encoder.packing import BATCHES_IN_FLIGHT, Packed, pack
from manifold_jax.encoder.source import Source
from manifold_jax.errors import ManifoldError

TEXTS_A_CHUNK = 1024  # tokenised and packed together; bounds memory


def compute(source: Source, texts: Sequence[str]) -> Iterator[list[Entry]]:
    """Yield each batch's entries as it finishes, in no particular order."""
    for members, _, vectors in _batches(source, texts, partial(encode, settings=source.settings)):
        yield [Entry(text, vector, cut) for (text, cut), vector in zip(members, vectors, strict=False)]


def token_states(source: Source, texts: Sequence[str], depth: int) -> Iterator[tuple[str, np.ndarray]]:
    """Each text with its tokens' states after so many blocks, in no particular order."""
    for members, batch, found in _batches(source, texts, partial(states, settings=source.settings, depth=depth)):
        yield from ((text, found[batch.segments.ravel() == index]) for index, (text, _) in enumerate(members))


def _batches(
    source: Source, texts: Sequence[str], model: Callable
) -> Iterator[tuple[list[tuple[str, bool]], Packed, np.ndarray]]:
    """For each batch, its texts with whether each was truncated, its layout, and what the model gives."""
    tokenizer, weights = loaded(source)
    texts = sorted(texts, key=len, reverse=True)  # so that few chunks need long rows
    with ThreadPoolExecutor(BATCHES_IN_FLIGHT) as pool:
        for start in range(0, len(texts), TEXTS_A_CHUNK):
            chunk = texts[start : start + TEXTS_A_CHUNK]
            encodings = tokenizer.encode_batch(chunk)
            _check_ids(chunk, encodings, len(weights["words"]))
            members, batches = zip(*pack([encoding.ids for encoding in encodings]), strict=True)
            results = pool.map(lambda batch: np.asarray(model(weights, batch)), batches)
            for indices, batch, result in zip(members, batches, results, strict=True):
                yield [(chunk[index], bool(encodings[index].overflowing)) for index in indices], batch, result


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
def loaded(source: Source) -> tuple[Any, Weights]:
    return load_tokenizer(source), load_weights(source)
