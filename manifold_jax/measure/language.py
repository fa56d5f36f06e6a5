"""The evidence that a language model says its answer, and is otherwise the model that it was."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from manifold_jax.codes import Along, interventions
from manifold_jax.codes.facts import Answers
from manifold_jax.encoder.settings import Config
from manifold_jax.measure.intervals import Bootstrap, constant
from manifold_jax.measure.layers import Layer
from manifold_jax.measure.rules import PLAIN, Evidence
from manifold_jax.measure.sample import Sample
from manifold_jax.measure.swaps import partners
from manifold_jax.models import Model
from manifold_jax.networks import GPT2, Tree, gpt2, prose
from manifold_jax.progress import progress


def saying(sample: Sample, layer: Layer, answers: Answers) -> tuple[dict[str, Evidence], dict[str, float]]:
    """Whether the likeliest word of the whole vocabulary is the right one, before and after a swap; and figures."""
    site, labels, mean, y = sample.site, sample.held_out.labels, sample.bootstrap.balanced_mean, sample.y
    answer, receivers, rows = answers.answer, partners(y), np.arange(len(y))
    true, implied = answer.strata(labels), answers.under(site, labels)
    right = mean(layer.words(layer.h).argmax(axis=1) == true)
    swapped = layer.words(interventions.swap(site, layer.h[receivers], layer.h), receivers)
    follows = mean(swapped.argmax(axis=1) == implied[receivers, y])
    plain = mean(answer.strata(sample.plain_logits) == true)
    best = max((mean(answers.of(labels) == true), "a table of the facts"), (plain, PLAIN), key=lambda pair: pair[0][0])
    figures = {"next_word_accuracy": right[0], "next_word_interchange": follows[0]}
    if site == answer and isinstance(site.encoding, Along):
        following = (y + 1) % site.kind.outputs
        halfway = site.encoding.halfway()[y]
        chances = np.exp(layer.words(site.with_code(layer.h, halfway)))
        figures["between"] = np.mean(chances[rows, y] + chances[rows, following])
    wanted = "the donor's" if site == answer else f"the {answer.label} that the donor's {site.label} leads to"
    return {"next_word": Evidence(right, *best), "swapped_word": Evidence(follows, right, "no swap", wanted)}, figures


def unchanged(model: Model, passages: np.ndarray) -> dict[str, Evidence]:
    """On passages of ordinary text, against the original model."""
    network, found = model.network, []
    assert isinstance(network, GPT2)
    config, weights = network.pretrained.config, network.pretrained.weights
    with progress("perplexity", passages.size, "token") as advance:
        for tokens in prose.batches(passages, config):
            x = gpt2.started(config, weights, tokens, network.lowest)
            both = model.params["blocks"], weights["blocks"][network.lowest :]
            ends = [gpt2.through(config, blocks, x, 0 * tokens)[-1] for blocks in both]
            found.append(np.reshape(_compared(config, network.fixed, *ends, tokens), (2, prose.GROUP, -1)).mean(axis=2))
            advance(tokens.size)
    loss, divergence = map(
        Bootstrap(np.zeros(len(passages), int)).balanced_mean, np.nan_to_num(np.hstack(found), nan=50)
    )
    return {
        "perplexity": Evidence(np.exp(loss), constant(1.0), "the original model"),
        "divergence": Evidence(divergence, constant(0.0), "the original model"),
    }


@partial(jax.jit, static_argnums=0)
def _compared(config: Config, head: Tree, now: Array, was: Array, tokens: Array) -> Array:
    """For each token, the added loss on the next, and the KL divergence. A row's last token has no next."""
    now, was = (jax.nn.log_softmax(gpt2.logits(config, head, h)) for h in (now, was))
    lost = jnp.take_along_axis((was - now)[:, :-1], tokens[:, 1:, None], axis=-1)[..., 0]
    lost = jnp.pad(lost, ((0, 0), (0, 1))) * tokens.shape[1] / lost.shape[1]
    return jnp.stack([lost, jnp.sum(jnp.exp(was) * (was - now), axis=-1)])
