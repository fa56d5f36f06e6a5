"""The rows that training uses, on the devices and in the coordinates that it works in."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from manifold_jax.data import Dataset
from manifold_jax.networks import Scaling
from manifold_jax.recipes import Rows
from manifold_jax.training.devices import replicate, seed_mesh

WHITENING = 0.2  # each principal direction is divided by this power of its variance; 0.5 would whiten fully
DIRECTIONS, SAMPLE = 256, 10_000  # the most directions that are rescaled, and the most rows they are measured on
CHUNK = 8192


class TrainingData(NamedTuple):
    """What every stage of a run trains on."""

    train: Rows
    validation: Rows
    scaling: Scaling

    @staticmethod
    def of(data: Dataset, seeds: int) -> "TrainingData":
        scaling, some = _scaling(data.train.vectors), slice(None, None, -(-len(data.validation.labels) // SAMPLE))
        train, validation = (
            Rows(_scaled(scaling, split.vectors[rows]), split.labels[rows])
            for split, rows in ((data.train, slice(None)), (data.validation, some))
        )
        return replicate(TrainingData(train, validation, scaling), seed_mesh(seeds))


def _scaling(x: np.ndarray) -> Scaling:
    sample = x[:: -(-len(x) // SAMPLE)]
    centre = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
    size = np.abs(sample - centre).max() or 1  # so that squares neither overflow nor vanish
    sample = (sample - centre) / size
    with threadpool_limits(1):  # ten times slower with threads, when the cores are busy
        _, singular, directions = randomized_svd(sample, min(DIRECTIONS, *sample.shape), n_iter=1, random_state=0)
    total = np.sum(sample**2, dtype=np.float64) or 1
    variance = singular**2 / total + 0.1 / x.shape[1]
    gain = (variance[-1] / variance) ** WHITENING
    spread = size * np.sqrt((total - np.sum(singular**2 * (1 - gain**2))) / len(sample))
    return Scaling(centre, directions, (1 - gain).astype(np.float32), np.array(spread, np.float32))


def _scaled(scaling: Scaling, x: np.ndarray) -> np.ndarray:
    scaled = np.empty_like(x)
    for start in range(0, len(x), CHUNK):
        scaled[start : start + CHUNK] = scaling.apply(x[start : start + CHUNK])
    return scaled
