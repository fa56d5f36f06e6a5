"""What training and every measure need of a network."""

import abc
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.codes import Site

Tree = dict[str, Any]


class Scaling(NamedTuple):
    """An affine map that centres vectors, evens out their directions and gives them unit mean squared norm."""

    centre: Any
    directions: Any  # orthonormal rows, by falling variance
    shrink: Any  # by how much of itself each direction is cut
    spread: Any

    def _cut(self, x: Any, shares: Any) -> Any:
        return x - (x @ self.directions.T * shares) @ self.directions

    def apply(self, x: Any) -> Any:
        return self._cut(x - self.centre, self.shrink) / self.spread

    def invert(self, scaled: Any) -> Any:
        return self._cut(scaled, self.shrink / (self.shrink - 1)) * self.spread + self.centre

    def absorb(self, layer: Tree) -> Tree:
        """The dense layer that does to `x` what `layer` does to `apply(x)`."""
        kernel = self._cut(layer["kernel"].T, self.shrink).T / self.spread
        return {"kernel": kernel, "bias": layer["bias"] - self.centre @ kernel}


class Network(abc.ABC):
    """Pure functions for the part below the planted layer and the part above it, of the *params* that are saved."""

    width: int  # of the planted layer

    @abc.abstractmethod
    def below(self, params: Tree, x: Array) -> Array:
        """From the input to the planted layer."""

    @abc.abstractmethod
    def above(self, params: Tree, h: Array, x: Array | None = None) -> Array:
        """From the planted layer to the outputs. The input is for a network in which something passes beside it."""

    @abc.abstractmethod
    def shapes(self) -> Tree:
        """Of one seed's params."""

    @property
    def fixed(self) -> Tree:
        """Weights that no seed changes, which `above` needs among its params."""
        return {}

    def at(self, site: Site) -> "Network":
        """Parted at this site's layer."""
        return self


class Fresh(Network):
    """A network that trains from random weights.

    It trains as *weights*, in whatever form is best conditioned, on scaled inputs. `fold` turns those into its
    params, which take the vectors as they are.
    """

    inputs: int

    def shapes(self) -> Tree:
        scaling = Scaling(np.zeros(self.inputs), np.zeros((1, self.inputs)), np.zeros(1), 1.0)
        return jax.tree.map(
            np.shape, jax.eval_shape(lambda key: self.fold(self.initial(key), scaling), jax.random.key(0))
        )

    @property
    def centre(self) -> np.ndarray | None:
        """Where the planted layer should be centred, if the network knows."""
        return None

    @property
    def rates(self) -> tuple[float, float]:
        """For the two parts, as multiples of a recipe's learning rate."""
        return 0.5, 1.5

    @abc.abstractmethod
    def initial(self, key: PRNGKeyArray) -> Tree:
        """Fresh weights, under the keys "below" and "above"."""

    @abc.abstractmethod
    def fold(self, weights: Tree, scaling: Scaling) -> Tree: ...

    @abc.abstractmethod
    def train_below(self, weights: Tree, scaling: Scaling, scaled: Array) -> Array: ...

    @abc.abstractmethod
    def train_above(self, weights: Tree, h: Array) -> Array: ...
