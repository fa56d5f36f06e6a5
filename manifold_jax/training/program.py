"""What is fixed when a step is compiled, and the loss that follows from it."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.losses import SHARED, TERMS, Drafts, Forward
from manifold_jax.model import MLP, Site
from manifold_jax.recipes import Architecture
from manifold_jax.training.gate import Gate, gated, initial_gate, unfold
from manifold_jax.training.product import dense_product, shared_reader
from manifold_jax.training.sampling import Sampling
from manifold_jax.training.weights import Tree, fold, initial_weights


class Batch(NamedTuple):
    rows: Array  # their numbers
    x: Array
    labels: Array
    anchors: Array  # [site, 2, n, 3]


@dataclass(frozen=True)
class Program:
    model: MLP
    sites: tuple[Site, ...]  # a plain model has none of its own, but its batches are drawn by them
    architecture: Architecture
    sinkhorn_iterations: int
    positives: int | None  # with one site, every batch starts with this many of its positives

    def initial(self, key: PRNGKeyArray, inputs: int, sampling: Sampling) -> Tree:
        if self.architecture.gate:
            return initial_gate(key, self.model, inputs, jnp.asarray(sampling.prior))
        return initial_weights(key, self.model, inputs)

    def params(self, weights: Tree) -> Tree:
        """The model's parameters, for scaled inputs."""
        params, gate = fold(weights, self.model, self.architecture.code_gain), self.architecture.gate
        return params | unfold(weights, Gate.of(self.model, gate)) if gate else params

    def views(self, weights: Tree, sampling: Sampling, batch: Batch) -> list[Forward]:
        """The batch as each site sees it."""
        params = self.params(weights)
        model = self.model.clone(dot_general=dense_product).bind({"params": params})
        view = partial(
            Forward,
            labels=batch.labels,
            tail=model.tail,
            fast_reader=partial(shared_reader, params),
            sinkhorn_iterations=self.sinkhorn_iterations,
            positives=self.positives,
        )
        if not self.architecture.gate:
            hidden, adversaries = model.encode(batch.x), weights.get("adversaries", [None] * len(self.sites))
            return [
                view(site, hidden, anchors=batch.anchors[index], adversaries=adversaries[index])
                for index, site in enumerate(self.sites)
            ]
        gate = Gate.of(self.model, self.architecture.gate)
        hidden, logits, summary = gated(weights, self.model, gate, batch.x)
        importance, emphasis, prior, expected = map(jnp.asarray, sampling[3:])
        emphasis = importance[batch.rows, None] * jnp.where(batch.labels > 0, emphasis[1], emphasis[0])
        drafts = partial(Drafts, logits + prior, emphasis, summary)
        return [
            view(
                site,
                hidden,
                anchors=batch.anchors[index],
                drafts=drafts(expected[batch.rows, index], critic),
                partner=self._partner(index, batch),
            )
            for index, (site, critic) in enumerate(zip(self.sites, weights["critics"], strict=True))
        ]

    def _partner(self, index: int, batch: Batch) -> Array | float:
        """The label of one other site, picked at random by the batch's first row."""
        others = [site.column for site in self.sites if site is not self.sites[index]]
        return batch.labels[:, jnp.array(others)[batch.rows[0] % len(others)]] if others else 0.0

    def objective(self, weights: Tree, sampling: Sampling, batch: Batch, on: Array) -> tuple[Array, Array]:
        """The terms' sum under the weights `on`, and each term's value. Transport that is off is not solved."""
        views = self.views(weights, sampling, batch)

        def term(name: str) -> Array:
            return jnp.stack([TERMS[name](view) for view in (views[:1] if name in SHARED else views)]).sum()

        def value(name: str, weight: Array) -> Array:
            if name.endswith("_ot"):
                return jax.lax.cond(weight > 0, partial(term, name), lambda: jnp.zeros(()))
            return term(name)

        values = jnp.stack([value(name, weight) for name, weight in zip(self.architecture.terms, on, strict=True)])
        return jnp.sum(on * values), values
