"""Run the model over many texts, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np

from manifold_jax.encoder.bert import encode, states
from manifold_jax.encoder.cache import Entry
from manifold_jax.encoder.layers import Weights
from manifold_jax.encoder.loading import load_tokenizer, load_weights
from manifold_jax.encoder.packing import BATCHES_IN_FLIGHT, Packed, pack
from manifold_jax.encoder.source import Source
from manifold_jax.errors import ManifoldError

TEXTS_A_CHUNK = 1024  # tokenised and packed together; bounds memory
KEPT = 100_000_000  # the most numbers in a `Kept`


@dataclass
class Kept:
    """Texts' states after the frozen blocks of a transformer. Its reference, training and audit all need them."""

    depth: int
    states: dict[str, np.ndarray] = field(default_factory=dict)
    room: int = KEPT

    def add(self, members: Sequence[tuple[str, bool]], batch: Packed, found: np.ndarray) -> dict[str, np.ndarray]:
        own = {text: found[batch.segments.ravel() == index] for index, (text, _) in enumerate(members)}
        self.room -= found.size
        self.states |= own if self.room > 0 else {}
        return own


_kept: dict[str, Kept] = {}  # by revision, for the last model alone


def keep(source: Source, depth: int) -> Kept:
    """From now on, keep the states at this depth of the texts that pass through the model."""
    if source.revision not in _kept or _kept[source.revision].depth != depth:
        _kept.clear()
        _kept[source.revision] = Kept(depth)
    return _kept[source.revision]


def compute(source: Source, texts: Sequence[str]) -> Iterator[list[Entry]]:
    """Yield each batch's entries as it finishes, in no particular order."""
    kept = _kept.get(source.revision)

    def model(weights: Weights, batch: Packed) -> tuple:
        x = kept and states(weights, batch, source.settings, kept.depth)
        return encode(weights, batch, source.settings, x, kept.depth if kept else 0), x

    for members, batch, (vectors, x) in _batches(source, texts, model):
        if kept:
            kept.add(members, batch, x)
        yield [Entry(text, vector, cut) for (text, cut), vector in zip(members, vectors, strict=False)]


def token_states(source: Source, texts: Sequence[str], depth: int, model: Callable) -> Iterator[dict[str, np.ndarray]]:
    """Some texts at a time, each with its tokens' states after so many blocks, as `model` computes them."""
    kept = keep(source, depth)
    missing = [text for text in dict.fromkeys(texts) if text not in kept.states]
    yield {text: kept.states[text] for text in texts if text in kept.states}
    for found in _batches(source, missing, partial(model, settings=source.settings, depth=depth)):
        yield kept.add(*found)


def _batches(
    source: Source, texts: Sequence[str], model: Callable
) -> Iterator[tuple[list[tuple[str, bool]], Packed, Any]]:
    """For each batch, its texts with whether each was truncated, its layout, and what the model gives."""
    tokenizer, weights = loaded(source)
    texts = sorted(texts, key=len, reverse=True)  # so that few chunks need long rows
    with ThreadPoolExecutor(BATCHES_IN_FLIGHT) as pool:
        for start in range(0, len(texts), TEXTS_A_CHUNK):
            chunk = texts[start : start + TEXTS_A_CHUNK]
            encodings = tokenizer.encode_batch(chunk)
            _check_ids(chunk, encodings, len(weights["words"]))
            members, batches = zip(*pack([encoding.ids for encoding in encodings]), strict=True)
            results = pool.map(lambda batch: jax.device_get(model(weights, batch)), batches)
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
