"""Bootstrap statistics. Each is an array of draws, and the first draw is the statistic of the rows as they are.

Statistics of one `Bootstrap` share their resamples, so the difference of two has a paired interval.
"""

import numpy as np

from manifold_jax.measure.results import Estimate

DRAWS = 200


class Bootstrap:
    """Resamples of rows, as weights `[row, draw]`, that keep the size of each class of `y`."""

    def __init__(self, y: np.ndarray) -> None:
        rng = np.random.default_rng(0)
        self.y, self.weights = y, np.ones((len(y), 1 + DRAWS), np.float32)
        for rows in (np.flatnonzero(y == value) for value in np.unique(y)):
            picks = rng.integers(len(rows), size=(DRAWS, len(rows)))
            self.weights[rows, 1:] = np.transpose([np.bincount(draw, minlength=len(rows)) for draw in picks])

    def balanced_mean(self, values: np.ndarray) -> np.ndarray:
        """The mean of each class's mean."""
        return (values / np.bincount(self.y)[self.y] / len(np.unique(self.y))) @ self.weights

    def auc(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Ties count a half. A draw that lacks a class of `y` gives NaN."""
        positives, negatives = np.flatnonzero(y), np.flatnonzero(y == 0)
        negatives = negatives[np.argsort(scores[negatives])]
        below = np.zeros((1 + len(negatives), 1 + DRAWS), np.float32)
        np.cumsum(self.weights[negatives], axis=0, out=below[1:])
        beaten = sum(below[np.searchsorted(scores[negatives], scores[positives], side)] for side in ("left", "right"))
        wins, count = ((self.weights[positives] * factor).sum(axis=0, dtype=float) for factor in (beaten, 2))
        with np.errstate(invalid="ignore"):
            return wins / count / below[-1]

    def aucs(self, answers: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """`[question, draw]`, from a column of answers and of scores for each question."""
        return np.array([self.auc(*pair) for pair in zip(answers.T, scores.T, strict=True)])


def estimate(draws: np.ndarray) -> Estimate:
    low, high = np.nanpercentile(draws[1:], [2.5, 97.5])
    return {"value": float(draws[0]), "low": float(min(low, draws[0])), "high": float(max(high, draws[0]))}


def largest(*statistics: np.ndarray) -> np.ndarray:
    """The one with the largest value."""
    return max(statistics, key=lambda draws: draws[0])


def constant(value: float) -> np.ndarray:
    return np.full(1 + DRAWS, value)
