"""The article's six stages."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PRNGKeyArray

from manifold_jax import losses
from manifold_jax.codes import Site, draw_anchors
from manifold_jax.networks import MLP, Tree
from manifold_jax.recipes.base import Batch, Recipe, Schedule, Stage, clipped_adam

WEIGHT_DECAY = 1e-4

_TASK = {"task": 8.0}
_MIX = {"mix_ot": 0.5}
_CLASS = {"class_ot": 2.0, "radius": 4.0, "score": 0.5}
_GFAL = _TASK | _MIX | _CLASS | {"causal": 2.0, "tail": 0.5, "adversary": 0.3, "leak": 0.2}
_GFAL_PLUS = _GFAL | {"complement_adversary": 0.3, "complement_leak": 0.2}

STAGES = (
    Stage("base", "plain", 2000, _TASK),
    Stage("bottleneck", "article", 500, _TASK),
    Stage("mix_ot", "article", 500, _TASK | _MIX),
    Stage("class_ot", "article", 1000, _TASK | _CLASS),
    Stage("gfal", "article", 2000, _GFAL),
    Stage("gfal_plus", "article", 3000, _GFAL_PLUS),
)


@dataclass(frozen=True)
class Article(Recipe):
    network: MLP

    terms = tuple(_GFAL_PLUS)
    # At full weight from the start, these kill channels.
    ramps = dict.fromkeys(("adversary", "leak", "complement_adversary", "complement_leak"), 0.2)

    def initial(self, key: PRNGKeyArray, constants: Any) -> Tree:
        return self.network.initial(key) | {"adversaries": jnp.zeros((len(self.sites), 2, self.network.width + 1))}

    def optimiser(self, schedule: Schedule) -> optax.GradientTransformation:
        return optax.chain(clipped_adam(), optax.add_decayed_weights(WEIGHT_DECAY), schedule.descent())

    def draw(self, key: PRNGKeyArray, site: Site, rows: int) -> Array:
        return draw_anchors(key, site, rows)

    def values(self, weights: Tree, constants: Any, batch: Batch, on: Array) -> Array:
        view = partial(
            losses.Forward,
            hidden=self.network.train_below(weights, batch.scaling, batch.x),
            labels=batch.labels,
            tail=partial(self.network.train_above, weights),
            fast_reader=partial(self.network.reader, weights),
            sinkhorn_iterations=self.sinkhorn_iterations,
            positives=self.positives,
        )
        views = [
            view(site, anchors=anchors, adversaries=adversaries)
            for site, anchors, adversaries in zip(self.sites, batch.drawn, weights["adversaries"], strict=True)
        ]

        def value(name: str, weight: Array) -> Array:
            term = getattr(losses, name)

            def total() -> Array:
                return jnp.stack([term(one) for one in (views[:1] if term in losses.SHARED else views)]).sum()

            return jax.lax.cond(weight > 0, total, lambda: jnp.zeros(())) if term in losses.COSTLY else total()

        return jnp.stack([value(name, weight) for name, weight in zip(self.terms, on, strict=True)])


class Plain(Article):
    terms = tuple(_TASK)
    stops_early = True

    def draw(self, key: PRNGKeyArray, site: Site, rows: int) -> Any:
        return ()

    def values(self, weights: Tree, constants: Any, batch: Batch, on: Array) -> Array:
        outputs = self.network.train_above(weights, self.network.train_below(weights, batch.scaling, batch.x))
        return losses.label_loss(self.sites, outputs, batch.labels)[None]
