"""Seeded, stratified splits that keep identical rows, and groups, on one side."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import scipy

from manifold_jax.data.dataset import Split
from manifold_jax.errors import ManifoldError


class Part(NamedTuple):
    """The rows of one file, before any are held out."""

    origin: str
    rows: Split
    groups: Sequence[str] | None


def divide(part: Part, shares: Sequence[float], strata: np.ndarray, seed: int) -> list[Split]:
    """A split for each share, then one of the rest, stratified on the [row, label] flags `strata`, rarest first.

    Rows are drawn in the order of their seeded hashes, which depends on neither row order nor platform.
    """
    ranks = _ranks(part.rows, seed)
    unit = _units(ranks, part.groups)
    sizes = np.bincount(unit)
    if len(sizes) <= len(shares):
        kind = "distinct rows" if part.groups is None else "groups that share no text"
        raise ManifoldError(
            f"{part.origin} has too few {kind} to split: {len(sizes)}. Add some, or give a folder with a file a split."
        )

    labels = strata > 0
    labels ^= labels.mean(axis=0) > 0.5  # so that each marks its rarer class
    marks = np.column_stack([labels[:, np.argsort(labels.sum(axis=0), kind="stable")], np.ones(len(labels), bool)])
    stratum, rank = np.full(len(sizes), marks.shape[1]), np.full(len(sizes), ranks.max())
    np.minimum.at(stratum, unit, marks.argmax(axis=1))
    np.minimum.at(rank, unit, ranks)
    stratum[np.bincount(stratum)[stratum] <= len(shares)] = marks.shape[1] - 1  # too few to give each split one

    side = np.full(len(sizes), len(shares))
    for members in (np.flatnonzero(stratum == value) for value in np.unique(stratum)):
        members = members[np.argsort(rank[members])]
        middles = (sizes[members].cumsum() - sizes[members] / 2) / sizes[members].sum()
        start = 0
        for index, share in enumerate(np.cumsum(shares) if len(members) > len(shares) else []):
            end = np.clip(np.searchsorted(middles, share), start + 1, len(members) - len(shares) + index)
            side[members[start:end]], start = index, end
    return [part.rows.take(np.flatnonzero(side[unit] == index)) for index in range(len(shares) + 1)]


def quantile_bins(numbers: np.ndarray) -> np.ndarray:
    """[row, bin] flags for up to ten bins with as many rows each, as far as ties allow."""
    count = int(np.clip(len(numbers) // 35, 2, 10))
    edges = np.quantile(numbers, np.arange(1, count) / count, method="lower")
    bins = np.searchsorted(edges, numbers)
    return bins[:, None] == np.unique(bins)


def _ranks(rows: Split, seed: int) -> np.ndarray:
    """Texts that differ only in letter case or Unicode form count as identical, as they do to most encoders."""
    texts = (normalize("NFKC", text).casefold().encode(errors="surrogatepass") for text in rows.texts or ())
    contents = texts if rows.texts else rows.vectors
    digests = (hashlib.blake2b(content, key=str(seed).encode(), digest_size=8).digest() for content in contents)
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)


def _units(ranks: np.ndarray, groups: Sequence[str] | None) -> np.ndarray:
    """For each row, the number of the set of rows that it has to stay with."""
    content = np.unique(ranks, return_inverse=True)[1]
    if groups is None:
        return content
    first: dict[str, int] = {}
    partners = [first.setdefault(group, row) for group, row in zip(groups, content, strict=True)]
    links = scipy.sparse.coo_array((np.ones(len(content)), (content, partners)), shape=(content.max() + 1,) * 2)
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1][content]
