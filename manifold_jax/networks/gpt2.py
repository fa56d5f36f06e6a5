"""A pretrained GPT-2 whose next word is a label, with a site at a prompt's last token."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from manifold_jax.data import Dataset
from manifold_jax.encoder.layers import attend, attend_one, dense, einsum, norm
from manifold_jax.encoder.packing import BATCH_TOKENS, Packed
from manifold_jax.encoder.settings import Config
from manifold_jax.encoder.streams import Rows, Streams
from manifold_jax.errors import ManifoldError
from manifold_jax.networks.base import Tree
from manifold_jax.networks.transformer import Transformer

PROMPTS = 256  # the most whose last tokens go on together

gelu = partial(jax.nn.gelu, approximate=True)


def embedded(weights: Tree, tokens: Array | np.ndarray, positions: Array | np.ndarray) -> Array:
    return weights["words"][tokens] + weights["positions"][positions]


def traced(config: Config, blocks: list[Tree], x: Array, segments: Array) -> list[dict[str, Array]]:
    """What each block computes for `[row, token, width]`: its heads' and units' output, and the stream after each."""
    seen, found = jnp.tril(segments[:, :, None] == segments[:, None, :]), []
    for block in blocks:
        qkv = dense(block["qkv"], norm(block["attention_norm"], x, config))
        found.append(_finished(config, block, x, attend(qkv.reshape(segments.size, -1), seen, config.heads)))
        x = found[-1]["output"]
    return found


def _finished(config: Config, block: Tree, x: Array, heads: Array) -> dict[str, Array]:
    middle = x + dense(block["attention_out"], heads := heads.reshape(x.shape))
    units = gelu(dense(block["up"], norm(block["output_norm"], middle, config)))
    return {"heads": heads, "middle": middle, "units": units, "output": middle + dense(block["down"], units)}


@partial(jax.jit, static_argnums=0)
def through(config: Config, blocks: list[Tree], x: Array, segments: Array) -> list[Array]:
    """The stream before each block, and after the last."""
    return [x, *(one["output"] for one in traced(config, blocks, x, segments))]


def started(config: Config, weights: Tree, tokens: np.ndarray, depth: int) -> Array:
    """The stream after so many blocks, for one text in each row."""
    x = embedded(weights, tokens, np.arange(tokens.shape[1]))
    return through(config, weights["blocks"][:depth], x, 0 * tokens)[-1]


def one_token(config: Config, block: Tree, h: Array, tokens: Array, seen: Array) -> dict[str, Array]:
    """What a block computes for one token of each text, from its input for all."""
    own, tokens = (norm(block["attention_norm"], one, config) for one in (h, tokens))
    return _finished(config, block, h, attend_one(block["qkv"], own, tokens, seen, config))


def stepped(config: Config, blocks: list[Tree], contexts: Sequence[Array], sizes: Array, h: Array) -> tuple:
    """Each text's last token `h` after these blocks, given every token's input to each; and those inputs with it."""
    places, filled = jnp.arange(contexts[0].shape[1]), []
    for block, context in zip(blocks, contexts, strict=True):
        filled.append(context.at[jnp.arange(len(h)), sizes - 1].set(h))
        h = one_token(config, block, h, filled[-1], places < sizes[:, None])["output"]
    return h, filled


def logits(config: Config, weights: Tree, h: Array) -> Array:
    return einsum("...d,vd->...v", norm(weights["norm"], h, config), weights["words"])


def lasts(rows: Rows) -> Array:
    """Where each text's last token is, among all tokens."""
    row, place = jnp.divmod(rows.firsts, rows.segments.shape[1])
    return rows.firsts + jnp.sum(rows.segments[row] == rows.segments[row, place][:, None], axis=1) - 1


@partial(jax.jit, static_argnames=("settings", "depth"))
def _states(weights: Tree, batch: Packed, settings: Config, depth: int) -> Array:
    x = embedded(weights, batch.tokens, batch.positions)
    return through(settings, weights["blocks"][:depth], x, batch.segments)[-1].reshape(-1, settings.width)


class GPT2(Transformer):
    """The first site's label is the *answer*. Any other is a fact of the prompt, from which the answer is computed.

    `above` gives the logits of the whole vocabulary, and `outputs` the log-probabilities of the answer's words.
    `onward` adds that of the likeliest other word.
    """

    token, module, states = -1, "transformer.h", staticmethod(_states)

    @property
    def lowest(self) -> int:
        """Facts are gathered two blocks under the answer, or lower, where heads can best be spared."""
        return max(0, min(super().lowest, (self.sites[0].layer or 0) - 2))

    @property
    def fixed(self) -> Tree:
        return {name: self.pretrained.weights[name] for name in ("words", "norm")}

    @property
    def words(self) -> np.ndarray:
        """The token of each of the answer's classes, after a space."""
        site, tokenizer, found = self.sites[0], self.pretrained.tokenizer, dict[int, str]()
        for name in site.kind.classes:
            if len(ids := tokenizer.encode(f" {name}", add_special_tokens=False).ids) != 1:
                raise ManifoldError(
                    f"The answer {name!r} of {site.label} is {len(ids)} tokens in {self.pretrained.name}: "
                    f"{[tokenizer.decode([one]) for one in ids]}. Spell it as a word of one token, or remove its rows."
                )
            if found.setdefault(ids[0], name) != name:
                raise ManifoldError(
                    f"The answers {found[ids[0]]!r} and {name!r} of {site.label} are one token in "
                    f"{self.pretrained.name}. Merge them, or choose another word for one."
                )
        return np.array(list(found))

    def shapes(self) -> Tree:
        return {"blocks": jax.tree.map(np.shape, self.pretrained.weights["blocks"][self.lowest :])}

    def chunks(self, texts: Sequence[str]) -> Iterator[Streams]:
        if not all(texts):
            raise ManifoldError(f"Text {list(texts).index('')} is empty, so it has no last token. Give it a word.")
        return super().chunks(texts)

    def with_vectors(self, data: Dataset) -> Dataset:
        """Each prompt's vector is the mean direction of its tokens after the frozen blocks."""
        each = (text for chunk in self.chunks(data.texts) for text in chunk.texts)
        vectors = [np.mean(text / np.linalg.norm(text, axis=1, keepdims=True), axis=0) for text in each]
        parts = np.split(np.array(vectors), np.cumsum([len(split.labels) for split in data.splits.values()]))
        splits = {name: replace(split, x=x) for (name, split), x in zip(data.splits.items(), parts, strict=False)}
        return replace(data, **splits, encoder=self.pretrained.name)  # type: ignore[arg-type]

    def streams(self, params: Tree, texts: Sequence[str]) -> Streams:
        """No token sees the last, so the others' input to every block above is computed once."""
        return self.frozen(texts).through(partial(_contexts, self.pretrained.config, self._parting, params))

    def onward(self, params: Tree, streams: Streams, h: np.ndarray) -> np.ndarray:
        sizes, found = np.array(list(map(len, streams.texts))), np.empty((len(h), self.labels + 1), np.float32)
        config, blocks, order = self.pretrained.config, params["blocks"][self._parting :], np.argsort(-sizes)
        while len(order):
            length = max(32, 1 << int(sizes[order[0]] - 1).bit_length())
            count = min(PROMPTS, 8 * BATCH_TOKENS // length)
            rows, order = np.resize(order[:count], count), order[count:]
            given = streams.take(rows).padded(length), sizes[rows], h[rows]
            found[rows] = _said(config, self.fixed, self.words, blocks, *given)
        return found

    def _whole(self, params: Tree, frozen: Streams) -> np.ndarray:
        return frozen.reduced(partial(_whole, self.pretrained.config, self.fixed, self.words, params["blocks"]))

    def _below(self, params: Tree, rows: Rows) -> Array:
        return _last(self.pretrained.config, params["blocks"][: self._parting], rows)

    def _above(self, params: Tree, rows: Rows) -> Callable[[Array], Array]:
        config, blocks = self.pretrained.config, params["blocks"][self._parting :]
        given = _contexts(config, self._parting, params, rows), jnp.sum(rows.segments == 0, axis=1)

        def one(h: Array) -> Array:
            contexts, sizes = (jnp.broadcast_to(a, (len(h), *a.shape[1:])) for a in given)
            return logits(config, params, stepped(config, blocks, jnp.split(contexts, len(blocks), -1), sizes, h)[0])

        return one


@partial(jax.jit, static_argnums=(0, 1))
def _contexts(config: Config, parting: int, params: Tree, rows: Rows) -> Array:
    return jnp.concatenate(through(config, params["blocks"][:-1], rows.states, rows.segments)[parting:], axis=-1)


def _last(config: Config, blocks: list[Tree], rows: Rows) -> Array:
    return through(config, blocks, rows.states, rows.segments)[-1].reshape(-1, config.width)[lasts(rows)]


@partial(jax.jit, static_argnums=0)
def _whole(config: Config, fixed: Tree, words: Array, blocks: list[Tree], rows: Rows) -> Array:
    return jax.nn.log_softmax(logits(config, fixed, _last(config, blocks, rows)))[:, words]


@partial(jax.jit, static_argnums=0)
def _said(config: Config, fixed: Tree, words: Array, blocks: list[Tree], x: Array, sizes: Array, h: Array) -> Array:
    h, _ = stepped(config, blocks, jnp.split(x, len(blocks), axis=-1), sizes, h)
    said = jax.nn.log_softmax(logits(config, fixed, h))
    return jnp.column_stack([said[:, words], said.at[:, words].set(-jnp.inf).max(axis=1)])
