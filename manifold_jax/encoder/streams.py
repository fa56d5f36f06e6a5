"""The residual stream of many texts: a state for each token, with no padding."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from manifold_jax.encoder.packing import BATCHES_IN_FLIGHT, Packed, pack
from manifold_jax.errors import ManifoldError

ROUND = 32  # a batch has room for a multiple of so many texts, so that few shapes are compiled


class Rows(NamedTuple):
    """Texts that lie end to end in rows, or one to a row."""

    states: Any  # [row, token, width]
    segments: Any  # [row, token]: which text a token belongs to, and -1 for padding
    firsts: Any  # [text]: where its first token is, among all tokens


class Streams(NamedTuple):
    """Each text's states `[token, width]`."""

    texts: list[np.ndarray]

    def take(self, rows: Sequence[int] | np.ndarray) -> "Streams":
        return Streams([self.texts[row] for row in rows])

    def padded(self, least: int = 0) -> np.ndarray:
        """`[text, token, width]`, with zeros after each text."""
        if not self.texts:
            raise ManifoldError("There are no texts. Give at least one.")
        states = np.zeros((len(self.texts), max(least, *map(len, self.texts)), self.texts[0].shape[1]), np.float32)
        for row, text in zip(states, self.texts, strict=True):
            row[: len(text)] = text
        return states

    def through(self, blocks: Callable[[Rows], Any]) -> "Streams":
        """After a function that gives every token a new state."""
        found = list(self.texts)
        for members, rows, states in self._mapped(blocks, None):
            for text, first in zip(members, rows.firsts, strict=False):
                found[text] = states.reshape(-1, states.shape[-1])[first : first + len(found[text])]
        return Streams(found)

    def reduced(self, head: Callable[[Rows], Any], firsts: np.ndarray | None = None) -> np.ndarray:
        """What a function gives for each text, with `firsts` in place of the first tokens' states."""
        pairs = [(members, found[: len(members)]) for members, _, found in self._mapped(head, firsts)]
        order, found = (np.concatenate(parts) for parts in zip(*pairs, strict=True))
        return found[np.argsort(order)]

    def _mapped(self, function: Callable, firsts: np.ndarray | None) -> Iterator[tuple[list[int], Rows, np.ndarray]]:
        batches = pack([range(len(text)) for text in self.texts])
        room = -(-max(len(members) for members, _ in batches) // ROUND) * ROUND

        def run(batch: tuple[list[int], Packed]) -> tuple[list[int], Rows, np.ndarray]:
            (members, (_, positions, segments)), width = batch, self.texts[0].shape[1]
            states, starts = np.zeros((segments.size, width), np.float32), np.zeros(room, np.int32)
            starts[: len(members)] = np.flatnonzero((positions == 0) & (segments >= 0))
            states[segments.ravel() >= 0] = np.concatenate([self.texts[text] for text in members])
            if firsts is not None:
                states[starts[: len(members)]] = firsts[members]
            rows = Rows(states.reshape(*segments.shape, width), segments, starts)
            return members, rows._replace(states=None), np.asarray(function(rows))

        with ThreadPoolExecutor(BATCHES_IN_FLIGHT) as pool:
            yield from pool.map(run, batches)
