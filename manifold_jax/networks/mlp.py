"""The article's network: five dense layers, with a chart for each planted label in the third."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from manifold_jax.codes import Site, output_units
from manifold_jax.networks.base import Fresh, Scaling, Tree
from manifold_jax.networks.product import dense, fresh_layers, product

CODE_GAIN, BIAS_GAIN = 10.0, 5.0  # at its natural scale the tail cannot resolve a tube, so it trains on a larger one


class Bottleneck(nn.Module):
    """An activation with no weights: each site's channels go through its chart, the rest through a ReLU."""

    sites: tuple[Site, ...]

    def __call__(self, a: Float[Array, "*n width"]) -> Float[Array, "*n width"]:
        h = nn.relu(a)
        for site in self.sites:
            h = site.with_code(h, site.shell.chart(a[..., site.channels[0] : site.channels[-1] + 1]))
        return h


def named(layers: list[Tree]) -> Tree:
    return {f"dense{number}": layer for number, layer in enumerate(layers, 1)}


def ordered(params: Tree) -> list[Tree]:
    """The inverse of `named`. The last two are the tail."""
    return [params[f"dense{number}"] for number in range(1, len(params) + 1)]


def forward(layers: list[Tree], x: Array, apply: Callable[[Tree, Array], Array]) -> Array:
    """Dense layers with a ReLU between each two."""
    for layer in layers[:-1]:
        x = jax.nn.relu(apply(layer, x))
    return apply(layers[-1], x)


def _exact(layer: Tree, x: Array) -> Array:
    """TPUs and GPUs round products by default, and the tail reads small differences of the code."""
    return jnp.dot(x, layer["kernel"], precision="highest") + layer["bias"]


@dataclass(frozen=True)
class MLP(Fresh):
    """With no `charts` it is a plain ReLU network."""

    inputs: int
    width: int
    labels: int
    charts: tuple[Site, ...] = ()
    sites: tuple[Site, ...] = ()  # whose kinds give the outputs their units

    def below(self, params: Tree, x: Array) -> Array:
        return Bottleneck(self.charts).bind({})(forward(ordered(params)[:-2], x, _exact))

    def above(self, params: Tree, h: Array, x: Array | None = None) -> Array:
        return forward(ordered(params)[-2:], h, _exact)

    def initial(self, key: PRNGKeyArray) -> Tree:
        widths = self.inputs, *(self.width,) * 4, self.labels
        layers = fresh_layers(key, [(*pair, 1.0) for pair in pairwise(widths)])
        return {"below": layers[:3], "above": layers[3:]}

    def fold(self, weights: Tree, scaling: Scaling) -> Tree:
        first, *rest = weights["below"]
        return named([scaling.absorb(first), *rest, *self._in_units(self._tail(weights))])

    def train_below(self, weights: Tree, scaling: Scaling, scaled: Array) -> Array:
        return Bottleneck(self.charts).bind({})(forward(weights["below"], scaled, dense))

    def train_above(self, weights: Tree, h: Array) -> Array:
        return forward(self._in_units(self._tail(weights)), h, dense)

    def _in_units(self, layers: list[Tree]) -> list[Tree]:
        (*inner, last), (centre, size) = layers, output_units(self.sites, self.labels)
        return [*inner, {"kernel": last["kernel"] * size, "bias": last["bias"] * size + centre}]

    def reader(self, weights: Tree, site: Site, hidden: Array) -> Callable[[Array], Array]:
        """The tail as a function of one site's code. The other channels are multiplied once for all codes."""
        first, second = self._tail(weights)
        rest = dense(first, site.with_code(hidden, jnp.zeros(site.dim)))

        def read(code: Array) -> Array:
            moved = product(code.reshape(-1, site.dim), first["kernel"][site.start : site.start + site.dim])
            inner = jax.nn.relu(rest + moved.reshape(*code.shape[:-1], -1)).reshape(moved.shape)
            return dense(second, inner).reshape(*code.shape[:-1], -1)

        return read

    def _tail(self, weights: Tree) -> list[Tree]:
        first, second = weights["above"]
        if not self.charts:
            return [first, second]
        origin, gain = jnp.zeros(self.width), jnp.ones(self.width)
        for site in self.charts:
            origin = origin.at[site.start : site.start + site.dim].set(site.offset)
            gain = gain.at[site.start : site.start + site.dim].set(CODE_GAIN)
        kernel = gain[:, None] * first["kernel"]
        return [{"kernel": kernel, "bias": BIAS_GAIN * first["bias"] - origin @ kernel}, second]
