"""The rows that training uses, on the devices and in the coordinates that it works in."""

import logging
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from manifold_jax.data import Dataset, Split
from manifold_jax.networks import GPT2, Network, Scaling, Transformer, prose
from manifold_jax.recipes import Rows, Tokens
from manifold_jax.training.devices import replicate, seed_mesh

WHITENING = 0.2  # each principal direction is divided by this power of its variance; 0.5 would whiten fully
DIRECTIONS, SAMPLE = 256, 10_000  # the most directions that are rescaled, and the most rows they are measured on
CHUNK = 8192
CACHED = 300_000_000  # the most numbers of a transformer's frozen output that training holds
PROMPTS = 4600  # the most that a language model trains on, since each passes through several of its blocks

log = logging.getLogger(__name__)


class TrainingData(NamedTuple):
    """What every stage of a run trains on."""

    train: Rows
    validation: Rows
    scaling: Scaling

    @staticmethod
    def of(data: Dataset, seeds: int, network: Network | None = None) -> "TrainingData":
        if isinstance(network, Transformer):  # these stay on the host until the recipe has seen them
            train = _token_rows(network, data.train)
            train = train._replace(prose=_prose(network, data)) if isinstance(network, GPT2) else train
            return TrainingData(train, Rows((), ()), Scaling((), (), (), ()))
        scaling, some = _scaling(data.train.vectors), slice(None, None, -(-len(data.validation.labels) // SAMPLE))
        train, validation = (
            Rows(_scaled(scaling, split.vectors[rows]), split.labels[rows])
            for split, rows in ((data.train, slice(None)), (data.validation, some))
        )
        return replicate(TrainingData(train, validation, scaling), seed_mesh(seeds))


def _token_rows(network: Transformer, train: Split) -> Rows:
    """Where there are too many tokens, rows with a rare class are the last to be left out."""
    texts, sizes = np.array(train.texts, object), network.sizes(train.texts or ())
    rarity = np.min([site.counts(train.labels)[site.strata(train.labels)] for site in network.sites], axis=0)
    order = np.argsort(np.random.default_rng(0).random(len(sizes)) * np.minimum(rarity / len(sizes), 0.1))
    kept = np.sort(order[sizes[order].cumsum() * network.width <= CACHED][: PROMPTS if network.token else None])
    if len(kept) < len(sizes):
        log.info("Training on a sample of %d of the %d training texts, to bound its cost.", len(kept), len(sizes))
    sizes = sizes[kept].astype(np.int32)
    states, starts = np.empty((sizes.sum(), network.width), np.float16), sizes.cumsum(dtype=np.int32) - sizes
    for part in np.split(
        np.arange(len(kept)), np.flatnonzero(np.diff(starts * (16 * network.width / CACHED) // 1)) + 1
    ):
        found = np.concatenate(network.frozen(texts[kept[part]].tolist()).texts)
        states[starts[part[0]] :][: len(found)] = found
    places = np.arange(int(np.percentile(sizes, 99.5)), dtype=np.int32)  # one long text must not slow every step
    return Rows(np.zeros((len(kept), 1), np.float32), train.labels[kept], Tokens(states, starts, sizes, places))


def _prose(network: GPT2, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Passages, of which every second opens with a prompt and its answer; and which tokens end no prompt."""
    passages, site = prose.parted(np.array(data.prose))[0], network.sites[0]
    ordinary, encode = np.ones(passages.shape, bool), network.pretrained.tokenizer.encode
    rows = data.train.take(np.random.default_rng(0).integers(len(data.train.labels), size=len(passages) // 2))
    for index, (text, answer) in enumerate(zip(rows.texts or (), site.strata(rows.labels), strict=True)):
        passage, size = passages[2 * index + 1], len(encode(text))
        passage[:] = np.r_[encode(f"{text} {site.kind.classes[answer]}.").ids, passage][: len(passage)]
        ordinary[2 * index + 1, size - 1 : size] = False
    return passages, ordinary


def _scaling(x: np.ndarray) -> Scaling:
    sample = x[:: -(-len(x) // SAMPLE)]
    centre = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
    size = np.abs(sample - centre).max() or 1  # so that squares neither overflow nor vanish
    sample = (sample - centre) / size
    with threadpool_limits(1):  # ten times slower with threads, when the cores are busy
        _, singular, directions = randomized_svd(sample, min(DIRECTIONS, *sample.shape), n_iter=1, random_state=0)
    total = np.sum(sample**2, dtype=np.float64) or 1
    variance = singular**2 / total + 0.1 / x.shape[1]
    gain = (variance[-1] / variance) ** WHITENING
    spread = size * np.sqrt((total - np.sum(singular**2 * (1 - gain**2))) / len(sample))
    return Scaling(centre, directions, (1 - gain).astype(np.float32), np.array(spread, np.float32))


def _scaled(scaling: Scaling, x: np.ndarray) -> np.ndarray:
    scaled = np.empty_like(x)
    for start in range(0, len(x), CHUNK):
        scaled[start : start + CHUNK] = scaling.apply(x[start : start + CHUNK])
    return scaled
