"""What a user asks of their data, and how that turns files' rows into a dataset."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from manifold_jax.data.dataset import Dataset
from manifold_jax.data.limits import check_size
from manifold_jax.data.splitting import Part, divide
from manifold_jax.data.table import column_name
from manifold_jax.data.values import key, owners, pick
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

    def dataset(self, source: str, names: tuple[str, ...], parts: Mapping[str, Part]) -> Dataset:
        """From parts named after their splits. Those that are missing come out of train."""
        columns = pick(names, self.labels)
        names = tuple(names[column] for column in columns)
        check_size(source, "labels", len(names))
        splits = {
            name: replace(part.rows, labels=part.rows.labels.take(columns, axis=1)) for name, part in parts.items()
        }
        train = parts["train"]
        if "test" not in parts:
            targets = pick(names, self.targets)
            divided = divide(train._replace(rows=splits["train"]), [HELD_OUT] * 2, targets, self.split_seed)
            return Dataset(source, names, *divided[::-1])
        if "validation" not in parts:
            splits["validation"], splits["train"] = divide(
                train._replace(rows=splits["train"]), [HELD_OUT], range(len(names)), self.split_seed
            )
        if shared := set(train.groups or ()) & set(parts["test"].groups or ()):
            message = "%d groups of %s are in both the train and the test file. Give one file to have them kept apart."
            log.warning(message, len(shared), self.group_by)
        return Dataset(source, names, **splits, encoder=None)
