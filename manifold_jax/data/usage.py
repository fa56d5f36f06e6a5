"""The labels that tables gave, and how a user is told which columns were used."""

import logging
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from manifold_jax.data.values import listed

log = logging.getLogger(__name__)


class Labels(NamedTuple):
    names: tuple[str, ...]
    matrix: np.ndarray  # [row, label], with each table's rows in turn
    unused: dict[str, str]  # for each other column, why


def tell(source: str, names: Sequence[str], unused: Mapping[str, str], chosen: bool) -> None:
    """A warning where columns were left out without the user's say."""
    groups = (list(group) for _, group in groupby(names, lambda name: name.partition(":")[0]))
    used = [", ".join(group) if len(group) <= 3 else f"{group[0]} ... {group[-1]} ({len(group)})" for group in groups]
    message = f"{source}: using {len(names):,} label{'s' * (len(names) > 1)}: {listed(used, 12)}."
    if unused and not chosen:
        log.warning("%s%s To choose the labels, use --labels (`labels`).", message, describe_unused(unused))
    else:
        log.info("%s%s", message, describe_unused(unused))


def describe_unused(unused: Mapping[str, str]) -> str:
    """A sentence to append, with the columns grouped by their reason."""
    columns: dict[str, list[str]] = {}
    for name, reason in unused.items():
        columns.setdefault(reason, []).append(repr(name))
    parts = [f"{listed(names, 6)} ({reason})" for reason, names in columns.items()]
    return f" Left out: {'; '.join(parts)}." if parts else ""
