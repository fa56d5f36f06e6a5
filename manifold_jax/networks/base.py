"""What training and every measure need of a network."""

import abc
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, PRNGKeyArray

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
    """Pure functions for the part below the planted layer and the part above it.

    A network trains as *weights*, in whatever form is best conditioned, on scaled inputs. `fold` turns those into
    the *params* that are saved and measured, which take the vectors as they are.
    """

    inputs: int
    width: int  # of the planted layer

    @property
    def centre(self) -> np.ndarray | None:
        """Where the planted layer should be centred, if the network knows."""
        return None

    @property
    def rates(self) -> tuple[float, float]:
        """For the two parts, as multiples of a recipe's learning rate."""
        return 0.5, 1.5

    @abc.abstractmethod
    def below(self, params: Tree, x: Array) -> Array:
        """From vectors to the planted layer."""

    @abc.abstractmethod
    def above(self, params: Tree, h: Array) -> Array:
        """From the planted layer to the logits."""

    @abc.abstractmethod
    def initial(self, key: PRNGKeyArray) -> Tree:
        """Fresh weights, under the keys "below" and "above"."""

    @abc.abstractmethod
    def fold(self, weights: Tree, scaling: Scaling) -> Tree: ...

    @abc.abstractmethod
    def train_below(self, weights: Tree, scaling: Scaling, scaled: Array) -> Array: ...

    @abc.abstractmethod
    def train_above(self, weights: Tree, h: Array) -> Array: ...
