"""Whether the tail reads the code: a swap between classes, and the controls that give it meaning."""

import numpy as np

from manifold_jax.audit.sample import Sample
from manifold_jax.evaluation import other_flips
from manifold_jax.run import Run


def swaps(run: Run, sample: Sample, h: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The statistics of each edit, and each label's share of predictions that the swap changes.

    Every held-out row is a donor once, so the rows that decide a result are those that are resampled.
    """
    y, column, mean, rng = sample.y, sample.site.column, sample.bootstrap.balanced_mean, np.random.default_rng(0)
    classes = [np.flatnonzero(y == value) for value in (0, 1)]
    same, other = (np.where(y, *(rng.choice(rows, len(y)) for rows in order)) for order in (classes[::-1], classes))
    anyone = rng.permutation(len(y))
    code = np.isin(np.arange(h.shape[1]), sample.site.channels)
    live = np.flatnonzero(~code & (np.ptp(h, axis=0) > 0))
    three = np.isin(np.arange(h.shape[1]), rng.permutation(live)[:3])

    def logits(channels: np.ndarray, receivers: np.ndarray) -> np.ndarray:
        return np.asarray(run.tail(np.where(channels, h, h[receivers])[None]))[0]

    def follows(after: np.ndarray) -> np.ndarray:
        return mean((after[:, column] > 0) == y)

    swapped = logits(code, other)
    flipped = (swapped > 0) != (logits(np.zeros_like(code), other) > 0)
    statistics = {
        "interchange": follows(swapped),
        "off_target_flips": mean(other_flips(flipped, column)),
        "same_class_swap": follows(logits(code, same)),
        "random_channels": follows(logits(three, other)),
        "complement_swap": follows(logits(~code, other)),
        "resample_ablation": sample.bootstrap.auc(y, logits(~code, anyone)[:, column]),
    }
    return statistics, mean(flipped.T)[:, 0]
