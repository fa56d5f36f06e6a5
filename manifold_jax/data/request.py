"""What a user asks of their data, and how that turns files' rows into a dataset."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from manifold_jax.data.dataset import SPLITS, Dataset, Split
from manifold_jax.data.limits import check_size
from manifold_jax.data.splitting import Part, divide, quantile_bins
from manifold_jax.data.table import column_name
from manifold_jax.data.usage import Labels
from manifold_jax.data.values import key, only_numbers, owners, pick, pick_both
from manifold_jax.errors import ManifoldError

log = logging.getLogger(__name__)

HELD_OUT = 1 / 7


@dataclass(frozen=True, kw_only=True)
class Request:
    """The keyword arguments of `load_data`."""

    labels: Sequence[str] | None = None  # which to keep, in order
    label_names: Sequence[str] | None = None  # in place of feature_names.json
    text_column: str = "text"
    group_by: str | None = None  # a column whose equal values stay in one split
    targets: Sequence[str] | None = None  # the labels that a single file is stratified on; by default all
    split_seed: int = 0

    @property
    def text(self) -> str:
        return column_name(self.text_column)

    @property
    def group(self) -> str | None:
        return self.group_by and column_name(self.group_by)

    @property
    def roles(self) -> dict[str, str]:
        """The columns that are read, but not as labels."""
        return {self.text: "text"} | ({self.group: "group"} if self.group else {})

    @property
    def named(self) -> list[str]:
        return [str(name) for names in (self.labels, self.targets) if names is not None for name in names]

    def refuse_unused(self, origin: str, unused: Mapping[str, str], names: Sequence[str]) -> None:
        """Give the cause where a name is none of the labels' `names` because its column is not read."""
        known = {key(part) for name in names for part in (name, name.partition(":")[0])}
        causes = {name: f"it is the column of {role}s" for name, role in self.roles.items()} | dict(unused)
        for column in owners((name for name in self.named if key(name) not in known), causes):
            raise ManifoldError(
                f"{origin}: column {column!r} is not a label ({causes[column]}). Choose from: {', '.join(names)}."
            )

    def refuse_unplanted(self, origin: str, names: Sequence[str], numbers: Sequence[str]) -> None:
        """Of the chosen columns, one that is only numbers has to be a target, where there are targets."""
        if self.labels is None or self.targets is None:
            return
        for name in only_numbers(names, numbers):
            if key(name) not in (key(str(target)) for target in self.targets):
                raise ManifoldError(
                    f"{origin}: column {name!r} cannot be a label, because it holds real numbers. It can be planted, "
                    f"as in --plant {name}=helix. Or leave it out of --labels (`labels`)."
                )

    def dataset(self, source: str, found: Labels, parts: Mapping[str, Part]) -> Dataset:
        """From parts named after their splits. Those that are missing come out of train."""
        every = list(found.numbers)
        columns, kept = pick_both(found.names, every, self.labels)
        names, numbers = tuple(found.names[at] for at in columns), tuple(every[at] for at in kept)
        check_size(source, "labels", len(names))
        self.refuse_unplanted(parts["train"].origin, names, numbers)
        splits = {name: part.rows.columns(columns, kept) for name, part in parts.items()}
        train = parts["train"]._replace(rows=splits["train"])
        if "test" not in parts:
            strata = self._strata(train.rows, names, numbers)
            splits["test"], splits["validation"], splits["train"] = divide(
                train, [HELD_OUT] * 2, strata, self.split_seed
            )
        elif "validation" not in parts:
            splits["validation"], splits["train"] = divide(train, [HELD_OUT], train.rows.labels, self.split_seed)
        if "test" in parts and (shared := set(train.groups or ()) & set(parts["test"].groups or ())):
            message = "%d groups of %s are in both the train and the test file. Give one file to have them kept apart."
            log.warning(message, len(shared), self.group_by)
        return Dataset(source, names, *map(splits.__getitem__, SPLITS), number_names=numbers, left_out=found.left_out)

    def _strata(self, rows: Split, names: Sequence[str], numbers: Sequence[str]) -> np.ndarray:
        """The targets' flags. Without targets, all labels', and those of the numbers that `labels` names."""
        real = only_numbers(names, numbers) if self.named else []
        picked = pick([*names, *real], self.targets)
        strata = [rows.labels[:, [at for at in picked if at < len(names)]]]
        if rows.numbers is not None:
            columns = (numbers.index(real[at - len(names)]) for at in picked if at >= len(names))
            strata += [quantile_bins(rows.numbers[:, column]) for column in columns]
        return np.hstack(strata)
