"""One trained model, and one for each seed."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, SupportsIndex

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, ArrayLike, Float

from manifold_jax.codes import Site
from manifold_jax.data import Dataset
from manifold_jax.data.values import key
from manifold_jax.errors import ManifoldError
from manifold_jax.geometry import Shape
from manifold_jax.models.settings import Settings
from manifold_jax.networks import GPT2, Network, Tree


class Trained(struct.PyTreeNode):
    """A pytree, so it can be an argument of a jitted function."""

    params: Tree
    losses: Mapping[str, Any]  # each term's mean in each epoch
    settings: Settings = struct.field(pytree_node=False)
    stage: str = struct.field(pytree_node=False)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(stage={self.stage!r}, seeds={self.settings.seeds}, features={self.features})"

    @property
    def digest(self) -> str:
        """Of the weights."""
        found = hashlib.sha256()
        for leaf in jax.tree.leaves(self.params):
            found.update(np.ascontiguousarray(leaf).data)
        return found.hexdigest()

    @property
    def network(self) -> Network:
        return self.settings.network(self.settings.stage(self.stage))

    @property
    def label_names(self) -> tuple[str, ...]:
        """The names of the outputs, in order. In a language model, those of what `expected` returns."""
        return self.settings.label_names[: self.settings.heads[-1].columns.stop]

    @property
    def sites(self) -> tuple[Site, ...]:
        """A plain stage has none."""
        return () if self.settings.stage(self.stage).kind == "plain" else self.settings.sites

    @property
    def features(self) -> tuple[str, ...]:
        """The planted labels."""
        return tuple(site.label for site in self.sites)

    def site(self, feature: str | None = None) -> Site:
        """Where and on what a label is planted. None means the first."""
        if not self.sites:
            raise ManifoldError(f"Stage {self.stage} is a plain network with no code. Load another stage.")
        if feature is None:
            return self.sites[0]
        sites = {key(site.label): site for site in self.sites}
        if key(feature) not in sites:
            raise ManifoldError(f"{feature!r} is not planted here. Choose one of: {', '.join(self.features)}.")
        return sites[key(feature)]

    def channels(self, feature: str) -> list[int]:
        """The indices of a feature's own channels in the hidden layer."""
        return list(self.site(feature).channels)

    def geometry(self, feature: str) -> Shape:
        return self.site(feature).geometry

    def hidden(self, x: Float[ArrayLike, "..."], feature: str | None = None) -> Array:
        """The planted layer, for vectors `[n, inputs]`. In a transformer, one token at a feature's layer."""
        if jnp.shape(x)[-1:] != (self.settings.inputs,):
            raise ManifoldError(
                f"This run reads vectors of width {self.settings.inputs}, but got shape {jnp.shape(x)}. "
                "Embed the texts with the encoder that it was trained on."
            )
        return _below(self._parted(feature), isinstance(self, Run), self.params, jnp.asarray(x))

    def tail(self, h: Float[ArrayLike, "..."], x: ArrayLike | None = None, feature: str | None = None) -> Array:
        """The logits, for a layer as `hidden` returns it. A transformer also needs the arguments that `hidden` took."""
        beside = None if x is None else jnp.asarray(x)
        network = self._parted(feature)
        return _above(network, isinstance(self, Run), self.params, network.fixed, self._layer(h), beside)

    def _parted(self, feature: str | None) -> Network:
        if feature is None and len({site.layer for site in self.sites}) > 1:
            raise ManifoldError(
                f"The features lie at several layers. Name one in both calls, as in hidden(x, {self.features[0]!r}) "
                f"and tail(h, x, {self.features[0]!r})."
            )
        return self.network if feature is None else self.network.at(self.site(feature))

    def expected(self, outputs: Float[ArrayLike, "... outputs"]) -> Float[Array, "... labels"]:
        """From what `tail` returns: the probability of each yes and each class, and each real value as it is."""
        outputs = jnp.asarray(outputs)
        if isinstance(network := self.network, GPT2):
            return jax.nn.softmax(outputs)[..., network.words]
        found = jax.nn.sigmoid(outputs)
        for site in self.settings.sites:
            found = found.at[..., site.columns].set(site.kind.expected(outputs[..., site.columns]))
        return found

    def code(self, x: Float[ArrayLike, "..."], feature: str) -> Float[Array, "... dim"]:
        """A feature's code: normalised, and without the offset."""
        return self.site(feature).code(self.hidden(x, feature))

    def with_code(self, h: Float[ArrayLike, "..."], feature: str, z: Float[ArrayLike, "... dim"]) -> Array:
        """`h` with `z` as a feature's code."""
        return self.site(feature).with_code(self._layer(h), z)

    def _layer(self, h: ArrayLike) -> Array:
        if jnp.shape(h)[-1:] != (self.settings.width,):
            raise ManifoldError(f"Got shape {jnp.shape(h)} for a layer of width {self.settings.width}. Use `hidden`.")
        return jnp.asarray(h)


class Model(Trained):
    """One seed. Every measure takes this."""

    data: Dataset | None = struct.field(pytree_node=False, default=None)  # what `plant` trained it on

    __repr__ = Trained.__repr__

    @property
    def seed(self) -> int:
        return self.settings.seeds[0]


class Run(Trained):
    """One stage of every seed. Its params, layers and logits have a leading axis of seeds."""

    __repr__ = Trained.__repr__

    @property
    def seeds(self) -> tuple[int, ...]:
        """In the order of the leading axis."""
        return self.settings.seeds

    def model(self, seed: SupportsIndex | None = None) -> Model:
        """One seed, with no seed axis. None means the first."""
        seed = self.seeds[0] if seed is None else seed
        if seed not in self.seeds:
            raise ManifoldError(f"This run has no seed {seed!r}. Its seeds are {', '.join(map(str, self.seeds))}.")
        index = self.seeds.index(seed)
        params, losses = _taken((self.params, self.losses), index)
        return Model(params, losses, dataclasses.replace(self.settings, seeds=(self.seeds[index],)), self.stage)

    def models(self) -> Iterator[Model]:
        return map(self.model, self.seeds)

    def only(self, seed: SupportsIndex | None) -> "Run":
        """This run with one seed, on a leading axis of length one."""
        return Run.of(self.model(seed))

    @staticmethod
    def of(trained: Trained) -> "Run":
        if isinstance(trained, Run):
            return trained
        params, losses = _taken((trained.params, trained.losses), None)
        return Run(params, losses, trained.settings, trained.stage)

    def tail(
        self, h: Float[ArrayLike, "..."], x: ArrayLike | None = None, feature: str | None = None
    ) -> Float[Array, "seed ... labels"]:
        shape, expected = jnp.shape(h), (len(self.seeds), self.settings.width)
        if len(shape) < 2 or (shape[0], shape[-1]) != expected:
            raise ManifoldError(
                f"The tail reads [seed={expected[0]}, n, width={expected[1]}], but got shape {shape}. "
                "Keep the seed axis that `hidden` returns."
            )
        return super().tail(h, x, feature)


@jax.jit
def _taken(tree: Any, index: Any) -> Any:
    return jax.tree.map(lambda a: a[index], tree)


@partial(jax.jit, static_argnums=(0, 1))
def _below(network: Network, seeds: bool, params: Tree, x: Array) -> Array:
    return (jax.vmap(network.below, (0, None)) if seeds else network.below)(params, x)


@partial(jax.jit, static_argnums=(0, 1))
def _above(network: Network, seeds: bool, params: Tree, fixed: Tree, h: Array, x: Array | None) -> Array:
    def one(params: Tree, h: Array) -> Array:
        return network.above({**params, **fixed}, h, x)

    return (jax.vmap(one) if seeds else one)(params, h)
