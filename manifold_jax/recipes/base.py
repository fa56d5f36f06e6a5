"""What the training loop needs of a recipe."""

import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.codes import Site
from manifold_jax.networks import Fresh, Network, Scaling, Tree

EPOCH = 100  # steps in one call of the compiled program and in one saved loss, however many rows there are
WARM_UP = 0.05  # of a stage


@dataclass(frozen=True)
class Stage:
    """A recipe's settings. Stages of one kind share a compiled program, and each goes on from the one before."""

    name: str
    kind: str  # "plain", "article", "sealed"; or sealed in a BERT, "grafted", or in a GPT-2, "prompted"
    steps: int
    weights: Mapping[str, float] = field(hash=False)  # of the terms that are on
    learning_rate: float = 3e-3


class Schedule(NamedTuple):
    """A stage as arrays, so that a new stage is not a new program."""

    weights: Any
    steps: Any
    learning_rate: Any

    def progress(self, step: Array) -> Array:
        return jnp.minimum((step + 0.5) / self.steps, 1)

    def descent(self, rate: float = 1.0, span: float = 1.0) -> optax.GradientTransformation:
        """A multiple of the stage's rate, with a warm-up, and a cosine decay to zero over a share of the stage."""
        rise, fall = optax.linear_schedule(0, 1, WARM_UP * span), optax.cosine_decay_schedule(rate, span)  # type: ignore[arg-type]
        return optax.scale_by_learning_rate(
            lambda step: self.learning_rate * rise(self.progress(step)) * fall(self.progress(step))
        )


class Tokens(NamedTuple):
    """For a transformer, the frozen blocks' output on every row."""

    states: Any  # [token, width], float16
    starts: Any  # [row]
    sizes: Any
    places: Any  # from 0 to the most tokens that are read of a row

    def padded(self, rows: Any) -> tuple[Any, Any]:
        """States `[row, token, width]`, and which are not padding. For NumPy and JAX."""
        seen = self.places < self.sizes[rows, None]
        return self.states[self.starts[rows, None] + self.places * seen].astype(np.float32), seen


class Rows(NamedTuple):
    x: Any  # scaled
    labels: Any
    tokens: Any = ()
    prose: Any = ()  # for a language model: passages of token ids, and at which tokens it must not change


class Batch(NamedTuple):
    rows: Array  # their numbers
    x: Array  # scaled, with the recipe's noise
    labels: Array
    drawn: Any  # by the recipe
    scaling: Scaling
    tokens: Any = ()  # of all rows


@dataclass(frozen=True)
class Recipe(abc.ABC):
    """Terms, their own state, and an optimiser. An instance is all that is fixed when a step is compiled."""

    network: Network
    sites: tuple[Site, ...]
    sinkhorn_iterations: int
    positives: int | None  # with one site, every batch starts with this many of its positives

    terms: ClassVar[tuple[str, ...]]
    ramps: ClassVar[Mapping[str, float]] = {}  # the share of a stage over which a term's weight rises from zero
    noise: ClassVar[float] = 0.0  # its norm, where an input's is one
    stops_early: ClassVar[bool] = False  # keeps the weights that had the lowest validation loss
    rowwise: ClassVar[int] = 0  # if its terms are means over groups of so many rows, devices can share a batch

    def constants(self, rows: Rows, scaling: Scaling, importance: np.ndarray) -> Any:
        """Arrays that are computed once from the training rows. `importance` undoes the batches' bias."""
        return ()

    @abc.abstractmethod
    def initial(self, key: PRNGKeyArray, constants: Any) -> Tree:
        """The network's fresh weights, and the terms' own."""

    def fold(self, weights: Tree, constants: Any, scaling: Scaling) -> Tree:
        """The network's params."""
        assert isinstance(self.network, Fresh)
        return self.network.fold(weights, scaling)

    @abc.abstractmethod
    def optimiser(self, schedule: Schedule) -> optax.GradientTransformation: ...

    @abc.abstractmethod
    def draw(self, key: PRNGKeyArray, site: Site, rows: int) -> Any:
        """A site's random arrays `[2, rows, ...]`, for a whole epoch at once."""

    @abc.abstractmethod
    def values(self, weights: Tree, constants: Any, batch: Batch, on: Array) -> Array:
        """Each term's value. `on` holds their weights, so that a term that is off can be skipped."""

    def schedule(self, stage: Stage) -> Schedule:
        weights = [stage.weights.get(name, 0.0) for name in self.terms]
        return Schedule(*(np.array(v, np.float32) for v in (weights, stage.steps, stage.learning_rate)))


def clipped_adam(b2: float = 0.999) -> optax.GradientTransformation:
    return optax.flatten(optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=b2)))


def minimised(
    loss: Callable[[Any, PRNGKeyArray], Array], start: Any, optimiser: optax.GradientTransformation, steps: int
) -> Any:
    """A short descent, to be compiled whole. The loss gets a new key in each step."""

    def step(state: tuple, key: PRNGKeyArray) -> tuple[tuple, None]:
        updates, moments = optimiser.update(jax.grad(loss)(state[0], key), state[1])
        return (optax.apply_updates(state[0], updates), moments), None

    return jax.lax.scan(step, (start, optimiser.init(start)), jax.random.split(jax.random.key(0), steps))[0][0]
