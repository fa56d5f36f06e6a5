"""Ordinary text for a language model, as passages of token ids: its own writing, or a user's."""

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from jaxtyping import Array

from manifold_jax.encoder.settings import Config
from manifold_jax.errors import ManifoldError
from manifold_jax.folders import cache_folder, read_text, written
from manifold_jax.networks import gpt2
from manifold_jax.networks.base import Tree
from manifold_jax.networks.transformer import Pretrained
from manifold_jax.progress import progress

PASSAGE = 64  # tokens
PASSAGES, FEWEST = 256, 128  # that a run keeps; and that a user's file must fill
GROUP = 16  # passages in a batch
HELD_OUT = 64  # of those, or half, for the audit alone
LARGEST_FILE, READ = 200_000_000, 400  # bytes; and characters from each place that is sampled
END = "<|endoftext|>"


def parted(passages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those for training, and those that it never sees."""
    held = min(HELD_OUT, len(passages) // (2 * GROUP) * GROUP)
    return passages[: (len(passages) - held) // GROUP * GROUP], passages[-held:]


def batches(passages: np.ndarray, config: Config) -> list[np.ndarray]:
    """Every fourth batch is joined into rows as long as the model reads."""
    joined = 1 << int(min(GROUP, config.limit // passages.shape[1])).bit_length() - 1
    groups = passages.reshape(-1, GROUP, passages.shape[1])
    return [one.reshape(GROUP // joined, -1) if index % 4 == 3 else one for index, one in enumerate(groups)]


def from_file(pretrained: Pretrained, path: Path) -> np.ndarray:
    """Distinct passages from all over the file, in its order."""
    if path.is_file() and path.stat().st_size > LARGEST_FILE:
        raise ManifoldError(f"{path} is over {LARGEST_FILE // 10**6} MB. Give a part of it; 200 kB is enough.")
    text, size = "\n".join(filter(None, map(str.strip, read_text(path).splitlines()))), _size(pretrained.config)
    starts = range(0, len(text), max(READ, len(text) // (4 * PASSAGES)))
    pieces = [text[start : start + READ + 1] for start in starts]
    pieces = [piece[max(0, piece.find(" ", 0, 30)) :] for piece in pieces]  # from the start of a word
    encoded = pretrained.tokenizer.encode_batch_fast(pieces, add_special_tokens=False)
    found = list(dict.fromkeys(tuple(one.ids[:size]) for one in encoded if len(one) >= size))
    if len(found) < FEWEST:
        raise ManifoldError(
            f"{path} gives {len(found)} distinct passages of {size} tokens, and {FEWEST} are needed. Give over "
            f"{FEWEST * READ * 3 // 2000} kB of plain text, or leave out --prose, so that the model writes its own."
        )
    return np.array(found, np.int32)[np.linspace(0, len(found) - 1, min(len(found), PASSAGES)).astype(int)]


def self_written(pretrained: Pretrained) -> np.ndarray:
    """Samples of the original model, kept in the cache. Half of them open with its end-of-text token."""
    path = cache_folder() / f"prose-{pretrained.source.key}.safetensors"
    try:
        return safetensors.numpy.load_file(path)["passages"]
    except (OSError, KeyError, safetensors.SafetensorError):
        pass
    config, size, rng = pretrained.config, _size(pretrained.config), np.random.default_rng(0)
    tokens = np.full((PASSAGES, size + 1), pretrained.tokenizer.token_to_id(END) or 0, np.int32)
    with progress("writing ordinary text", PASSAGES * size, "token") as advance:
        contexts = [jnp.zeros((PASSAGES, size, config.width), np.float32) for _ in range(config.layers)]
        for place, draws in enumerate(rng.random((size, PASSAGES), np.float32)):
            chances, contexts = _next(config, pretrained.weights, contexts, tokens[:, place], place)
            below = np.cumsum(np.asarray(chances), axis=1)
            tokens[:, place + 1] = np.sum(below < draws[:, None] * below[:, -1:], axis=1)
            advance(PASSAGES)
    passages = np.where(np.arange(PASSAGES)[:, None] % 2, tokens[:, 1:], tokens[:, :-1])
    with written(path) as file:
        file.write(safetensors.numpy.save({"passages": passages}))
    return passages


def _size(config: Config) -> int:
    return min(PASSAGE, config.limit)


@partial(jax.jit, static_argnums=0, donate_argnums=2)
def _next(config: Config, weights: Tree, contexts: list, tokens: Array, place: Array) -> tuple:
    places = jnp.full(len(tokens), place)
    h, contexts = gpt2.stepped(config, weights["blocks"], contexts, places + 1, gpt2.embedded(weights, tokens, places))
    return jax.nn.softmax(gpt2.logits(config, weights, h)), contexts
