"""Which rows go into a batch, and the weights that undo its bias."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.codes import Site

LEAST_SHARE = 1 / 16  # of a batch, for a rare class of a planted label; transport needs a cloud of it


class Sampling(NamedTuple):
    """Each place in a batch draws from one class of one site: from the rows `order[first:last]`."""

    order: Array | np.ndarray  # for each site in turn, the row numbers with its positives first
    first: Array | np.ndarray  # [batch]
    last: Array | np.ndarray

    def draw(self, key: PRNGKeyArray, batches: int) -> Array:
        """Row numbers `[batches, batch]`, drawn with replacement."""
        return jax.numpy.asarray(self.order)[jax.random.randint(key, (batches, len(self.first)), self.first, self.last)]


def _classes(labels: np.ndarray, sites: Sequence[Site]) -> np.ndarray:
    """`[row, site]`. A label that is not a yes or no has all its rows in one class, and is drawn as it comes."""
    return np.column_stack([site.strata(labels) * site.binary for site in sites]).astype(int)


def class_sizes(labels: np.ndarray, sites: Sequence[Site], batch_size: int) -> np.ndarray:
    """For each site, how many places of a batch go to its positives and to its negatives."""
    shares = np.diff(np.linspace(0, batch_size, len(sites) + 1).round())
    rates = _classes(labels, sites).mean(axis=0)
    least = np.maximum(2, LEAST_SHARE * shares // 1)
    positives = np.clip((rates * shares).round(), least, shares - least) * [site.binary for site in sites]
    return np.column_stack([positives, shares - positives]).astype(int)


def sampling(labels: np.ndarray, sites: Sequence[Site], sizes: np.ndarray) -> tuple[Sampling, np.ndarray]:
    """With each row's share of the data over its share of the draws."""
    y = _classes(labels, sites)
    counts = np.column_stack([y.sum(axis=0), len(y) - y.sum(axis=0)])
    last = counts.cumsum()
    draws = (sizes / sizes.sum() / counts.clip(1))[np.arange(len(sites)), 1 - y].sum(axis=1) * len(y)
    order, ends = np.argsort(-y.T, kind="stable").ravel(), (last - counts.ravel(), last)
    return Sampling(order.astype(np.int32), *(np.repeat(e, sizes.ravel()).astype(np.int32) for e in ends)), 1 / draws
