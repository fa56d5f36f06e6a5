"""A run's or a planted model's answers for new texts."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from manifold_jax.encoder import embed
from manifold_jax.encoder.embedding import checked
from manifold_jax.errors import ManifoldError
from manifold_jax.networks import Transformer
from manifold_jax.store import load_split
from manifold_jax.store.record import Record, Source

log = logging.getLogger(__name__)


def embed_for(folder: Source, texts: Iterable[str], encoder: str | Path | None = None) -> np.ndarray:
    """Vectors from the encoder that a run was trained on. `encoder` says where that is, if it has moved.

    For a transformer, it is what `hidden` takes there: its frozen blocks' output `[text, token, width]`.
    """
    record = Record.of(folder)
    settings, folder = record.settings, record.folder or "The model"
    if isinstance(network := settings.network(settings.stages[-1]), Transformer):
        return network.frozen(_read_by(network, texts, encoder)).padded()
    if settings.encoder is None:
        raise ManifoldError(f"{folder} was trained on ready vectors and has no encoder. Pass vectors to run.hidden.")
    rows = load_split(record.folder, "validation") if record.folder else record.data.validation
    encoder, known = encoder or settings.encoder, rows.take(np.arange(1))
    again = embed(known.texts or (), encoder)
    if again.shape != known.vectors.shape or np.linalg.norm(again - known.vectors) > 1e-3 * np.linalg.norm(again):
        raise ManifoldError(
            f"The encoder {encoder} does not give the vectors that {folder} was trained on. "
            f"Name a copy of {settings.encoder} as it was then, with --encoder, or train again."
        )
    return embed(texts, encoder)


def predict(folder: Source, texts: Iterable[str], encoder: str | Path | None = None) -> np.ndarray:
    """Each output's probability or value, `[seed, text, output]`, from the last stage of a run."""
    run = Record.of(folder).run()
    if isinstance(network := run.network, Transformer):
        seeds = [model.params for model in run.models()]
        found = network.outputs(seeds, _read_by(network, texts, encoder))
        return np.exp(found) if run.settings.causal else np.asarray(run.expected(found))
    return np.asarray(run.expected(run.tail(run.hidden(embed_for(folder, texts, encoder)))))


def _read_by(network: Transformer, texts: Iterable[str], encoder: str | Path | None) -> list[str]:
    if encoder:
        raise ManifoldError("A transformer's run holds its own model, so it needs no encoder. Leave it out.")
    texts, limit = checked(texts), network.pretrained.config.limit
    if full := int((network.sizes(texts) >= limit).sum()):
        log.warning("%d of %d texts reach the model's limit of %d tokens, and are cut there.", full, len(texts), limit)
    return texts
