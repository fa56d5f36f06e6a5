"""Lay texts end to end in rows of a few fixed lengths, so that little is padding and little is compiled."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

BATCH_TOKENS = 1024
ROW_LENGTHS = (64, 128, 192, 256, 512)
BATCHES_IN_FLIGHT = 2  # the second uses the cores that the first leaves idle between its matrix products
ATTENTION_PARITY = 1000  # roughly the row length at which attention costs as much as the dense layers


class Packed(NamedTuple):
    """Three int32 arrays of shape [row, token]."""

    tokens: np.ndarray
    positions: np.ndarray  # within the token's own text
    segments: np.ndarray  # which of the batch's texts the token belongs to; -1 for padding


def pack(texts: Sequence[Sequence[int]]) -> list[tuple[list[int], Packed]]:
    """Batches of one shape, each with the indices of its texts in the order of its segments."""
    sizes = [len(text) for text in texts]
    longest = max(sizes)
    lengths = [length for length in ROW_LENGTHS if length >= longest] or [1 << (longest - 1).bit_length()]
    plans = {length: _fill_rows(sizes, length) for length in lengths}
    length = min(plans, key=lambda length: _cost(len(plans[length]), length))
    rows, height = plans[length], _height(length)
    return [_lay_out(texts, rows[start : start + height], length) for start in range(0, len(rows), height)]


def _height(length: int) -> int:
    return max(1, BATCH_TOKENS // length)


def _cost(rows: int, length: int) -> int:
    padded_rows = rows + -rows % _height(length)
    return padded_rows * length * (ATTENTION_PARITY + length)


def _fill_rows(sizes: list[int], length: int) -> list[list[int]]:
    """Best fit, longest first: each text goes to the fullest row that has room for it."""
    rows: list[list[int]] = []
    room: list[tuple[int, int]] = []  # (free tokens, row), sorted
    for text in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        size = max(sizes[text], 1)  # so that a batch never has more texts than tokens
        fit = bisect_left(room, (size, 0))
        if fit == len(room):
            room.append((length, len(rows)))
            rows.append([])
        free, row = room.pop(fit)
        rows[row].append(text)
        insort(room, (free - size, row))
    return rows


def _lay_out(texts: Sequence[Sequence[int]], rows: list[list[int]], length: int) -> tuple[list[int], Packed]:
    tokens, positions, segments = np.zeros((3, _height(length), length), np.int32)
    segments[:] = -1
    members: list[int] = []
    for row, contents in enumerate(rows):
        end = 0
        for text in contents:
            start, end = end, end + len(texts[text])
            tokens[row, start:end] = texts[text]
            positions[row, start:end] = np.arange(end - start)
            segments[row, start:end] = len(members)
            members.append(text)
    return members, Packed(tokens, positions, segments)
