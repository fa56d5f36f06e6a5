"""What every pretrained transformer shares. A site is at one token of a block's output.

The lowest blocks are frozen, so their output stands where other networks have their input vectors.
"""

import abc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from manifold_jax.codes import Site
from manifold_jax.encoder.compute import TEXTS_A_CHUNK, loaded, token_states
from manifold_jax.encoder.settings import Config
from manifold_jax.encoder.source import Source
from manifold_jax.encoder.streams import Rows, Streams
from manifold_jax.errors import ManifoldError
from manifold_jax.networks.base import Network, Tree
from manifold_jax.progress import progress


@dataclass(frozen=True)
class Pretrained:
    """The model that a run started from."""

    name: str  # on the hub, or its folder
    revision: str
    config: Config
    folder: Path = field(compare=False)  # where its files are now

    @property
    def source(self) -> Source:
        return Source(self.folder, self.revision, self.config)

    @property
    def tokenizer(self) -> Any:
        return loaded(self.source)[0]

    @property
    def weights(self) -> Tree:
        return loaded(self.source)[1]


@dataclass(frozen=True)
class Transformer(Network):
    """Its params hold the blocks from the `lowest` up."""

    pretrained: Pretrained
    labels: int
    sites: tuple[Site, ...]
    site: int = 0  # the index of the one at whose layer it is parted

    token: ClassVar[int]  # the one that holds the codes: 0 or -1
    module: ClassVar[str]  # PyTorch's name for the list of blocks
    states: ClassVar[Any]  # a function from the weights and packed tokens to their states at a depth

    @property
    def width(self) -> int:  # type: ignore[override]
        return self.pretrained.config.width

    @property
    def lowest(self) -> int:
        """The first block that is not frozen."""
        return min(site.layer or 0 for site in self.sites)

    @property
    def _parting(self) -> int:
        """How many of the params' blocks lie below the site."""
        return (self.sites[self.site].layer or 0) + 1 - self.lowest

    def at(self, site: Site) -> "Transformer":
        return replace(self, site=[one.layer for one in self.sites].index(site.layer))

    def sizes(self, texts: Sequence[str]) -> np.ndarray:
        """How many tokens each text has."""
        return np.array([len(one) for one in self.pretrained.tokenizer.encode_batch_fast(list(texts))])

    def frozen(self, texts: Sequence[str]) -> Streams:
        """The output of the frozen blocks."""
        return Streams([text for chunk in self.chunks(texts) for text in chunk.texts])

    def chunks(self, texts: Sequence[str]) -> Iterator[Streams]:
        """`frozen`, a few texts at a time, so that there may be any number."""
        with progress("reading", len(texts), "text") as advance:
            for start in range(0, len(texts), TEXTS_A_CHUNK):
                some, found = texts[start : start + TEXTS_A_CHUNK], dict[str, np.ndarray]()
                for batch in token_states(self.pretrained.source, some, self.lowest, self.states):
                    found |= batch
                yield Streams([found[text] for text in some])
                advance(len(some))

    @abc.abstractmethod
    def streams(self, params: Tree, texts: Sequence[str]) -> Streams:
        """Every token's state at the site's layer, followed by anything else that `onward` needs of it."""

    def layer(self, streams: Streams) -> np.ndarray:
        """Each text's `token`."""
        return np.array([text[self.token, : self.width] for text in streams.texts])

    @abc.abstractmethod
    def onward(self, params: Tree, streams: Streams, h: np.ndarray) -> np.ndarray:
        """The outputs from the site's layer, with `h` at each text's `token`."""

    def outputs(self, seeds: Sequence[Tree], texts: Sequence[str]) -> np.ndarray:
        """`[seed, text, label]`, from each seed's params, for any number of texts."""
        found = [[self._whole(params, frozen) for params in seeds] for frozen in self.chunks(texts)]
        return np.concatenate([np.empty((len(seeds), 0, self.labels), np.float32), *found], axis=1)

    def hidden(self, params: Tree, texts: Sequence[str]) -> np.ndarray:
        """`[text, width]`: the site's layer, for any number of texts."""
        below = partial(jax.jit(self._below), params)
        return np.concatenate([frozen.reduced(below) for frozen in self.chunks(texts)])

    def below(self, params: Tree, x: Array) -> Array:
        return self._below(params, _rows(x))

    def above(self, params: Tree, h: Array, x: Array | None = None) -> Array:
        """The blocks above attend to the other tokens too, so they need `x`: for each row of `h`, or one for all."""
        if x is None or x.ndim != 3 or len(x) not in (1, *h.shape[-2:-1]):
            raise ManifoldError(
                "A transformer's tail reads the other tokens too. Call tail(h, x), with the x that `hidden` took: "
                "a text for each row of h, or one for all."
            )
        one = jnp.vectorize(self._above(params, _rows(x)), signature="(n,width)->(n,outputs)")
        return one(jnp.atleast_2d(h)).reshape(*h.shape[:-1], -1)

    @abc.abstractmethod
    def _whole(self, params: Tree, frozen: Streams) -> np.ndarray: ...

    @abc.abstractmethod
    def _below(self, params: Tree, rows: Rows) -> Array: ...

    @abc.abstractmethod
    def _above(self, params: Tree, rows: Rows) -> Callable[[Array], Array]:
        """The tail for `[row, width]`, beside the other tokens of as many rows, or of one."""


def _rows(x: Array) -> Rows:
    if x.ndim != 3:
        raise ManifoldError(f"A transformer reads [text, token, width], not {x.shape}. Get it from mj.embed_for.")
    return Rows(x, jnp.where(jnp.any(x != 0, axis=-1), 0, -1), x.shape[1] * jnp.arange(len(x)))
