"""The weights that train in a pretrained GPT-2, and how they fold into its own.

New heads in the lowest block gather *drafts* of a prompt's facts. From there up, each block has a *bank* of new units.
A bank writes the codes of its block, and *notes* for the next. The one over the answer's site reads that code, and
writes the word. Drafts and notes lie in directions where the stream hardly varies.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.codes import Site
from manifold_jax.encoder.layers import with_units
from manifold_jax.encoder.settings import Config
from manifold_jax.networks.base import Tree
from manifold_jax.networks.gpt2 import GPT2, gelu
from manifold_jax.networks.room import Room

HEADS, KEYS, DRAFTS = 2, 8, 12  # and for each head, the rank of its scores and of its values
NOTES, GLANCE = 16, 8  # directions of each bank; and how many of the whole stream the lowest and the reader read
UNITS, READERS = 64, 48  # the least in a bank, and in the reader's
DRAFT, WORD = 0.5, 30.0  # the length of one unit of each, where that of a note is a channel's usual size
HEAD_GAIN, GLANCE_GAIN, FACT_GAIN, READ_GAIN = 0.15, 0.3, 3.0, 8.0  # on what the new weights see


class Frame(NamedTuple):
    """What is fixed before training."""

    room: Room
    drafts: Any  # [draft, width], orthonormal
    notes: Any  # [bank, note, width]
    words: Any  # [class, width]: what raises each of the answer's words
    sizes: Any  # [bank]: the spread of the channels of a prompt's last token, which a LayerNorm divides by
    centres: Any  # [bank, width]: of the normalised stream
    scales: Any
    centre: Any  # of that which the heads read
    features: Any  # [width, feature]: from there to its main directions, whitened


@dataclass(frozen=True)
class Implant:
    network: GPT2

    @property
    def config(self) -> Config:
        return self.network.pretrained.config

    @property
    def reader(self) -> int:
        """The highest bank. The lowest is 0."""
        return (self.network.sites[0].layer or 0) + 1 - self.network.lowest

    def written(self, bank: int) -> list[Site]:
        return [site for site in self.network.sites if site.layer == self.network.lowest + bank]

    @property
    def heads(self) -> int:
        return min(HEADS, self.config.heads)

    @property
    def drafts(self) -> int:
        return self.heads * min(DRAFTS, self.config.width // self.config.heads, self.config.width // 8)

    @property
    def notes(self) -> int:
        return min(NOTES, self.config.width // (2 * self.reader))

    @property
    def units(self) -> list[int]:
        """Of each bank."""
        inner, classes = len(self.network.pretrained.weights["blocks"][0]["up"][1]), self.network.labels
        counts = [max(UNITS, 2 * classes)] * self.reader + [max(READERS, 4 * classes)]
        return [min(count, inner // 2) for count in counts]

    def slots(self, frame: Frame, bank: int) -> tuple[Array, Array]:
        """From the stream to the numbers that a bank reads, and from those that it writes to the stream."""
        width, answer = self.config.width, self.network.sites[0]
        reads = [frame.notes[bank - 1] / frame.sizes[bank - 1] if bank else frame.drafts / (DRAFT * frame.sizes[0])]
        if bank == self.reader:
            reads.append(READ_GAIN * answer.directions(width).T / answer.gain)
            return jnp.vstack(reads).T, WORD * frame.sizes[-1] * frame.words
        reads += [FACT_GAIN * site.directions(width).T / site.gain for low in range(bank) for site in self.written(low)]
        reads += [READ_GAIN * site.directions(width).T / site.gain for site in self.written(bank)]  # to cancel that
        codes = [site.directions(width).T * site.gain for site in self.written(bank)]
        return jnp.vstack(reads).T, jnp.vstack([frame.notes[bank] * frame.sizes[bank], *codes])

    def initial(self, key: PRNGKeyArray, frame: Frame) -> Tree:
        """The banks between see no more than their slots, since the frozen weights stir the rest as they learn."""
        keys, width = iter(jax.random.split(key, 8 + 3 * self.reader)), self.config.width

        def drawn(*shape: int) -> Array:
            return jax.random.normal(next(keys), shape) / shape[0] ** 0.5

        rank, features, banks = min(KEYS, width // self.config.heads), frame.features.shape[1], []
        for bank, units in enumerate(frame.room.units):
            (reads, writes), glance = self.slots(frame, bank), GLANCE * (bank in (0, self.reader))
            own = {"glance": 0.1 * drawn(width, glance), "up": drawn(reads.shape[1] + glance, len(units))}
            banks.append(own | {"bias": jnp.zeros(len(units)), "down": 0.3 * drawn(len(units), len(writes))})
        heads = {
            "asked": drawn(rank, self.heads).T,
            "queries": 0.1 * drawn(features, self.heads, rank),
            "keys": 0.3 * drawn(features, self.heads, rank),
            "values": drawn(features, self.heads, self.drafts // self.heads),
        }
        return {"heads": heads, "banks": banks}

    def attended(self, weights: Tree, frame: Frame, features: Array, seen: Array) -> Array:
        """What the heads add to the last tokens of `[row, token, feature]`, each of which sees what `seen` says."""
        own = weights["heads"]
        query = jnp.tensordot(features[:, -seen.shape[-2] :], HEAD_GAIN * own["queries"], 1) + own["asked"]
        both = HEAD_GAIN * jnp.concatenate([own["keys"], own["values"]], axis=-1)
        key, value = jnp.split(jnp.tensordot(features, both, 1), [query.shape[-1]], axis=-1)
        shares = jax.nn.softmax(jnp.where(seen[:, None], jnp.einsum("nqhe,nthe->nhqt", query, key), -jnp.inf))
        drafts = jnp.einsum("nhqt,nthe->nqhe", shares, value).reshape(*query.shape[:2], -1)
        return drafts @ (DRAFT * frame.sizes[0] * frame.drafts)

    def _bank(self, weights: Tree, frame: Frame, bank: int) -> tuple[Array, Array, Array, Array]:
        """Two factors of what a bank reads from the centred, normalised stream, and two of what it writes."""
        own, (reads, writes) = weights["banks"][bank], self.slots(frame, bank)
        first = jnp.hstack([reads * frame.sizes[bank], GLANCE_GAIN * own["glance"] * frame.scales[bank][:, None]])
        return first, own["up"], own["down"], writes

    def fired(self, weights: Tree, frame: Frame, bank: int, x: Array) -> tuple[Array, Array]:
        """A bank's units before their GELU, and what they add to the stream `x`."""
        first, up, down, writes = self._bank(weights, frame, bank)
        x = jax.nn.standardize(x, epsilon=self.config.epsilon) - frame.centres[bank]
        inner = x @ first @ up + weights["banks"][bank]["bias"]
        return inner, gelu(inner) @ down @ writes

    def fold(self, weights: Tree, frame: Frame) -> Tree:
        """Stock weights."""
        blocks = list(frame.room.blocks)
        blocks[0] = self._with_heads(blocks[0], weights["heads"], frame)
        for bank, units in enumerate(frame.room.units):
            first, up, down, writes = self._bank(weights, frame, bank)
            read = _behind(blocks[bank]["output_norm"], frame.centres[bank], first @ up, weights["banks"][bank]["bias"])
            blocks[bank] = with_units(blocks[bank], units, read, [down @ writes, 0])
        return {"blocks": blocks}

    def _with_heads(self, block: Tree, own: Tree, frame: Frame) -> Tree:
        (kernel, bias), (out, shift) = jax.tree.map(jnp.asarray, (block["qkv"], block["attention_out"]))
        channels, root = frame.room.heads, frame.room.heads.shape[1] ** 0.5  # stock attention divides by that root
        for part, name in enumerate(("queries", "keys", "values")):
            columns = part * self.config.width + channels
            used, factor = columns[:, : own[name].shape[-1]].ravel(), 1 if part else root
            mapped = frame.features @ own[name].reshape(len(own[name]), -1) * HEAD_GAIN * factor
            new = _behind(block["attention_norm"], frame.centre, mapped, 0 if part else root * own["asked"].ravel())
            kernel = kernel.at[:, columns].set(0).at[:, used].set(new[0])
            bias = bias.at[columns].set(0).at[used].set(new[1])
        out = out.at[channels[:, : self.drafts // self.heads].ravel()].set(DRAFT * frame.sizes[0] * frame.drafts)
        return block | {"qkv": [kernel, bias], "attention_out": [out, shift]}


def _behind(norm: list, centre: Array, kernel: Array, bias: Any) -> list:
    """The affine map that does after a LayerNorm what this one does to the normalised stream, less a centre."""
    scaled = kernel / jnp.where(norm[0] == 0, jnp.inf, norm[0])[:, None]
    return [scaled, bias - centre @ kernel - norm[1] @ scaled]
