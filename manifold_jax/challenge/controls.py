"""For each kind of submission, one that knows the answer and one that guesses. They mark the ends of its scale."""

import os
from typing import Any

import numpy as np

from manifold_jax.challenge.answer import Answer
from manifold_jax.challenge.dictionaries import Dictionary
from manifold_jax.challenge.public import load_public


def oracles(folder: str | os.PathLike) -> dict[str, Any]:
    answer = Answer.load(folder)
    latents = _halves(answer.basis, answer.public.x.mean(axis=0))
    return {"basis": answer.basis, "coordinates": answer.codes, "latents": latents, "steering": answer.along_the_shape}


def random_controls(folder: str | os.PathLike) -> dict[str, Any]:
    """A random subspace, the rows in it, a ReLU for each half of every axis of a random rotation, and a random move."""
    public, rng = load_public(folder), np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(public.x.shape[1],) * 2))[0]
    basis, size = axes[:, : public.dim], np.sqrt(public.x.var(axis=0).mean())
    return {
        "basis": basis,
        "coordinates": public.rows.vectors @ basis,
        "latents": _halves(axes, public.x.mean(axis=0)),
        "steering": lambda x, _: x + size * rng.normal(size=(len(x), public.dim)) @ basis.T,
    }


def _halves(basis: np.ndarray, centre: np.ndarray) -> Dictionary:
    directions = np.vstack([basis.T, -basis.T]).astype(np.float32)
    return Dictionary(lambda x: np.maximum((x - centre) @ directions.T, 0), directions, centre)
