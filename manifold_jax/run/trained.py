"""A trained model for each seed, with the ground truth of what was planted in it."""

import dataclasses
from collections.abc import Mapping
from functools import partial
from typing import Any, SupportsIndex

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Float

from manifold_jax.data.values import key
from manifold_jax.errors import ManifoldError
from manifold_jax.geometry import Geometry
from manifold_jax.model import MLP, Site
from manifold_jax.run.settings import Settings


class Run(struct.PyTreeNode):
    """One stage of a run. It is a pytree, so it can be an argument of a jitted function."""

    params: Mapping[str, Any]  # plain dense layers, each with a leading seed axis
    losses: Mapping[str, Any]  # term -> [seed, epoch]
    settings: Settings = struct.field(pytree_node=False)
    stage: str = struct.field(pytree_node=False)

    def __repr__(self) -> str:
        return f"Run(stage={self.stage!r}, seeds={self.seeds}, features={self.features})"

    @property
    def model(self) -> MLP:
        return self.settings.model(self.stage)

    @property
    def label_names(self) -> tuple[str, ...]:
        """The labels, in the order of the logits."""
        return self.settings.label_names

    @property
    def seeds(self) -> tuple[int, ...]:
        """The seeds, in the order of the leading axis."""
        return self.settings.seeds

    @property
    def features(self) -> tuple[str, ...]:
        """The planted labels."""
        return tuple(site.label for site in self.model.sites)

    def only(self, seed: SupportsIndex | None) -> "Run":
        """This run with one seed, on a leading axis of length one. None means the first."""
        seed = self.seeds[0] if seed is None else seed
        if seed not in self.seeds:
            raise ManifoldError(f"This run has no seed {seed!r}. Its seeds are {', '.join(map(str, self.seeds))}.")
        index = self.seeds.index(seed)
        params, losses = jax.tree.map(lambda a: a[index : index + 1], (self.params, self.losses))
        return Run(params, losses, dataclasses.replace(self.settings, seeds=(self.seeds[index],)), self.stage)

    def seed_params(self, seed: int) -> Mapping[str, Any]:
        """One seed's parameters, for `run.model.apply`."""
        return jax.tree.map(lambda a: a[0], self.only(seed).params)

    def site(self, feature: str | None) -> Site:
        """Where and on what a label is planted. None means the first."""
        if not self.features:
            raise ManifoldError(f"Stage {self.stage} is a plain network with no code. Load another stage.")
        if feature is None:
            return self.model.sites[0]
        sites = {key(site.label): site for site in self.model.sites}
        if key(feature) not in sites:
            raise ManifoldError(f"{feature!r} is not planted here. Choose one of: {', '.join(self.features)}.")
        return sites[key(feature)]

    def channels(self, feature: str) -> list[int]:
        """The indices of a feature's reserved channels in the hidden layer."""
        return list(self.site(feature).channels)

    def geometry(self, feature: str) -> Geometry:
        return self.site(feature).geometry

    def hidden(self, x: Float[ArrayLike, "..."]) -> Float[Array, "seed ... width"]:
        """The planted layer of every seed, for vectors `[n, inputs]`."""
        if jnp.shape(x)[-1:] != (self.settings.inputs,):
            raise ManifoldError(
                f"This run reads vectors of width {self.settings.inputs}, but got shape {jnp.shape(x)}. "
                "Embed the texts with the encoder that it was trained on."
            )
        return _hidden(self.model, self.params, jnp.asarray(x))

    def tail(self, h: Float[ArrayLike, "..."]) -> Float[Array, "seed ... labels"]:
        """The logits of every seed, for layers `[seed, n, width]`."""
        shape, expected = jnp.shape(h), (len(self.seeds), self.settings.width)
        if len(shape) < 2 or (shape[0], shape[-1]) != expected:
            raise ManifoldError(
                f"The tail reads [seed={expected[0]}, n, width={expected[1]}], but got shape {shape}. "
                "Keep the seed axis that `hidden` returns."
            )
        return _tail(self.model, self.params, jnp.asarray(h))

    def code(self, x: Float[ArrayLike, "..."], feature: str) -> Float[Array, "seed ... 3"]:
        """A feature's code: normalised, and without the offset."""
        return self.site(feature).code(self.hidden(x))

    def with_code(self, h: Float[ArrayLike, "..."], feature: str, z: Float[ArrayLike, "... 3"]) -> Array:
        """`h` with a feature's channels set to `z` plus the offset."""
        if jnp.shape(h)[-1:] != (self.settings.width,):
            raise ManifoldError(f"Got shape {jnp.shape(h)} for a layer of width {self.settings.width}. Use `hidden`.")
        return self.site(feature).with_code(h, z)


@partial(jax.jit, static_argnums=0)
def _hidden(model: MLP, params: Mapping[str, Any], x: Array) -> Array:
    return jax.vmap(lambda one: model.bind({"params": one}).encode(x))(params)


@partial(jax.jit, static_argnums=0)
def _tail(model: MLP, params: Mapping[str, Any], h: Array) -> Array:
    return jax.vmap(lambda one, rows: model.bind({"params": one}).tail(rows))(params, h)
