"""The training rows on the devices, in the coordinates that the first layer trains in."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from manifold_jax.data import Dataset
from manifold_jax.run import Settings
from manifold_jax.training.devices import replicate, seed_mesh
from manifold_jax.training.weights import Tree

WHITENING = 0.2  # each principal direction is divided by this power of its variance; 0.5 would whiten fully
DIRECTIONS, SAMPLE = 256, 10_000  # the most directions that are rescaled, and the most rows they are measured on
CHUNK = 8192


class Scaling(NamedTuple):
    """An affine map that centres vectors, evens out their directions and gives them unit mean squared norm."""

    centre: np.ndarray
    directions: np.ndarray  # orthonormal rows
    shrink: np.ndarray  # by how much of itself each direction is cut
    spread: np.float32

    @staticmethod
    def of(x: np.ndarray) -> "Scaling":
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
        return Scaling(centre, directions, (1 - gain).astype(np.float32), np.float32(spread))

    def _linear(self, x: np.ndarray) -> np.ndarray:
        return (x - (x @ self.directions.T * self.shrink) @ self.directions) / self.spread

    def apply(self, x: np.ndarray) -> np.ndarray:
        scaled = np.empty_like(x)
        for start in range(0, len(x), CHUNK):
            scaled[start : start + CHUNK] = self._linear(x[start : start + CHUNK] - self.centre)
        return scaled

    def absorb(self, layer: Tree) -> Tree:
        """The dense layer, with any leading axes, that does to `x` what `layer` does to `apply(x)`."""
        kernel = self._linear(layer["kernel"].mT).mT
        return {"kernel": kernel, "bias": layer["bias"] - self.centre @ kernel}


class Rows(NamedTuple):
    x: Array
    labels: Array


class Material(NamedTuple):
    """What every stage of a run trains on."""

    train: Rows
    validation: Rows
    scaling: Scaling


def training_material(data: Dataset, settings: Settings) -> Material:
    scaling, mesh = Scaling.of(data.train.vectors), seed_mesh(len(settings.seeds))
    some = slice(None, None, -(-len(data.validation.labels) // SAMPLE))
    train, validation = (
        Rows(*replicate((scaling.apply(split.vectors[rows]), split.labels[rows]), mesh))
        for split, rows in ((data.train, slice(None)), (data.validation, some))
    )
    return Material(train, validation, scaling)
