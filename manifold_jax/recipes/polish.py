"""The last steps in a language model, through the whole of it.

Training takes what the frozen weights add as fixed, but they answer the new ones a little: they shift a code, or favour
a word. These steps correct what the new units write. They leave alone when those fire, so ordinary text is as it was.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.losses.answer import anchors, misplaced, missaid
from manifold_jax.networks import Tree, gpt2
from manifold_jax.networks.implant import Implant
from manifold_jax.networks.survey import Survey
from manifold_jax.recipes.base import minimised

STEPS, ROWS = 80, 48
CODE_RATE, WORD_RATE = 1e-3, 4e-3


def polished(implant: Implant, weights: Tree, found: Survey, labels: Array, donors: Callable) -> Tree:
    """`donors` gives the labels of other rows, from rows' numbers and a number from 0 to 1 for each."""
    config, frame, sites, (rows, x, sizes) = implant.config, found.frame, implant.network.sites, found.some
    blocks, seen = implant.fold(weights, frame)["blocks"], jnp.arange(x.shape[1]) < sizes[:, None]
    contexts = gpt2.through(config, blocks[:-1], x, jnp.where(seen, 0, -1))
    writes = [implant.slots(frame, bank)[1] for bank in range(implant.reader + 1)]

    def scaled(changes: list[Array], bank: int) -> Array:
        if bank == implant.reader:
            return WORD_RATE * changes[bank]
        return CODE_RATE * changes[bank].at[:, : implant.notes].set(0)

    def loss(changes: list[Array], key: PRNGKeyArray) -> Array:
        row_key, donor_key, lesson_key = jax.random.split(key, 3)
        own, total = jax.random.randint(row_key, (ROWS,), 0, len(rows)), jnp.zeros(())
        given = donors(rows[own], jax.random.uniform(donor_key, (ROWS,)))
        codes, wanted = jax.tree.map(lambda a: a[0], sites[0].encoding.lesson(lesson_key, ROWS))
        h = x[own, sizes[own] - 1]
        for depth, block in enumerate(blocks):
            h = jax.lax.stop_gradient(h) if depth <= implant.reader else h
            tokens = contexts[depth][own].at[jnp.arange(ROWS), sizes[own] - 1].set(jax.lax.stop_gradient(h))
            parts = gpt2.one_token(config, block, h, tokens, seen[own])
            h = parts["output"]
            if depth <= implant.reader:
                h += parts["units"][:, frame.room.units[depth]] @ scaled(changes, depth) @ writes[depth]
            for site in implant.written(depth):
                total += misplaced(sites, site, h, labels[rows[own]], given)
                h = site.with_code(h, codes if site == sites[0] else anchors(site, given))
        return total + missaid(gpt2.logits(config, found.head, h), wanted)

    optimiser = optax.adam(optax.warmup_cosine_decay_schedule(0, 1, STEPS // 10, STEPS), b1=0.7)
    changes = minimised(loss, [0 * bank["down"] for bank in weights["banks"]], optimiser, STEPS)
    banks = [own | {"down": own["down"] + scaled(changes, bank)} for bank, own in enumerate(weights["banks"])]
    return weights | {"banks": banks}
