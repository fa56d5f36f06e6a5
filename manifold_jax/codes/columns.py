"""From a data set's categories and numbers to the columns that planted labels are trained and scored on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from manifold_jax.codes.calendar import class_named
from manifold_jax.codes.kinds import Angle, Binary, Classes, Kind
from manifold_jax.data import Dataset
from manifold_jax.data.values import key, listed
from manifold_jax.errors import ManifoldError


class Whole(NamedTuple):
    """A whole column of the user's data, with the rows of train, validation and test in turn."""

    name: str
    places: list[int]  # its columns among the data's labels
    categories: list[str]  # empty for numbers that do not recur
    category: np.ndarray | None  # [row]
    numbers: np.ndarray | None  # [row]


def whole(data: Dataset, label: str) -> Whole | None:
    """None for a yes or no, and for a name that the data lacks."""
    names, splits, numbers = [key(name) for name in data.label_names], data.splits.values(), None
    if key(label) in names:  # the splits of a saved run hold its real labels here
        place = names.index(key(label))
        column = np.concatenate([split.labels[:, place] for split in splits])
        return None if np.isin(column, (0, 1)).all() else Whole(data.label_names[place], [place], [], None, column)
    for place, name in enumerate(data.number_names):
        if key(name) == key(label):
            label, numbers = name, np.concatenate([np.asarray(split.numbers)[:, place] for split in splits])
    if not (places := [place for place, name in enumerate(names) if name.startswith(f"{key(label)}:")]):
        return None if numbers is None else Whole(label, [], [], None, numbers)

    parts = [data.label_names[place].split(":", label.count(":") + 1) for place in places]
    marks = np.concatenate([split.labels[:, places] for split in splits])
    if numbers is not None and not marks.any(axis=1).all():
        return Whole(label, places, [], None, numbers)
    if (wrong := int(((marks == 1).sum(axis=1) != 1).sum())) > 0:
        raise ManifoldError(
            f"{data.source}: {wrong:,} rows have none, or several, of the categories of {label!r}, so it is not one "
            f"label. Keep all its categories and give each row one, or plant one alone: {data.label_names[places[0]]}."
        )
    return Whole(":".join(parts[0][:-1]), places, [part[-1] for part in parts], marks.argmax(axis=1), numbers)


def with_columns(data: Dataset, kinds: Mapping[str, Kind]) -> Dataset:
    """Each of these labels in its kind's columns, where its categories stood or else last. Other numbers go."""
    labels = np.concatenate([split.labels for split in data.splits.values()])
    flags = np.ones(labels.shape[1], bool) if labels.dtype == np.uint8 else np.isin(labels, (0, 1)).all(axis=0)
    blocks = {place: ([data.label_names[place]], labels[:, [place]]) for place in np.flatnonzero(flags).tolist()}
    for index, (label, kind) in enumerate(kinds.items()):
        if isinstance(kind, Binary):
            continue
        names = kind.column_names(label)
        if not kind.discrete and set(names) <= set(data.label_names):
            columns = labels[:, (places := [data.label_names.index(name) for name in names])]
        elif found := whole(data, label):
            columns, places = _columns(data.source, found, kind), found.places
        else:
            raise ManifoldError(f"{data.source} has no column {label!r} that holds {kind}. Add it.")
        for place in places:
            blocks.pop(place, None)
        blocks[min(places, default=len(flags) + index)] = names, columns
    if not blocks:
        return data
    order, ends = sorted(blocks), np.cumsum([len(split.labels) for split in data.splits.values()])
    parts = np.split(np.hstack([blocks[place][1] for place in order]), ends[:-1])
    splits = [
        replace(split, labels=part, numbers=None) for split, part in zip(data.splits.values(), parts, strict=True)
    ]
    kept = tuple(name for place in order for name in blocks[place][0])
    return Dataset(data.source, kept, *splits, encoder=data.encoder, left_out=data.left_out, prose=data.prose)


def ranks(source: str, found: Whole, classes: tuple[str, ...]) -> np.ndarray:
    """Each row's index among these classes."""
    categories, category = categorised(found)
    indices = [class_named(name, classes) for name in categories]
    if None in indices:
        raise ManifoldError(
            f"{source}: column {found.name!r} holds {categories[indices.index(None)]!r}, which is not one of its "
            f"classes: {listed(classes, 12)}. Correct or delete those rows, or add it to the label's order."
        )
    return np.array(indices)[category]


def categorised(found: Whole) -> tuple[list[str], np.ndarray]:
    """A column's distinct values, and which one each row has."""
    if found.category is not None:
        return found.categories, found.category
    numbers, category = np.unique(np.asarray(found.numbers), return_inverse=True)
    return [f"{number:.12g}" for number in numbers], category


def _columns(source: str, found: Whole, kind: Kind) -> np.ndarray:
    if isinstance(kind, Classes):
        return np.eye(kind.outputs, dtype=np.uint8)[ranks(source, found, kind.classes)]
    if (values := ranks(source, found, kind.classes) if kind.classes else found.numbers) is None:
        raise ManifoldError(f"{source}: column {found.name!r} holds words, but the label is {kind}. Write numbers.")
    if isinstance(kind, Angle):
        turns = 2 * np.pi * values / (kind.high - kind.low)
        return np.column_stack([np.cos(turns), np.sin(turns)]).astype(np.float32)
    return values[:, None].astype(np.float32)
