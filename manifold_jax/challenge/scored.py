"""What scoring a submission gives: its figures, and what a picture of it shows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

HEADLINES = {  # the figure that ranks each kind of submission, and its name in print
    "basis": ("f1", "F1"),
    "coordinates": ("coordinate_r2", "coordinate R²"),
    "latents": ("restricted_r2", "restricted R²"),
    "steering": ("success", "steering success"),
}


class Panel(NamedTuple):
    title: str
    points: np.ndarray  # [row, any dimension]
    colours: np.ndarray  # [row]: the label's values, or a latent's activity
    activity: bool = False


class Scored(NamedTuple):
    figures: dict[str, Any]
    panels: Sequence[Panel]


def explained(truth: np.ndarray, guess: np.ndarray) -> float:
    """The share of the truth's variance that a guess accounts for, allowing a constant shift."""
    return float(1 - np.var(truth - guess, axis=0, dtype=float).sum() / np.var(truth, axis=0, dtype=float).sum())
