"""The weights that train in a pretrained BERT, and how they fold into its own.

The lowest site's attention learns where to look, and writes drafts in their slots. In each site's block, some units
of the MLP turn drafts into codes. Some in the next block read the codes and write answers, which the pooler passes on.
All of this concerns the first token, so training runs no other.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.codes import output_units
from manifold_jax.encoder import bert
from manifold_jax.encoder.layers import attend_one, dense, norm, with_units
from manifold_jax.encoder.settings import Config
from manifold_jax.networks.base import Tree
from manifold_jax.networks.bert import Bert
from manifold_jax.networks.slots import Frame, Slots, keyed

LOGIT = (
    4.0  # a draft or an answer of this size is one unit to what reads it, and one standard deviation of a real label
)
WRITE_GAIN, READ_GAIN, REST_GAIN = 4.0, 8.0, 0.03  # on what the new units see: slots, and the rest of the stream
GAUGE_GAIN = 1.0
FREE_GAIN = 0.3  # on the correction to the free coordinates, which start all but right
GENTLE = 0.01  # the pooler's tanh is all but linear at this scale


class Bank(NamedTuple):
    """New units in one block, or in the pooler."""

    reads: np.ndarray  # slots
    gains: np.ndarray  # on those, around their usual values
    writes: np.ndarray
    size: float  # of what it writes


@dataclass(frozen=True)
class Graft:
    network: Bert

    @property
    def config(self) -> Config:
        return self.network.pretrained.config

    @property
    def slots(self) -> Slots:
        return Slots(self.network.sites, self.network.labels)

    @property
    def reader(self) -> int:
        """The block above all sites. Above the last block it is the pooler."""
        return 1 + max(map(self.slots.depth, self.network.sites))

    @property
    def pooler(self) -> int:
        return self.config.layers - self.network.lowest

    @property
    def steady(self) -> int:
        """How many heads keep an even attention, and so give content that does not move while the rest learn."""
        return -(-self.config.heads // 6) * bool(len(self.slots.free()))

    def _banks(self) -> dict[int, Bank]:
        """By depth. The last block's norms scale each text a little otherwise, which the pooler undoes for a value."""
        slots, sites, banks = self.slots, self.network.sites, {}

        def bank(writes: np.ndarray, size: float, *reads: tuple[np.ndarray, float]) -> Bank:
            read, gains = zip(*((slot, gain) for some, gain in reads for slot in some), strict=True)
            return Bank(np.array(read), np.array(gains, np.float32), writes, size)

        for depth in sorted(set(map(self.slots.depth, sites))):
            own = [site for site in sites if self.slots.depth(site) == depth]
            drafts, gauge = (slots.drafts(*own), WRITE_GAIN / LOGIT), (slots.gauges[:1], GAUGE_GAIN)
            banks[depth] = bank(slots.codes(*own), 1.0, drafts, (slots.free(*own), WRITE_GAIN), gauge)
        if reals := [site for site in sites if not site.kind.discrete]:
            answers = slots.answers(*reals)
            banks[self.pooler] = bank(answers, 1.0, (answers, 1 / LOGIT), (slots.gauges[1:], GAUGE_GAIN))
        return banks | {self.reader: bank(slots.answers(), LOGIT, (slots.codes(), READ_GAIN))}

    def initial(self, key: PRNGKeyArray, frame: Frame) -> Tree:
        keys, width, labels = iter(jax.random.split(key, 256)), self.config.width, self.network.labels
        banks: Tree = {"below": {}, "above": {"head": jnp.zeros((2, labels))}}
        for depth, bank in self._banks().items():
            count = frame.units.shape[1] if depth < self.pooler else min(frame.units.shape[1], width - labels)
            sizes = [len(bank.reads), width * (depth == self.reader)]
            banks["below" if depth < self.reader else "above"][str(depth)] = {
                "up": jax.random.normal(next(keys), (sum(sizes), count)) / np.repeat(sizes, sizes)[:, None] ** 0.5,
                "bias": jax.random.normal(next(keys), (count,)) / 2,
                "down": jnp.zeros((count + 1, len(bank.writes))),
            }
        return banks | {
            "teacher": {
                "scores": 0.02 * jax.random.normal(next(keys), (width, self.config.heads - self.steady)),
                "drafts": jnp.zeros((width + 1, labels)),
                "free": jnp.zeros((width + 1, len(self.slots.free()))),
            }
        }

    def attending(self, weights: Tree, frame: Frame, free: Array) -> Tree:
        """The lowest block, with its trained attention. `free` maps the heads' output to the free coordinates."""
        block, own = frame.blocks[0], weights["teacher"]
        mapping = jnp.hstack([own["drafts"], jnp.pad(free, ((0, 1), (0, 0))) + FREE_GAIN * own["free"]])
        kernel, writes = mapping[:-1], frame.writes[0][: len(mapping.T)]
        shift = (mapping[-1] - frame.means @ kernel) @ writes + LOGIT * frame.writes[0][self.slots.gauges[0]]
        return block | {
            "qkv": keyed(
                block["qkv"], frame.queries, jnp.pad(weights["teacher"]["scores"], ((0, 0), (self.steady, 0)))
            ),
            "attention_out": [block["attention_out"][0] + kernel @ writes, block["attention_out"][1] + shift],
        }

    def attended(self, block: Tree, first: Array, tokens: Array, seen: Array) -> Array:
        """What a block's attention adds to the first token."""
        return dense(block["attention_out"], attend_one(block["qkv"], first, tokens, seen, self.config))

    def read(self, frame: Frame, stage: int, states: Array) -> Array:
        """The slots, from a stage's output."""
        return (states - _norm(frame, stage)[1]) @ frame.reads[stage]

    def _units(self, weights: Tree, frame: Frame, depth: int) -> tuple[list, list]:
        """A bank's two affine maps: from the stream to its units, and from those to the slots."""
        bank, stage = self._banks()[depth], min(2 * depth, len(frame.reads) - 1)
        own = (weights["below"] | weights["above"])[str(depth)]
        slotted = bank.gains[:, None] * own["up"][: len(bank.reads)]
        kernel, usual = frame.reads[stage][:, bank.reads] @ slotted, LOGIT * np.isin(bank.reads, self.slots.gauges)
        if depth == self.reader:
            kernel += REST_GAIN * own["up"][len(bank.reads) :]
        up = [kernel, bank.gains.max() * own["bias"] - usual @ slotted - _norm(frame, stage)[1] @ kernel]
        down = own["down"] * bank.size / len(kernel.T) ** 0.5 @ np.eye(len(self.slots), dtype=np.float32)[bank.writes]
        return up, [down[:-1], down[-1].at[self.slots.gauges[1]].add(LOGIT * (depth == self.reader))]

    def half(self, weights: Tree, frame: Frame, stage: int, states: Array, rows: Array) -> Array:
        """One stage after the first, for `[variant, row, width]`. A row's variants share what the frozen weights add.

        That has nothing in the slots, so any text's other tokens can stand in for the row's own.
        """
        depth, first = stage // 2, jax.lax.stop_gradient(states[0])
        block, banks = frame.blocks[depth], self._banks()
        if stage % 2 == 0:
            tokens, seen = (jnp.asarray(a)[rows % len(a)] for a in (frame.contexts[depth - 1], frame.seen))
            added = self.attended(block, first, tokens.at[:, 0].set(first), seen)
        else:
            kept = jnp.ones(len(block["up"][1])).at[frame.units[depth]].set(depth not in banks)
            added = dense(block["down"], kept * bert.gelu(dense(block["up"], first)))
            if depth in banks:
                up, down = self._units(weights, frame, depth)
                written = dense(down, bert.gelu(dense(up, states)))
                added += written @ frame.writes[stage]
        return norm(_norm(frame, stage), states + added, self.config)

    def head(self, weights: Tree, frame: Frame) -> Tree:
        """The pooler's units that are in use, and the classifier."""
        slots, labels, (scale, shift) = self.slots, self.network.labels, weights["above"]["head"]
        passed = np.arange(labels)
        passed[slots.drafts()] = slots.answers()
        kernel = GENTLE * frame.reads[-1][:, passed]
        pooler, classifier = [kernel, -_norm(frame, -1)[1] @ kernel], [jnp.diag(1 + scale) / GENTLE, shift]
        if self.pooler in self._banks():
            up, down = self._units(weights, frame, self.pooler)
            down = [part[..., passed] for part in down]
            pooler = [jnp.concatenate(parts, axis=-1) for parts in zip(pooler, up, strict=True)]
            classifier = [jnp.vstack([classifier[0], down[0]]), classifier[1] + down[1]]
        centre, size = self.units
        return {"pooler": pooler, "classifier": [classifier[0] * size, classifier[1] * size + centre]}

    @property
    def units(self) -> tuple[np.ndarray, np.ndarray]:
        """From a draft or an answer to an output."""
        centre, size = output_units(self.network.sites, self.network.labels)
        for site in self.network.sites:
            size[site.columns] /= 1 if site.kind.discrete else LOGIT
        return centre, size

    def fold(self, weights: Tree, frame: Frame, free: Array) -> Tree:
        """Stock weights. The pooler's other units are zero."""
        blocks: list[Any] = [self.attending(weights, frame, free), *frame.blocks[1:]]
        for depth in self._banks():
            if depth < self.pooler:
                up, down = self._units(weights, frame, depth)
                down = [part @ frame.writes[2 * depth + 1] for part in down]
                blocks[depth] = with_units(blocks[depth], frame.units[depth], up, down)
        head = self.head(weights, frame)
        (kernel, bias), (out, shift) = head["pooler"], head["classifier"]
        unused = 0, self.config.width - len(bias)
        pooler = [jnp.pad(kernel, ((0, 0), unused)), jnp.pad(bias, unused)]
        return {"blocks": blocks, "pooler": pooler, "classifier": [jnp.pad(out, (unused, (0, 0))), shift]}


def _norm(frame: Frame, stage: int) -> list:
    return frame.blocks[stage // 2][("attention_norm", "output_norm")[stage % 2]]
