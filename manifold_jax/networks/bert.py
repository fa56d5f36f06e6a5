"""A pretrained BERT as a classifier, with a site at the first token of a block's output."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from manifold_jax.encoder import bert
from manifold_jax.encoder.layers import attend_one, dense
from manifold_jax.encoder.settings import Config
from manifold_jax.encoder.streams import Rows, Streams
from manifold_jax.networks.base import Tree
from manifold_jax.networks.transformer import Transformer


class Bert(Transformer):
    """Its params are the blocks from the lowest site's up, the pooler and the classifier."""

    token, module, states = 0, "bert.encoder.layer", staticmethod(bert.states)

    def shapes(self) -> Tree:
        layers, width = self.pretrained.weights["layers"], self.width
        block = {name: [part.shape[1:] for part in affine] for name, affine in layers.items()}
        head = {"pooler": [(width, width), (width,)], "classifier": [(width, self.labels), (self.labels,)]}
        return {"blocks": [block] * (self.pretrained.config.layers - self.lowest), **head}

    def streams(self, params: Tree, texts: Sequence[str]) -> Streams:
        return self.frozen(texts).through(partial(_blocks, self.pretrained.config, params["blocks"][: self._parting]))

    def onward(self, params: Tree, streams: Streams, h: np.ndarray) -> np.ndarray:
        return streams.reduced(partial(_outputs, self.pretrained.config, self._parting, params), h)

    def _whole(self, params: Tree, frozen: Streams) -> np.ndarray:
        return frozen.reduced(partial(_outputs, self.pretrained.config, 0, params))

    def _below(self, params: Tree, rows: Rows) -> Array:
        return _firsts(self.pretrained.config, params["blocks"][: self._parting], rows)

    def _above(self, params: Tree, rows: Rows) -> Callable[[Array], Array]:
        config = self.pretrained.config
        states = _blocks(config, params["blocks"][: self._parting], rows)

        def one(h: Array) -> Array:
            spread, segments = (jnp.broadcast_to(a, (len(h), *a.shape[1:])) for a in (states, rows.segments))
            edited = Rows(spread.at[:, 0].set(h), segments, states.shape[1] * jnp.arange(len(h)))
            return _outputs(config, self._parting, params, edited)

        return one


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
        first = bert.finished(block, first, attend_one(block["qkv"], first, states[row], seen, config), config)
    return first


@partial(jax.jit, static_argnums=(0, 1))
def _outputs(config: Config, parting: int, params: Tree, rows: Rows) -> Array:
    pooled = jnp.tanh(dense(params["pooler"], _firsts(config, params["blocks"][parting:], rows)))
    return dense(params["classifier"], pooled)
