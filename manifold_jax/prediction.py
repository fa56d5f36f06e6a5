"""A saved run's answers for new texts."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from manifold_jax.encoder import embed
from manifold_jax.encoder.embedding import checked
from manifold_jax.errors import ManifoldError
from manifold_jax.networks import Transformer
from manifold_jax.store import load, load_settings, load_split


def embed_for(folder: str | os.PathLike, texts: Iterable[str], encoder: str | Path | None = None) -> np.ndarray:
    """Vectors from the encoder that a run was trained on. `encoder` says where that is, if it has moved.

    For a transformer, it is what `hidden` takes there: its frozen blocks' output `[text, token, width]`.
    """
    settings = load_settings(folder)
    if isinstance(network := settings.network(settings.stages[-1]), Transformer):
        return network.frozen(checked(texts)).padded()
    if settings.encoder is None:
        raise ManifoldError(f"{folder} was trained on ready vectors and has no encoder. Pass vectors to run.hidden.")
    encoder, known = encoder or settings.encoder, load_split(folder, "validation").take(np.arange(1))
    again = embed(known.texts or (), encoder)
    if again.shape != known.vectors.shape or np.linalg.norm(again - known.vectors) > 1e-3 * np.linalg.norm(again):
        raise ManifoldError(
            f"The encoder {encoder} does not give the vectors that {folder} was trained on. "
            f"Name a copy of {settings.encoder} as it was then, with --encoder, or train again."
        )
    return embed(texts, encoder)


def predict(folder: str | os.PathLike, texts: Iterable[str], encoder: str | Path | None = None) -> np.ndarray:
    """Each output's probability or value, `[seed, text, output]`, from the last stage of a run."""
    run = load(folder)
    if isinstance(network := run.network, Transformer):
        return np.asarray(run.expected(network.outputs([model.params for model in run.models()], checked(texts))))
    return np.asarray(run.expected(run.tail(run.hidden(embed_for(folder, texts, encoder)))))
