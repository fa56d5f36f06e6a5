"""The default network: six dense layers with a ReLU between each two, and nothing else.

Each of its parts trains as an MLP beside a linear shortcut, since a narrow MLP learns to carry linear content only
slowly. A shortcut folds into units with a large bias, which are all but always on.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.codes import output_units
from manifold_jax.networks.base import Scaling, Tree
from manifold_jax.networks.mlp import MLP, forward, named
from manifold_jax.networks.product import dense, fresh_layers, product

INPUT_GAIN = 0.1  # the spread of an input's coordinates; with more, the first layer's steps are too coarse
CENTRE = 2.5  # where the complement's channels start, so that their ReLUs stay on
CODE_GAIN, REST_GAIN, BIAS_GAIN = 20.0, 0.03, 10.0  # the tail's hidden units train on a magnified code
LIFTS = {"below": 8.0, "above": 32.0}  # the biases of the shortcuts' units


@dataclass(frozen=True, kw_only=True)
class Stack(MLP):
    units: int  # in each of the three hidden layers below the site, beside the shortcut's

    @property
    def rates(self) -> tuple[float, float]:
        """A step of Adam moves a wider layer's output further."""
        return (128 / self.units) ** 0.5, 6.0

    def initial(self, key: PRNGKeyArray) -> Tree:
        units, readers = self.units, self.width - self.labels
        below = [(self.inputs, units, 0.3), (units, units, 1.4), (units, units, 1.4), (units, self.width, 0.1)]
        layers = fresh_layers(key, [*below, (self.width, readers, 1.0), (readers, self.labels, 1.0)])
        return {
            "below": {"layers": layers[:4], "shortcut": jnp.zeros((self.inputs, self.width))},
            "above": {"layers": layers[4:], "shortcut": jnp.zeros((self.width, self.labels))},
        }

    def train_below(self, weights: Tree, scaling: Scaling, scaled: Array) -> Array:
        return jax.nn.relu(_beside(*self._below(weights), scaled, LIFTS["below"]))

    def train_above(self, weights: Tree, h: Array) -> Array:
        centre, size = output_units(self.sites, self.labels)
        return centre + size * _beside(*self._above(weights), h - self.centre, LIFTS["above"])

    def fold(self, weights: Tree, scaling: Scaling) -> Tree:
        first, *below = _merged(*self._below(weights), LIFTS["below"])
        reader, last = _merged(*self._above(weights), LIFTS["above"])
        reader["bias"] -= self.centre @ reader["kernel"]
        return named([scaling.absorb(first), *below, *self._in_units([reader, last])])

    @property
    def centre(self) -> np.ndarray:
        return self._by_channel([site.offset for site in self.sites], CENTRE)

    def _by_channel(self, codes: list[float], rest: float) -> np.ndarray:
        values = np.full(self.width, rest, np.float32)
        for site, value in zip(self.sites, codes, strict=True):
            values[list(site.channels)] = value
        return values

    def _below(self, weights: Tree) -> tuple[list[Tree], Array]:
        (first, *middle, last), gain = weights["below"]["layers"], INPUT_GAIN * self.inputs**0.5
        # Without this, Adam moves all of a unit's weights one way, and most of the units die.
        middle = [layer | {"kernel": layer["kernel"] - layer["kernel"].mean(axis=0)} for layer in middle]
        layers = [first | {"kernel": gain * first["kernel"]}, *middle, last | {"bias": last["bias"] + self.centre}]
        return layers, gain * weights["below"]["shortcut"]

    def _above(self, weights: Tree) -> tuple[list[Tree], Array]:
        first, last = weights["above"]["layers"]
        gain = self._by_channel([CODE_GAIN / site.gain for site in self.sites], REST_GAIN)
        first = {"kernel": gain[:, None] * first["kernel"], "bias": BIAS_GAIN * first["bias"]}
        return [first, last], weights["above"]["shortcut"]


def _beside(layers: list[Tree], shortcut: Array, x: Array, lift: float) -> Array:
    return forward(layers, x, dense) + jnp.maximum(product(x, shortcut), -lift)


def _merged(layers: list[Tree], shortcut: Array, lift: float) -> list[Tree]:
    """Wider layers that compute what `_beside` does."""
    (first, *middle, last), size = layers, shortcut.shape[1]

    def widened(kernel: Array, layer: Tree, bias: float) -> Tree:
        return {"kernel": kernel, "bias": jnp.concatenate([layer["bias"], jnp.full(size, bias)])}

    return [
        widened(jnp.hstack([first["kernel"], shortcut]), first, lift),
        *(widened(jax.scipy.linalg.block_diag(layer["kernel"], jnp.eye(size)), layer, 0.0) for layer in middle),
        {"kernel": jnp.vstack([last["kernel"], jnp.eye(size)]), "bias": last["bias"] - lift},
    ]
