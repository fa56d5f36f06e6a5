"""A pretrained BERT as a classifier, with a site at the first token of a block's output.

The blocks under the lowest site are frozen, so their output stands where other networks have their input vectors.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from tqdm.auto import tqdm

from manifold_jax.codes import Site
from manifold_jax.encoder import bert
from manifold_jax.encoder.compute import TEXTS_A_CHUNK, loaded, token_states
from manifold_jax.encoder.settings import Config
from manifold_jax.encoder.source import Source
from manifold_jax.encoder.streams import Rows, Streams
from manifold_jax.errors import ManifoldError
from manifold_jax.networks.base import Network, Tree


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


@dataclass(frozen=True)
class Transformer(Network):
    """Its params are the blocks from the lowest site's up, the pooler and the classifier."""

    pretrained: Pretrained
    labels: int
    sites: tuple[Site, ...]
    site: int = 0  # the index of the one at whose layer it is parted

    @property
    def width(self) -> int:  # type: ignore[override]
        return self.pretrained.config.width

    @property
    def lowest(self) -> int:
        return min(site.layer or 0 for site in self.sites)

    @property
    def _parting(self) -> int:
        """How many of the params' blocks lie below the site."""
        return (self.sites[self.site].layer or 0) + 1 - self.lowest

    def at(self, site: Site) -> "Transformer":
        return replace(self, site=[one.layer for one in self.sites].index(site.layer))

    def shapes(self) -> Tree:
        layers, width = loaded(self.pretrained.source)[1]["layers"], self.width
        block = {name: [part.shape[1:] for part in affine] for name, affine in layers.items()}
        head = {"pooler": [(width, width), (width,)], "classifier": [(width, self.labels), (self.labels,)]}
        return {"blocks": [block] * (self.pretrained.config.layers - self.lowest), **head}

    def sizes(self, texts: Sequence[str]) -> np.ndarray:
        """How many tokens each text has."""
        return np.array([len(one) for one in loaded(self.pretrained.source)[0].encode_batch_fast(list(texts))])

    def frozen(self, texts: Sequence[str]) -> Streams:
        """The output of the frozen blocks."""
        found: dict[str, np.ndarray] = {}
        with tqdm(total=len(set(texts)), desc="frozen blocks", unit="text", leave=False, disable=None, delay=2) as bar:
            for some in token_states(self.pretrained.source, texts, self.lowest):
                found |= some
                bar.update(len(some))
        return Streams([found[text] for text in texts])

    def streams(self, params: Tree, texts: Sequence[str]) -> Streams:
        """Every token's state at the site's layer."""
        return self.frozen(texts).through(partial(_blocks, self.pretrained.config, params["blocks"][: self._parting]))

    def onward(self, params: Tree, streams: Streams, h: np.ndarray) -> np.ndarray:
        """The outputs from the site's layer, with `h` at the first tokens."""
        return streams.reduced(partial(_outputs, self.pretrained.config, self._parting, params), h)

    def outputs(self, seeds: Sequence[Tree], texts: Sequence[str]) -> np.ndarray:
        """`[seed, text, output]`, from each seed's params, for any number of texts."""
        found = np.empty((len(seeds), len(texts), self.labels), np.float32)
        for part in (slice(start, start + TEXTS_A_CHUNK) for start in range(0, len(texts), TEXTS_A_CHUNK)):
            frozen = self.frozen(texts[part])
            found[:, part] = [frozen.reduced(partial(_outputs, self.pretrained.config, 0, params)) for params in seeds]
        return found

    def below(self, params: Tree, x: Array) -> Array:
        return _firsts(self.pretrained.config, params["blocks"][: self._parting], _rows(x))

    def above(self, params: Tree, h: Array, x: Array | None = None) -> Array:
        """The blocks above attend to the other tokens too, so they need `x`: for each row of `h`, or one for all."""
        if x is None or x.ndim != 3 or len(x) not in (1, *h.shape[-2:-1]):
            raise ManifoldError(
                "A transformer's tail reads the other tokens too. Call tail(h, x), with the x that `hidden` took: "
                "a text for each row of h, or one for all."
            )
        config, rows = self.pretrained.config, _rows(x)
        states = _blocks(config, params["blocks"][: self._parting], rows)

        def one(h: Array) -> Array:
            spread, segments = (jnp.broadcast_to(a, (len(h), *a.shape[1:])) for a in (states, rows.segments))
            edited = Rows(spread.at[:, 0].set(h), segments, x.shape[1] * jnp.arange(len(h)))
            return _outputs(config, self._parting, params, edited)

        return jnp.vectorize(one, signature="(n,width)->(n,outputs)")(jnp.atleast_2d(h)).reshape(*h.shape[:-1], -1)


def _rows(x: Array) -> Rows:
    if x.ndim != 3:
        raise ManifoldError(f"A transformer reads [text, token, width], not {x.shape}. Get it from mj.embed_for.")
    return Rows(x, jnp.where(jnp.any(x != 0, axis=-1), 0, -1), x.shape[1] * jnp.arange(len(x)))


@partial(jax.jit, static_argnums=0)
def _blocks(config: Config, blocks: list[Tree], rows: Rows) -> Array:
    x, same_text = rows.states.reshape(-1, config.width), rows.segments[:, :, None] == rows.segments[:, None, :]
    for block in blocks:
        x = bert.block(block, x, same_text, config)
    return x.reshape(rows.states.shape)


def _firsts(config: Config, blocks: list[Tree], rows: Rows) -> Array:
    """The first tokens' states after these blocks. The last one runs for those tokens alone."""
    states, (row, place) = _blocks(config, blocks[:-1], rows), jnp.divmod(rows.firsts, rows.segments.shape[1])
    first: Any = states[row, place]
    for block in blocks[-1:]:
        seen = rows.segments[row] == rows.segments[row, place][:, None]
        first = bert.finished(block, first, bert.attend_one(block["qkv"], first, states[row], seen, config), config)
    return first


@partial(jax.jit, static_argnums=(0, 1))
def _outputs(config: Config, parting: int, params: Tree, rows: Rows) -> Array:
    pooled = jnp.tanh(bert.dense(params["pooler"], _firsts(config, params["blocks"][parting:], rows)))
    return bert.dense(params["classifier"], pooled)
