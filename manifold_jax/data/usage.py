"""The labels that tables gave, and how a user is told which columns were used."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import numpy as np

from manifold_jax.data.dataset import Dataset, Split
from manifold_jax.data.values import key, listed, only_numbers

log = logging.getLogger(__name__)

NOT_CHOSEN = "not among the chosen labels"


class Labels(NamedTuple):
    names: tuple[str, ...]
    matrix: np.ndarray  # [row, label], with each table's rows in turn
    numbers: dict[str, np.ndarray]  # for the same rows
    left_out: dict[str, str]  # why each other column is not read, or a column of categories is not numbers too

    @staticmethod
    def of(flags: Mapping[str, np.ndarray], rows: int, numbers: dict[str, np.ndarray]) -> "Labels":
        matrix = np.stack(list(flags.values()), axis=1) if flags else np.zeros((rows, 0), bool)
        return Labels(tuple(flags), matrix.view(np.uint8), numbers, {})

    @property
    def choices(self) -> list[str]:
        return [*self.names, *only_numbers(self.names, list(self.numbers))]

    def splits(self, sizes: Iterable[int]) -> list[Split]:
        """The rows of each table."""
        numbers = np.column_stack(list(self.numbers.values())) if self.numbers else None
        spans = (slice(*ends) for ends in pairwise(accumulate(sizes, initial=0)))
        return [Split(self.matrix[span], numbers=None if numbers is None else numbers[span]) for span in spans]


def tell(data: Dataset, named: Sequence[str], chosen: bool) -> None:
    """A warning where columns were left out without the user's say."""
    groups = [list(group) for _, group in groupby(data.label_names, lambda name: name.partition(":")[0])]
    used = [", ".join(group) if len(group) <= 3 else f"{group[0]} ... {group[-1]} ({len(group)})" for group in groups]
    count = len(data.label_names)
    unused = {name: data.left_out[name] for name in only_numbers(data.label_names, list(data.left_out))}
    for name in only_numbers(data.label_names, data.number_names):
        if chosen or key(name) in map(key, named):
            used, count = [*used, f"{name} (numbers)"], count + 1
        else:
            unused[name] = "real numbers, used only if planted"
    labels = f"{count:,} label{'s' * (count > 1)}: {listed(used, 12)}" if count else "no labels"
    message = f"{data.source}: using {labels}."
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
