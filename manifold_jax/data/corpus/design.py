"""Rows of labels, and random draws that are the same on every platform."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np

# Eight columns of the 12-run Plackett-Burman design: any two hold 00, 01, 10 and 11 three times each.
_CYCLE = (1, 1, 0, 1, 1, 1, 0, 0, 0, 1, 0)
_BLOCK = [(0,) * 8] + [(_CYCLE * 2)[shift : shift + 8] for shift in range(11)]


def choose[T](rng: random.Random, options: Sequence[T]) -> T:
    """Python keeps the stream of `random()` the same in every version, but not that of `choice()`."""
    return options[int(rng.random() * len(options))]


def shuffled[T](rng: random.Random, items: Iterable[T]) -> list[T]:
    return sorted(items, key=lambda _: rng.random())


def one_hot(columns: Mapping[str, Sequence[str]]) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels and their [row, label] matrix, as a file with these columns of categories gives them."""
    flags = {f"{name}:{one}": np.array(cells) == one for name, cells in columns.items() for one in sorted(set(cells))}
    return tuple(flags), np.column_stack(list(flags.values())).astype(np.uint8)


def label_rows(rng: random.Random, count: int) -> list[tuple[int, ...]]:
    """Copies of all 256 combinations, less as many orthogonal blocks as leave `count` rows, shuffled.

    Each label is exactly balanced, and each pair exactly independent.
    `count` has to fall short of a multiple of 256 by a multiple of 12, as 6,000, 1,000 and 1,500 do.
    """
    combinations = list(product((0, 1), repeat=8))
    copies = -(-count // 256)
    rows = Counter(dict.fromkeys(combinations, copies))
    for _ in range((256 * copies - count) // 12):
        blocks = [_flipped(choose(rng, combinations)) for _ in range(32)]
        rows.subtract(max(blocks, key=lambda block: sum(rows[row] for row in block)))  # the least overlap
    return shuffled(rng, rows.elements())


def _flipped(flips: tuple[int, ...]) -> list[tuple[int, ...]]:
    return [tuple(bit ^ flip for bit, flip in zip(row, flips, strict=True)) for row in _BLOCK]
