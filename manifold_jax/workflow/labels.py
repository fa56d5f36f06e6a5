"""What the labels alone say of a run to come."""

import logging
import shlex
from collections.abc import Sequence

import numpy as np

from manifold_jax.codes import Site
from manifold_jax.data import Dataset
from manifold_jax.data.values import listed
from manifold_jax.errors import ManifoldError
from manifold_jax.measure import spelled_out_by
from manifold_jax.workflow.sites import placed

log = logging.getLogger(__name__)

FEWEST_ROWS = {"train": 10, "validation": 2, "test": 2}  # of each class of a planted label


def check_classes(data: Dataset, site: Site) -> None:
    about, classes = f"{data.source}: column {site.label!r} has", site.kind.classes
    for name, split in data.splits.items():
        counts, least = site.counts(split.labels), FEWEST_ROWS[name]
        if classes and not site.kind.discrete and name == "train":
            counts = np.bincount(site.values(split.labels).astype(int), minlength=len(classes))
        if counts.min() >= least:
            continue
        if site.binary:
            cause = f"{counts[1]} positive and {counts[0]} negative {name} rows, and planting needs {least} of each"
            raise ManifoldError(f"{about} {cause}. Add rows, or plant another label.")
        if len(counts) != len(classes):
            cause = f"{counts.min()} {name} rows in one of its {len(counts)} ranges of values"
            raise ManifoldError(f"{about} {cause}, and planting needs {least} in each. Add rows.")
        stop = site.kind.stops[counts.argmin()]
        held = [one for one, rows in data.splits.items() if (site.values(rows.labels) == stop).any()]
        cause = f"{counts.min()} {name} rows of the class {classes[counts.argmin()]!r}"
        cause += f", which occurs {f'only in {" and ".join(held)}' if held else 'in no split'}" * (not counts.min())
        raise ManifoldError(
            f"{about} {cause}, and planting needs {least} of each. Add rows of it, correct its spelling, or remove it."
        )


def hideable(data: Dataset, sites: Sequence[Site]) -> Dataset:
    """Without the other categories of a planted one's column, where they spell it out. Any other cause is refused."""
    planted = [name for site in sites for name in site.kind.column_names(site.label)]
    for site in sites:
        label = site.label
        prefix, colon, _ = label.partition(":")
        siblings = [
            name for name in data.label_names if colon and name.startswith(f"{prefix}:") and name not in planted
        ]
        if set(culprits := _culprits(data, site)) & set(siblings):
            positives = data.train.labels[data.train.labels[:, data.column(label)] == 1]
            dropped = [name for name in siblings if name in culprits or not positives[:, data.column(name)].any()]
            log.warning("Left out the sibling categories that spell out %s: %s.", label, listed(dropped, 8))
            data = data.select([name for name in data.label_names if name not in dropped])
            culprits = _culprits(data, site)
        if culprits:
            kept = ",".join(_briefly([name for name in data.label_names if name not in culprits], data))
            raise ManifoldError(
                f"Other labels spell out {label}: {listed(_briefly(culprits, data), 8)}. "
                "No network that predicts them can hide it, "
                f"so the audit would fail. Leave them out with --labels {shlex.quote(kept)} (in Python, `labels=` of "
                f"load_data).{' Do not plant them either.' * bool(set(culprits) & set(planted))}"
            )
    return data


def _culprits(data: Dataset, site: Site) -> list[str]:
    """A whole column that spells out another is left out whole."""
    groups = None if site.binary else [name.partition(":")[0] for name in data.label_names]
    return [data.label_names[column] for column in spelled_out_by(data.train, placed([site], data)[0], groups)]


def _briefly(names: Sequence[str], data: Dataset) -> list[str]:
    """With a column's name in place of all its categories."""
    parted = {name.partition(":")[0] for name in data.label_names if name not in names}
    return list(dict.fromkeys(name if (column := name.partition(":")[0]) in parted else column for name in names))
