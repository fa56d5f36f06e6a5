"""Answer from the cache, and compute and store the rest."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Float32
from tqdm import tqdm

from manifold_jax.data.dataset import Dataset
from manifold_jax.encoder import cache
from manifold_jax.encoder.names import DEFAULT_ENCODER, encoder_name
from manifold_jax.encoder.source import Source, find_source
from manifold_jax.errors import ManifoldError
from manifold_jax.folders import cache_folder

logger = logging.getLogger(__name__)

LARGE_JOB = 1000  # texts to compute before a progress bar is shown


def embed(texts: Iterable[str], encoder: str | Path = DEFAULT_ENCODER) -> Float32[np.ndarray, "n width"]:
    """One vector a text, from the model named on the Hugging Face hub or held in a local folder."""
    texts = checked(texts)
    source = find_source(encoder)
    rows: dict[str, list[int]] = {}
    for row, text in enumerate(texts):
        rows.setdefault(text, []).append(row)

    vectors = np.empty((len(texts), source.settings.width), np.float32)
    truncated = 0
    for entry in _entries(source, list(rows)):
        vectors[rows[entry.text]] = entry.vector
        truncated += entry.truncated * len(rows[entry.text])
    if truncated:
        message = "%d of %d texts were truncated to the encoder's limit of %d tokens."
        logger.warning(message, truncated, len(texts), source.settings.limit)
    return vectors


def embed_dataset(dataset: Dataset, encoder: str | Path = DEFAULT_ENCODER) -> Dataset:
    """The dataset with `x` filled in wherever it was None."""
    pending = {name: split for name, split in dataset.splits.items() if split.x is None}
    if not pending:
        return dataset
    texts: list[str] = []
    ends = []
    for name, split in pending.items():
        if split.texts is None:
            raise ManifoldError(f"The {name} split has neither texts nor vectors. Give it one or the other.")
        texts += split.texts
        ends.append(len(texts))
    parts = np.split(embed(texts, encoder), ends[:-1])
    filled = {name: replace(pending[name], x=x) for name, x in zip(pending, parts, strict=True)}
    return replace(dataset, **filled, encoder=encoder_name(encoder))  # type: ignore[arg-type]


def _entries(source: Source, texts: list[str]) -> Iterator[cache.Entry]:
    path = cache_folder() / f"vectors-{source.key}.sqlite"
    missing = dict.fromkeys(texts)
    for entry in cache.read(path, texts):
        missing.pop(entry.text, None)
        yield entry
    if not missing:
        return
    from manifold_jax.encoder.compute import compute  # late, so that a warm cache needs no jax

    hidden = None if len(missing) >= LARGE_JOB else True  # None hides the bar unless on a terminal
    with tqdm(total=len(missing), desc="Embedding", unit="text", leave=False, disable=hidden) as bar:
        for entries in compute(source, list(missing)):
            cache.write(path, entries)
            bar.update(len(entries))
            yield from entries


def checked(texts: object) -> list[str]:
    if isinstance(texts, str):
        raise ManifoldError("Give a list of texts, not one string. Write [text].")
    if hasattr(texts, "columns"):
        raise ManifoldError("Give a list of texts, not a data frame. Pass its column, as in frame['text'].")
    if isinstance(texts, bytes | Set | Mapping) or not isinstance(texts, Iterable):
        raise ManifoldError(f"embed takes texts in order, not a {type(texts).__name__}. Pass a list of str.")
    listed = list(texts)
    for index, text in enumerate(listed):
        if not isinstance(text, str):
            raise ManifoldError(f"Text {index} is a {type(text).__name__}, not a str. Convert or remove it.")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise ManifoldError(
                f"Text {index} is not valid Unicode ({error.reason}). Read it again in its true encoding."
            ) from error
    return listed
