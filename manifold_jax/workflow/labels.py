"""What the labels alone say of a run to come."""

import logging
import shlex
from collections.abc import Sequence

import numpy as np

from manifold_jax.data import Dataset
from manifold_jax.data.values import listed
from manifold_jax.errors import ManifoldError
from manifold_jax.measure import spelled_out_by

log = logging.getLogger(__name__)

FEWEST_ROWS = {"train": 10, "validation": 2, "test": 2}  # of each class of a planted label


def check_classes(data: Dataset, label: str) -> None:
    for name, split in data.splits.items():
        negatives, positives = np.bincount(split.labels[:, data.column(label)], minlength=2)
        if min(negatives, positives) < FEWEST_ROWS[name]:
            raise ManifoldError(
                f"{data.source}: column {label!r} has {positives} positive and {negatives} negative {name} "
                f"rows, and planting needs {FEWEST_ROWS[name]} of each. Add rows, or plant another label."
            )


def hideable(data: Dataset, planted: Sequence[str]) -> Dataset:
    """Without the other categories of a planted one's column, where they spell it out. Any other cause is refused."""
    for label in planted:
        prefix, colon, _ = label.partition(":")
        siblings = [
            name for name in data.label_names if colon and name.startswith(f"{prefix}:") and name not in planted
        ]
        if set(culprits := _culprits(data, label)) & set(siblings):
            positives = data.train.labels[data.train.labels[:, data.column(label)] == 1]
            dropped = [name for name in siblings if name in culprits or not positives[:, data.column(name)].any()]
            log.warning("Left out the sibling categories that spell out %s: %s.", label, listed(dropped, 8))
            data = data.select([name for name in data.label_names if name not in dropped])
            culprits = _culprits(data, label)
        if culprits:
            kept = ",".join(name for name in data.label_names if name not in culprits)
            raise ManifoldError(
                f"Other labels spell out {label}: {listed(culprits, 8)}. No network that predicts them can hide it, "
                f"so the audit would fail. Leave them out with --labels {shlex.quote(kept)} (in Python, `labels=` of "
                f"load_data).{' Do not plant them either.' * bool(set(culprits) & set(planted))}"
            )
    return data


def _culprits(data: Dataset, label: str) -> list[str]:
    return [data.label_names[column] for column in spelled_out_by(data.train, data.column(label))]
