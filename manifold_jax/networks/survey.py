"""What a GPT-2 computes on the prompts and on ordinary text, once it has made room and before anything is trained."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jaxtyping import Array

from manifold_jax.encoder.settings import Config
from manifold_jax.encoder.streams import Rows, Streams
from manifold_jax.networks import gpt2, prose
from manifold_jax.networks.base import Tree
from manifold_jax.networks.implant import Frame, Implant
from manifold_jax.networks.room import Room, room
from manifold_jax.progress import progress

TEXTS, SAMPLE = 1024, 4096  # prompts that run together; and tokens on which a spread is measured
WHOLE = 5000  # tokens of prompts that run through the whole model
FEATURES, FAINT = 256, 0.1  # directions that the heads read; and the share of the mean variance that is not whitened
RIVALS = 128  # words like the answers, and as many likely ones, which the answer is trained to beat
PROSE, RIDGE = 0.3, 0.3  # the weight of ordinary text in choosing quiet directions; and the ridge on a word's


class Survey(NamedTuple):
    frame: Frame
    tokens: Any  # [token, feature]: what the heads read of the prompts, end to end
    prompts: Any  # [row, 2, bank, width]: the last token before and after each bank's MLP
    passages: Any  # [passage, token, feature]: what the heads read of ordinary text
    prose: Any  # [passage, token, bank, width]: the input of each bank's MLP there
    later: Any  # [token, width]: what is added to some of those tokens from the reader's MLP on
    head: Tree  # the final norm, and the answer's words followed by their rivals
    some: tuple  # prompts to run in full: their numbers, their input `[row, token, width]`, and their sizes


def survey(implant: Implant, prompts: Streams, ordinary: np.ndarray) -> Survey:
    """From the frozen blocks' output on the prompts, and passages of token ids."""
    network, config, weights = implant.network, implant.config, implant.network.pretrained.weights
    inputs = [gpt2.started(config, weights, ids, network.lowest) for ids in prose.batches(ordinary, config)]
    made = room(config, weights["blocks"][network.lowest :], inputs, implant.heads, implant.units)
    blocks = jax.device_put(made.blocks)
    passages, middles, later = _on_prose(config, blocks, implant.reader + 1, inputs)
    lasts = _on_prompts(config, blocks[: implant.reader + 1], prompts)

    some = SAMPLE // ordinary.shape[1]
    tokens = np.concatenate([text[len(text) > 1 :] for text in prompts.texts[:: 1 + len(lasts) // (4 * some)]])
    own = [tokens, *lasts[:, 0].swapaxes(0, 1)]
    usual = [one[:some, 1:].reshape(-1, config.width) for one in (passages, *np.moveaxis(middles, 2, 0))]
    head, words = _head(implant, later.mean(axis=0) + own[-1].mean(axis=0))
    frame = _frame(implant, made, own, usual, words)
    features = _featured(frame, list(passages)).reshape(*ordinary.shape, -1)
    return Survey(frame, _featured(frame, prompts.texts), lasts, features, middles, later, head, _some(prompts))


def _some(prompts: Streams) -> tuple[np.ndarray, ...]:
    """Evenly spaced among all but the longest, and fewer where they are long."""
    sizes = np.array(list(map(len, prompts.texts)), np.int32)
    rows = np.flatnonzero(sizes <= (longest := np.percentile(sizes, 90, method="higher")))
    rows = rows[np.linspace(0, len(rows) - 1, max(8, WHOLE // int(longest))).astype(int)].astype(np.int32)
    return rows, prompts.take(rows).padded(), sizes[rows]


def _on_prose(config: Config, blocks: list[Tree], banks: int, inputs: list[Array]) -> tuple[np.ndarray, ...]:
    """Long rows are cut into passages again. Each opens with its row's first token, on which heads rest."""
    passages, middles = [], []
    with progress("ordinary text", len(inputs), "part") as advance:
        for x in inputs:
            passages.append(np.array(x, np.float16).reshape(prose.GROUP, -1, config.width))
            passages[-1][:, 0] = np.repeat(x[:, 0], prose.GROUP // len(x), axis=0)
            found = np.asarray(_middles(config, blocks[:banks], x), np.float16)
            middles.append(found.reshape(prose.GROUP, -1, banks, config.width))
            advance(1)
    top = np.asarray(gpt2.through(config, blocks, inputs[0], np.zeros(inputs[0].shape[:2], np.int32))[-1])
    later = (top - middles[0][:, :, -1])[:, 1:].reshape(-1, config.width)
    return np.concatenate(passages), np.concatenate(middles), later


@partial(jax.jit, static_argnums=0)
def _middles(config: Config, blocks: list[Tree], x: Array) -> Array:
    return jnp.stack([one["middle"] for one in gpt2.traced(config, blocks, x, jnp.zeros(x.shape[:2], int))], axis=2)


def _on_prompts(config: Config, blocks: list[Tree], prompts: Streams) -> np.ndarray:
    count, found = len(prompts.texts), []
    with progress("prompts", count, "text") as advance:
        for rows in np.array_split(np.arange(count), -(-count // TEXTS)):
            found.append(prompts.take(rows).reduced(partial(_lasts, config, blocks)))
            advance(len(rows))
    return np.concatenate(found)


@partial(jax.jit, static_argnums=0)
def _lasts(config: Config, blocks: list[Tree], rows: Rows) -> Array:
    """The highest block runs for the last tokens alone."""
    found, places = gpt2.traced(config, blocks[:-1], rows.states, rows.segments), gpt2.lasts(rows)
    row, place = jnp.divmod(places, rows.segments.shape[1])
    seen = rows.segments[row] == rows.segments[row, place][:, None]
    top = gpt2.one_token(config, blocks[-1], found[-1]["output"][row, place], found[-1]["output"][row], seen)
    states = [[*(one[name][row, place] for one in found), top[name]] for name in ("middle", "output")]
    return jnp.array(states).transpose(2, 0, 1, 3)


def _frame(implant: Implant, made: Room, own: list, usual: list, words: np.ndarray) -> Frame:
    """From what the heads and each bank read, in the prompts and in ordinary text."""
    width, quiet = implant.config.width, []
    taken = np.hstack([site.directions(width) for site in implant.network.sites] + [np.ones((width, 1))])
    spare = scipy.linalg.null_space(taken.T)
    for count, prompts, others in zip(
        [implant.drafts] + [implant.notes] * implant.reader, own[1:], usual[1:], strict=True
    ):
        spread = spare.T @ (np.cov(prompts.T) + PROSE * np.cov(others.T)) @ spare
        found, spare = np.split(spare @ np.linalg.eigh(spread)[1], [count], axis=1)
        quiet.append(found.T)
    sizes = [one.std(axis=1).mean() for one in own[1:]]
    own, usual = ([scipy.stats.zscore(np.float32(one), axis=1) for one in part] for part in (own, usual))
    scales = [((one.var(axis=0) + other.var(axis=0)) / 2) ** -0.5 for one, other in zip(own, usual, strict=True)]
    variances, directions = np.linalg.eigh((np.cov(own[0].T) + np.cov(usual[0].T)) / 2)
    features = (directions / (variances + FAINT * variances.mean()) ** 0.5)[:, -FEATURES:]
    centre, *centres = (one.mean(axis=0) for one in own)
    arrays = quiet[0], quiet[1:], words, sizes, centres, scales[1:], centre, features
    return Frame(made, *(np.array(one, np.float32) for one in arrays))


def _featured(frame: Frame, texts: list[np.ndarray]) -> np.ndarray:
    parts = (np.concatenate(texts[start : start + 128], dtype=np.float32) for start in range(0, len(texts), 128))
    features = [(scipy.stats.zscore(x, axis=1) - frame.centre) @ frame.features for x in parts]
    return np.concatenate(features, dtype=np.float16)


def _head(implant: Implant, usual: np.ndarray) -> tuple[Tree, np.ndarray]:
    """`Survey.head`; and for each answer, the direction that raises it most against the rest of the vocabulary."""
    head, answers = jax.device_get(implant.network.fixed), implant.network.words
    table, (scale, shift) = head["words"], head["norm"]
    sample = table[:: 1 + len(table) // (2 * SAMPLE)] * scale
    spread = np.cov(sample.T)
    spread += RIDGE * spread.diagonal().mean() * np.eye(len(spread))
    words = np.linalg.solve(spread, (table[answers] * scale - sample.mean(axis=0)).T).T
    words = np.float32(scipy.stats.zscore(words, axis=1) / len(spread) ** 0.5)
    alike, likely = (table @ (words * scale).T).max(axis=1), table @ (scipy.stats.zscore(usual) * scale + shift)
    rivals = np.setdiff1d([np.argsort(-one)[:RIVALS] for one in (alike, likely)], answers)
    return head | {"words": table[np.r_[answers, rivals]]}, words
