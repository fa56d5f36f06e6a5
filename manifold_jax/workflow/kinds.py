"""What kind a planted label is, from its values and its shape."""

import math
import shlex
from collections.abc import Sequence
from numbers import Real as Number
from typing import Any

import numpy as np

from manifold_jax.codes import Along, Angle, Binary, Classes, Kind, Real
from manifold_jax.codes.calendar import calendar_of, minutes, misspelt, spelt_out
from manifold_jax.codes.columns import Whole, categorised, ranks, whole
from manifold_jax.data import Dataset
from manifold_jax.data.values import categories, key, listed
from manifold_jax.errors import ManifoldError
from manifold_jax.geometry import Geometry, Shape, Simplex, Track, parse_geometry

LEAST_GAP, MOST_CORNERS = 0.1, 128  # between two classes on a curve, whose size is 1; and of a simplex
BINS, SECTORS = 5, 6  # the strata of a real label, and of one with a period
TAIL, REACH = 0.5, 0.25  # a curve ends at most this share of the span beyond these percentiles, whatever the outliers


def decide(data: Dataset, label: str, given: Any, order: Any, period: Any) -> tuple[str, Kind, Shape, str]:
    """The label as the data spells it, its kind, its shape, and where its order comes from."""
    if (found := whole(data, label)) is None:
        return *_yes_or_no(data, label, given, order is not None or period is not None), ""
    shape, about = parse_geometry(given, along=True), f"{data.source}: column {found.name!r}"
    if isinstance(shape, Geometry):
        one = f" To plant one category, name it: {data.label_names[found.places[0]]}." if found.categories else ""
        raise ManifoldError(
            f"{about} holds {'categories' if found.categories else 'numbers'}, and a {shape.name} holds a yes or no. "
            f"Choose simplex, ring, line, arc, spiral or helix.{one}"
        )
    if found.numbers is not None and not np.abs(found.numbers).max() < 1e30:
        raise ManifoldError(f"{about} holds a number that is not finite, or is over 1e30. Correct or delete its row.")
    if np.ptp(np.asarray(found.category if found.numbers is None else found.numbers)[: len(data.train.labels)]) == 0:
        raise ManifoldError(f"{about} has one value in all training rows. Add other rows, or plant another column.")
    closed = isinstance(shape, Track) and shape.closed
    if period is not None:
        if not (closed and order is None and found.numbers is not None):
            raise ManifoldError(f"{about}: a period is for numbers on a closed curve, such as a ring, with no order.")
        return found.name, _angle(found.numbers[: len(data.train.labels)], period, about), shape, ""
    if found.numbers is not None and isinstance(shape, Track) and not closed:
        if order is not None:
            raise ManifoldError(f"{about} holds numbers, which keep their own order on a {shape.name}. Give no order.")
        return found.name, _real(found.numbers[: len(data.train.labels)], about), shape, ""

    if not found.categories and (np.asarray(found.numbers) % 1).any():
        raise ManifoldError(
            f"{about} holds real numbers. Plant it on an open curve, such as a helix. If it comes round, as an angle "
            f"does, give a ring its period: --period {found.name}=360 (`period`)."
        )
    if (count := len(categorised(found)[0])) > 4 * MOST_CORNERS:
        raise ManifoldError(f"{about} has {count:,} classes. Plant it on an open curve, or give a ring its --period.")
    names, source = _ordered(found, order, about)
    if not (source or isinstance(shape, Simplex)) and (word := misspelt(names)):
        raise ManifoldError(f"{about} would take calendar order, but for {word!r}. Correct that, or give an --order.")
    if isinstance(shape, Simplex) or closed:
        kind: Kind = Classes(names, _numbers(names) if found.numbers is not None else ())
    elif source or len(names) == 2:
        kind = _real(ranks(data.source, found, names)[: len(data.train.labels)], about, names)
    else:
        example = shlex.quote(f"{found.name}={','.join(names[:3])}{',...' * (len(names) > 3)}")
        raise ManifoldError(
            f"{about} has no order that can be known, and a {shape.name} needs one. Give it, from first to last, as in "
            f"--order {example} (`order`), or choose simplex."
        )
    ranks(data.source, found, names)  # refuses a class that the order lacks
    if isinstance(shape, Simplex):
        source = ""
    else:
        source = source or "in alphabetical order, since no other is known (--order gives one)"
    return found.name, kind, _fitted(shape, kind, about), source


def _yes_or_no(data: Dataset, label: str, given: Any, ordered: bool) -> tuple[str, Kind, Shape]:
    for column, reason in data.left_out.items():
        if key(column) == key(label) and key(label) not in map(key, data.label_names):
            raise ManifoldError(f"{data.source}: column {column!r} cannot be planted ({reason}). Correct or keep it.")
    name, shape = data.label_names[data.column(label)], parse_geometry(given)
    if isinstance(shape, Simplex) or (isinstance(shape, Track) and shape.closed):
        raise ManifoldError(f"{name} is a yes or no, too few classes for a {shape.name}. Choose line, or sphere.")
    if ordered:
        raise ManifoldError(f"{name} is a yes or no, so it has no order and no period. Leave that out.")
    return name, Binary(), shape


def _ordered(found: Whole, order: Any, about: str) -> tuple[tuple[str, ...], str]:
    """The classes, and where their order comes from, if anywhere."""
    words = categorised(found)[0]
    if order is not None:
        names = [] if isinstance(order, str) or not isinstance(order, Sequence | np.ndarray) else list(map(str, order))
        if len(names) < 2 or len(categories(names)) < len(names):
            raise ManifoldError(
                f"{about}: its order must list each class once, and {order!r:.60} does not. Correct it."
            )
        spellings = {key(word): word for word in words}
        return tuple(spellings.get(key(name), name.strip()) for name in names), "in the order given"
    if found.numbers is not None and (numbers := _numbers(words)):
        return tuple(word for _, word in sorted(zip(numbers, words, strict=True))), "in numerical order"
    if calendar := calendar_of(words):
        present = {spelt_out(word, calendar) for word in words}
        return tuple(name for name in calendar if name in present), "in calendar order"
    if None not in map(minutes, words):
        return tuple(sorted(words, key=lambda word: minutes(word) or 0)), "in the order of the day"
    return tuple(words), ""


def _numbers(words: Sequence[str]) -> tuple[float, ...]:
    try:
        return tuple(float(word.replace(",", ".").replace("\N{MINUS SIGN}", "-")) for word in words)
    except ValueError:
        return ()


def _cuts(values: np.ndarray, bins: int) -> tuple[float, ...]:
    """Between distinct values, as near to equal counts as ties allow. No bin gets under a quarter of its share."""
    distinct, counts = np.unique(values.astype(np.float32), return_counts=True)
    below, last = counts.cumsum()[:-1] / len(values), 0.0
    cuts: list = []
    for index in (np.abs(below - share).argmin() for share in np.arange(1, bins) / bins):
        if min(below[index] - last, 1 - below[index]) > 0.25 / bins:
            cuts, last = [*cuts, index], below[index]
    return tuple(
        float(distinct[index : index + 2].mean(dtype=float)) for index in cuts or [np.abs(below - 0.5).argmin()]
    )


def _real(values: np.ndarray, about: str, names: tuple[str, ...] = ()) -> Real:
    first, last = np.percentile(values, [TAIL, 100 - TAIL])
    reach = REACH * (last - first) or math.inf
    low, high = (0, len(names) - 1) if names else (max(values.min(), first - reach), min(values.max(), last + reach))
    kept = values.clip(low, high).astype(float)
    if not kept.std() > 1e-4 * np.abs(kept).max() > 1e-20:
        raise ManifoldError(f"{about} varies too little for its size to be held in float32. Shift or rescale it.")
    sizes = {"low": low, "high": high, "mean": kept.mean(), "spread": kept.std()}
    return Real(**{name: float(size) for name, size in sizes.items()}, cuts=_cuts(kept, BINS), names=names)


def _angle(values: np.ndarray, period: Any, about: str) -> Angle:
    if not (isinstance(period, Number) and 0 < float(period) < math.inf):
        raise ManifoldError(f"{about} cannot have the period {period!r}. Give a positive number, such as 360.")
    period = float(period)
    low = -period / 2 if values.min() < 0 else 0.0
    if np.exp(1j * math.tau * values / period).std() < 0.1:
        raise ManifoldError(f"{about} covers almost none of a period of {period:g}. Check it, or choose an open curve.")
    cuts = _cuts(((values - low) % period + low).round(4 - int(math.log10(period))), SECTORS)
    return Angle(low=low, high=low + period, mean=0.0, spread=1.0, cuts=cuts)


def _fitted(shape: Track | Simplex, kind: Kind, about: str) -> Track | Simplex:
    """A shape with room for every class."""
    count = len(kind.classes)
    if isinstance(shape, Simplex):
        shape, most = Simplex(corners=count), MOST_CORNERS
    else:
        most = int(count * Along(kind, shape).gap / LEAST_GAP)
        if shape.closed and count < 3:
            raise ManifoldError(f"{about} has {count} classes, too few for a {shape.name}. Choose line.")
    if count > most:
        raise ManifoldError(
            f"{about} has {count} classes ({listed(kind.classes, 3)}), and a {shape.name} keeps at most {most} apart. "
            "Merge some, choose a longer curve or a simplex, or give numbers on a ring a --period."
        )
    return shape
