"""Room in a pretrained BERT for numbers of our own.

A *slot* is a direction of the first token's residual stream. The blocks from the lowest site's up are edited so that
their own weights write nothing there, and a number in a slot then passes through them, scaled by each LayerNorm.
Slots hold a draft of every output, each code with its free coordinates, and the planted labels' answers.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jaxtyping import Array

from manifold_jax.codes import Site
from manifold_jax.encoder import bert
from manifold_jax.encoder.layers import attend, dense, norm, with_units
from manifold_jax.encoder.settings import Config
from manifold_jax.errors import ManifoldError
from manifold_jax.networks.base import Tree

DRAFT, FREE, ANSWER = 0.12, 0.3, 0.05  # the length in the stream of one unit of each, where it is written
CARRIED, LIFTED = 0.05, 2.0  # a draft leaves the lowest block that long, if at most this factor makes it so
UNITS = 256  # the most that a block's MLP gives up to write or read codes
DEAD = 0.05  # of a LayerNorm's median scale: a channel under this would lose what a slot has in it


@dataclass(frozen=True)
class Slots:
    """Which slots hold what, in the order drafts, free coordinates, codes, answers, gauges.

    A gauge is written as a constant, so later it tells how much the norms since have scaled this text's slots. The
    first is written with the drafts, and the second with the answers.
    """

    sites: tuple[Site, ...]
    labels: int

    @cached_property
    def _parts(self) -> list[np.ndarray]:
        sizes = [(site.encoding.free, site.dim, site.kind.outputs) for site in self.sites]
        ends = np.cumsum([self.labels, *np.transpose(sizes).ravel(), 2])
        return np.split(np.arange(ends[-1]), ends[:-1])

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def _of(self, part: int, sites: Any) -> np.ndarray:
        first = 1 + part * len(self.sites)
        return np.concatenate([self._parts[first + self.sites.index(site)] for site in sites or self.sites])

    def drafts(self, *sites: Site) -> np.ndarray:
        """For these sites, or for all; and so for the rest."""
        return np.concatenate([np.r_[site.columns] for site in sites or self.sites])

    def free(self, *sites: Site) -> np.ndarray:
        return self._of(0, sites)

    def codes(self, *sites: Site) -> np.ndarray:
        return self._of(1, sites)

    @property
    def gauges(self) -> np.ndarray:
        return self._parts[-1]

    @property
    def late(self) -> np.ndarray:
        """Those that are written above the sites."""
        return np.r_[self.answers(), self.gauges[1]]

    def depth(self, site: Site) -> int:
        """How many blocks a site lies above the lowest."""
        return (site.layer or 0) - min(one.layer or 0 for one in self.sites)

    def answers(self, *sites: Site) -> np.ndarray:
        return self._of(2, sites)


class Frame(NamedTuple):
    """The edited blocks, before any training. A *stage* is half a block, and ends in a LayerNorm."""

    blocks: list[Tree]
    reads: Any  # [stage, width, slot]: from a stage's output, less its norm's bias, to the slots
    writes: Any  # [stage, slot, width]: from slots to what is added before its norm
    units: Any  # [block, unit]: the MLP's units that are given up
    queries: Any  # [head, size]: the first token's mean query in the lowest block, over its square
    means: Any  # [width]: what that block's heads give it on average
    contexts: list[Any]  # for each higher block, some texts' input to it `[text, token, width]`
    seen: Any  # [text, token]: which of those tokens are not padding


def frame(
    config: Config, blocks: list[Tree], slots: Slots, x: np.ndarray, seen: np.ndarray, firsts: np.ndarray
) -> Frame:
    """From some texts' input to the lowest block, and many more first tokens."""
    blocks, queries = [dict(block) for block in blocks], _queries(config, blocks[0], firsts)
    blocks[0]["qkv"] = keyed(blocks[0]["qkv"], queries, -_scores(config, blocks[0]["qkv"], firsts.mean(axis=0)))
    stages, worth, contexts, means = jax.device_get(_survey(config, blocks, x, seen))
    norms = [block[name] for block in blocks for name in ("attention_norm", "output_norm")]
    scales, spreads = np.array([scale for scale, _ in norms], float), np.array(stages)[:, :1]
    readouts = _readouts(slots, scales, spreads, np.cov(firsts.T) + 0.05 * np.cov(x[seen].T))

    # The lowest MLP multiplies some slots. It empties those of codes and answers, where the frozen blocks' output has
    # something, and drafts that have become codes. It lifts the other drafts clear of rounding error.
    factors = np.ones(len(slots))
    factors[: slots.labels] = np.clip(CARRIED * np.linalg.norm(readouts[2, :, : slots.labels], axis=0), 1, LIFTED)
    readouts[2:] /= factors
    spent = slots.drafts(*(site for site in slots.sites if not slots.depth(site)))
    factors[np.r_[slots.codes(), slots.late, spent]] = 0
    changed, inner, writes = np.flatnonzero(factors != 1), len(worth[0]), []
    if (count := min(UNITS, inner // 2, inner - 2 * len(changed))) < 1:
        raise ManifoldError(f"This BERT's MLP has {inner} units, too few for these labels. Choose a larger network.")
    units = np.argsort(worth, axis=1)[:, : count + 2 * len(changed)]
    for stage, (readout, (_, level)) in enumerate(zip(readouts, stages, strict=False)):
        block, name = blocks[stage // 2], ("attention_out", "down")[stage % 2]
        kept = np.column_stack([readout, np.ones(config.width)])  # a norm takes the mean off, so that is kept too
        write, (kernel, bias) = np.linalg.pinv(kept), block[name]
        constant = (level - (norms[stage - 1][1] if stage else firsts.mean(axis=0))) @ readout
        block[name] = [kernel - kernel @ kept @ write, bias - bias @ kept @ write + constant @ write[:-1]]
        writes.append(write[:-1])
    up, down = readouts[1][:, changed], (factors[changed, None] - 1) * writes[1][changed]
    up, down = np.hstack([up, -up]), np.vstack([down, -down])  # gelu(a) - gelu(-a) is a
    linear = [up, -norms[0][1] @ up], [down, 0]
    blocks[0] = jax.device_get(with_units(blocks[0], units[0, count:], *linear))
    found = Frame(blocks, readouts[1:], np.array(writes), units[:, :count], queries, means, contexts, seen)
    return jax.tree.map(lambda a: np.asarray(a, np.float32) if a.dtype.kind == "f" else np.asarray(a), found)


def _readouts(slots: Slots, scales: np.ndarray, spreads: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """`[stage, width, slot]`: what reads the slots before each stage, and after the last.

    A code's is its basis, at its site. The others lie where the stream varies least, and where no edit of a code lands.
    """
    width = scales.shape[1]
    live = (np.abs(scales) > DEAD * np.median(np.abs(scales), axis=1, keepdims=True)).all(axis=0)
    gains = np.cumprod(np.vstack([np.ones(width), np.where(scales == 0, 1e-6, scales) / spreads]), axis=0)[:, :, None]
    places = [(site.directions(width), gains[2 * slots.depth(site) + 2], site.gain) for site in slots.sites]
    codes = np.hstack([basis * grown / gain for basis, grown, gain in places])
    edits = np.hstack([basis / grown for basis, grown, _ in places]) * live[:, None]
    others = np.delete(np.arange(len(slots)), slots.codes())
    spare = np.eye(width)[:, live] @ scipy.linalg.null_space(np.hstack([codes, edits, np.ones((width, 1))])[live].T)
    if spare.shape[1] < len(others):
        spare = scipy.linalg.null_space(codes.T)

    first = np.zeros((width, len(slots)))
    first[:, slots.codes()] = codes
    first[:, others] = spare @ np.linalg.eigh(spare.T @ covariance @ spare)[1][:, : len(others)] / DRAFT
    first[:, np.r_[slots.free(), slots.gauges[0]]] *= DRAFT / FREE
    written = gains[min(2 * max(map(slots.depth, slots.sites)) + 3, len(scales))]
    first[:, slots.late] /= ANSWER * np.linalg.norm(first[:, slots.late] / written, axis=0)
    return first / gains


def _scores(config: Config, qkv: list, first: np.ndarray) -> np.ndarray:
    """`[width, head]`: what a token is multiplied by to give each head's attention score, from this first token."""
    query, key, _ = np.split(qkv[0], 3, axis=1)
    asked = (first @ query + qkv[1][: config.width]).reshape(config.heads, -1)
    return np.einsum("dhe,he->dh", key.reshape(config.width, *asked.shape), asked) / asked.shape[1] ** 0.5


def keyed(qkv: list, queries: Any, scores: Any) -> list:
    """With the keys changed, by a rank of one for each head, so that this is added to the first token's `_scores`."""
    change = (scores[:, :, None] * queries).reshape(len(scores), -1)
    return [qkv[0] + jnp.pad(change, ((0, 0), (len(scores), len(scores)))), qkv[1]]


def _queries(config: Config, block: Tree, firsts: np.ndarray) -> np.ndarray:
    asked = (firsts.mean(axis=0) @ block["qkv"][0] + block["qkv"][1])[: config.width].reshape(config.heads, -1)
    return asked * asked.shape[1] ** 0.5 / np.sum(asked**2, axis=1, keepdims=True)


@partial(jax.jit, static_argnums=0)
def _survey(config: Config, blocks: list[Tree], x: Array, seen: Array) -> tuple:
    """For each stage, the first token's spread before the norm and mean on entry; and how much each unit does."""
    stages, worth, inputs, mixed = [], [], [], []
    same_text, shape, x = seen[:, :, None] == seen[:, None, :], x.shape, x.reshape(-1, config.width)

    def stage(affine: list, x: Array, added: Array) -> Array:
        first, total = (a.reshape(shape)[:, 0] for a in (x, x + added))
        stages.append((total.std(axis=1).mean(), first.mean()))
        return norm(affine, x + added, config)

    for block in blocks:
        inputs.append(x.reshape(shape))
        mixed.append(attend(dense(block["qkv"], x), same_text, config.heads))
        x = stage(block["attention_norm"], x, dense(block["attention_out"], mixed[-1]))
        wide = bert.gelu(dense(block["up"], x))
        worth.append(jnp.sqrt(jnp.sum(wide**2, axis=0, where=seen.reshape(-1, 1)) * jnp.sum(block["down"][0] ** 2, 1)))
        x = stage(block["output_norm"], x, dense(block["down"], wide))
    return stages, worth, inputs[1:], mixed[0].reshape(shape)[:, 0].mean(axis=0)
