"""Which rows go into a batch, and the weights that undo its bias."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from manifold_jax.model import Site

LEAST_SHARE = 1 / 16  # of a batch, for a rare class of a planted label; transport needs a cloud of it
RARITY = 1.0  # an unplanted label's loss is divided by this power of its variance, so rare ones are not drowned


class Sampling(NamedTuple):
    """Each place in a batch draws from one class of one site: from the rows `order[first:last]`."""

    order: Array | np.ndarray  # for each site in turn, the row numbers with its positives first
    first: Array | np.ndarray  # [batch]
    last: Array | np.ndarray
    importance: Array | np.ndarray  # [row]: its share of the data over its share of the draws
    emphasis: Array | np.ndarray  # [2, label]: the weight of a label's negative and of its positive rows
    prior: Array | np.ndarray  # [label]: log odds under those weights
    expected: Array | np.ndarray  # [row, site]: log odds of the site's label in a batch, given the other labels

    def draw(self, key: PRNGKeyArray, batches: int) -> Array:
        """Row numbers `[batches, batch]`, drawn with replacement."""
        return jax.numpy.asarray(self.order)[jax.random.randint(key, (batches, len(self.first)), self.first, self.last)]


def class_sizes(labels: np.ndarray, sites: Sequence[Site], batch_size: int) -> np.ndarray:
    """For each site, how many places of a batch go to its positives and to its negatives."""
    shares = np.diff(np.linspace(0, batch_size, len(sites) + 1).round())
    rates = labels[:, [site.column for site in sites]].mean(axis=0)
    least = np.maximum(2, LEAST_SHARE * shares // 1)
    positives = np.clip((rates * shares).round(), least, shares - least)
    return np.column_stack([positives, shares - positives]).astype(int)


def sampling(labels: np.ndarray, sites: Sequence[Site], sizes: np.ndarray, conditional: bool) -> Sampling:
    """`conditional` says whether `expected` is needed."""
    columns, rows = [site.column for site in sites], len(labels)
    y = labels[:, columns].astype(int)
    counts = np.column_stack([y.sum(axis=0), rows - y.sum(axis=0)])
    last = counts.cumsum()
    draws = (sizes / sizes.sum() / counts)[np.arange(len(sites)), 1 - y].sum(axis=1) * rows

    rate = (labels.sum(axis=0) + 1) / (rows + 2)
    emphasis, prior = np.tile((4 * rate * (1 - rate)) ** -RARITY, (2, 1)), np.log(rate / (1 - rate))
    emphasis[:, columns], prior[columns] = rows / 2 / counts.T[::-1], 0
    expected = np.column_stack([_log_odds(labels, column, draws) for column in columns]) if conditional else 0 * y
    return Sampling(
        np.argsort(-y.T, kind="stable").ravel().astype(np.int32),
        np.repeat(last - counts.ravel(), sizes.ravel()).astype(np.int32),
        np.repeat(last, sizes.ravel()).astype(np.int32),
        *(array.astype(np.float32) for array in (1 / draws, emphasis, prior, expected)),
    )


def _log_odds(labels: np.ndarray, column: int, weights: np.ndarray) -> np.ndarray:
    others = labels * (np.arange(labels.shape[1]) != column).astype(np.float32)
    with threadpool_limits(1):
        model = LogisticRegression(max_iter=300).fit(others, labels[:, column], sample_weight=10 * weights)
        return model.decision_function(others)
