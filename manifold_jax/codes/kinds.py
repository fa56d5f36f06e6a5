"""The kinds of label: what a network outputs for each, its loss, its score, and where a value belongs on a curve.

A label has as many *columns* in the data as the network has *outputs* for it. Its *value* is one number, and its
*stratum* a class, or a bin of values. Maths that training needs is in JAX, and the rest in NumPy.
"""

import abc
import math
from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from manifold_jax.codes.calendar import class_named
from manifold_jax.errors import ManifoldError

SURE = 0.1  # of the gap between two classes: a code this near to one is read as that class alone
MOVED = 0.25  # of a real label's spread: a prediction that changes by more has flipped
STOPS = 16  # at which a real label's order is checked


@dataclass(frozen=True)
class Kind(abc.ABC):
    discrete: ClassVar[bool] = True
    accuracy: ClassVar[str] = "balanced accuracy"  # what the mean of `agreement` is called

    @property
    def classes(self) -> tuple[str, ...]:
        """Their names, in order. A real number has none."""
        return ()

    @property
    def outputs(self) -> int:
        return 1

    @property
    def units(self) -> tuple[float, float]:
        """The centre and the size of its outputs."""
        return 0.0, 1.0

    def column_names(self, label: str) -> list[str]:
        return [label]

    @abc.abstractmethod
    def loss(self, outputs: Array, columns: Array) -> Array:
        """For each row."""

    @abc.abstractmethod
    def expected(self, outputs: Any) -> Array:
        """The columns that outputs stand for: probabilities, or values."""

    @abc.abstractmethod
    def values(self, columns: Any) -> Any:
        """Of true or expected columns, in NumPy or JAX."""

    @abc.abstractmethod
    def position(self, values: Any) -> Any:
        """Where values lie, as a share of a curve's length."""

    @abc.abstractmethod
    def value_at(self, position: Array) -> Array:
        """The inverse of `position`."""

    @abc.abstractmethod
    def columns_at(self, position: Array) -> Array:
        """What a code at a position is to be read as."""

    def believed(self, outputs: Array) -> Array:
        """The position that is read as these outputs."""
        return self.position(self.values(self.expected(outputs)))

    @property
    @abc.abstractmethod
    def stops(self) -> np.ndarray:
        """Values, in order, that a walk along the shape must pass: each class, or even steps."""

    @abc.abstractmethod
    def strata(self, columns: np.ndarray) -> np.ndarray: ...

    @property
    @abc.abstractmethod
    def questions(self) -> np.ndarray:
        """Answers `[stratum, question]` to yes-or-no questions. The label's AUC is the mean of theirs."""

    def scores(self, outputs: np.ndarray) -> np.ndarray:
        """For each question, a number that rises with the outputs' belief in a yes."""
        return np.broadcast_to(outputs, (len(outputs), self.questions.shape[1]))

    def predicted(self, outputs: Any) -> Any:
        """The value that outputs stand for."""
        return self.values(self.expected(outputs))

    def agreement(self, found: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """For each row. Its mean is 1 for equal values, and is the kind's `accuracy`."""
        return found == wanted

    def differ(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return one != other

    def number(self, given: Any) -> Array:
        """Values as a user gives them: numbers, or the names of classes."""
        traced = any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(given))
        if traced or (words := np.asarray(given)).dtype.kind not in "UO":
            return jnp.asarray(given, float)
        found = [class_named(str(word), self.classes) for word in words.flat]
        if None in found:
            choice = f"Choose one of: {', '.join(self.classes)}." if self.classes else "Give a number."
            raise ManifoldError(f"The label has no class {str(words.flat[found.index(None)])!r}. {choice}")
        return jnp.asarray(self.stops[np.array(found)].reshape(words.shape), float)

    def spelt(self, value: Any) -> str:
        """A value in words."""
        return self.classes[np.abs(self.stops - value).argmin()] if self.classes else f"{value:.4g}"


@dataclass(frozen=True)
class Binary(Kind):
    """One logit. On a curve, a belief is softened, so that its position ranks confident rows too."""

    classes = "0", "1"
    stops = np.arange(2.0)
    questions = np.array([[False], [True]])

    def __str__(self) -> str:
        return "yes or no"

    def loss(self, outputs: Array, columns: Array) -> Array:
        return optax.sigmoid_binary_cross_entropy(outputs, columns)[..., 0]

    def expected(self, outputs: Any) -> Array:
        return jax.nn.sigmoid(outputs)

    def values(self, columns: Any) -> Any:
        return (columns[..., 0] > 0.5).astype(np.int32)

    def position(self, values: Any) -> Any:
        return values

    def value_at(self, position: Array) -> Array:
        return position

    def columns_at(self, position: Array) -> Array:
        return (position**2 / (position**2 + (1 - position) ** 2))[..., None]

    def believed(self, outputs: Array) -> Array:
        return jax.nn.sigmoid(outputs[..., 0] / 2)

    def strata(self, columns: np.ndarray) -> np.ndarray:
        return self.values(columns)


@dataclass(frozen=True)
class Classes(Kind):
    """One softmax. A class's value is its index or, where all are named by numbers, that number."""

    names: tuple[str, ...]
    numbers: tuple[float, ...] = ()

    def __str__(self) -> str:
        return f"{self.outputs} classes"

    @property
    def classes(self) -> tuple[str, ...]:
        return self.names

    @property
    def outputs(self) -> int:
        return len(self.names)

    @property
    def stops(self) -> np.ndarray:
        return np.array(self.numbers or range(self.outputs), np.float32)

    @property
    def questions(self) -> np.ndarray:
        return np.eye(self.outputs, dtype=bool)

    def column_names(self, label: str) -> list[str]:
        return [f"{label}:{name}" for name in self.names]

    def loss(self, outputs: Array, columns: Array) -> Array:
        return -jnp.sum(columns * jax.nn.log_softmax(outputs), axis=-1)

    def expected(self, outputs: Any) -> Array:
        return jax.nn.softmax(outputs)

    def values(self, columns: Any) -> Any:
        return (jnp.asarray(self.stops) if isinstance(columns, jax.Array) else self.stops)[columns.argmax(axis=-1)]

    @property
    def _onward(self) -> tuple[np.ndarray, np.ndarray]:
        """For each class, how far off the next greater value is, and on which side it lies: 1, -1, or 0 for neither."""
        order, (widths, sides) = np.argsort(self.stops), np.zeros((2, self.outputs), np.float32)
        gaps, moves = np.diff(self.stops[order]), (np.roll(order, -1) - order) % self.outputs
        widths[order], sides[order] = (
            np.r_[gaps, gaps.min()],
            np.select([moves == 1, moves == self.outputs - 1], [1, -1]),
        )
        return widths, sides

    def position(self, values: Any) -> Any:
        """A value between two classes lies between them. After the greatest, the least comes round again."""
        stops, widths, sides = map(jnp.asarray, (self.stops, *self._onward))
        laps, within = jnp.divmod(values - self.stops.min(), widths.sum())
        order = jnp.argsort(stops)
        below = order[jnp.searchsorted(stops[order] - stops.min(), within, side="right") - 1]
        return laps + (below + sides[below] * (within + stops.min() - stops[below]) / widths[below]) / self.outputs

    def value_at(self, position: Array) -> Array:
        stops, widths, sides = map(jnp.asarray, (self.stops, *self._onward))
        whole, part = jnp.divmod(position * self.outputs, 1)
        one, other = whole.astype(int) % self.outputs, (whole.astype(int) + 1) % self.outputs
        between = stops[one] + part * widths[one], stops[other] + (1 - part) * widths[other]
        return jnp.select([sides[one] > 0, sides[other] < 0], between, stops[jnp.where(part < 0.5, one, other)])

    def columns_at(self, position: Array) -> Array:
        """The two classes on either side share the probability."""
        away = jnp.abs((position[..., None] - jnp.arange(self.outputs) / self.outputs + 0.5) % 1 - 0.5) * self.outputs
        return jnp.clip((1 - away - SURE) / (1 - 2 * SURE), 0, 1)

    def believed(self, outputs: Array) -> Array:
        """At the likeliest class, and toward its likelier neighbour. A mean of far classes would name a third."""
        chances, best = self.expected(outputs), outputs.argmax(axis=-1, keepdims=True)
        around = jnp.take_along_axis(chances, (best + jnp.arange(-1, 2)) % self.outputs, axis=-1)
        before, own, after = jnp.unstack(around, axis=-1)
        return (best[..., 0] + (after - before) / (before + own + after)) / self.outputs % 1

    def strata(self, columns: np.ndarray) -> np.ndarray:
        return columns.argmax(axis=-1)

    def scores(self, outputs: np.ndarray) -> np.ndarray:
        """Log odds, which still rank rows whose probability rounds to 1."""
        shares = np.exp(outputs - outputs.max(axis=1, keepdims=True), dtype=float).clip(1e-300)
        return np.log(shares / (shares @ ~self.questions))


@dataclass(frozen=True, kw_only=True)
class Real(Kind):
    """One value, in the label's own units. Ordered classes with `names` have their ranks as values."""

    low: float  # the values at a curve's ends
    high: float
    mean: float
    spread: float
    cuts: tuple[float, ...]  # between the strata
    names: tuple[str, ...] = ()

    discrete = False
    accuracy = "R²"

    def __str__(self) -> str:
        return f"{len(self.names)} ordered classes" if self.names else f"a number from {self.low:g} to {self.high:g}"

    @property
    def classes(self) -> tuple[str, ...]:
        return self.names

    @property
    def units(self) -> tuple[float, float]:
        return self.mean, self.spread

    @property
    def stops(self) -> np.ndarray:
        return np.linspace(self.low, self.high, len(self.names) or STOPS, dtype=np.float32)

    @property
    def questions(self) -> np.ndarray:
        return np.tri(len(self.cuts) + 1, len(self.cuts), -1, bool)

    def loss(self, outputs: Array, columns: Array) -> Array:
        return ((outputs[..., 0] - self.values(columns)) / self.spread) ** 2 / 2

    def expected(self, outputs: Any) -> Array:
        return jnp.asarray(outputs)

    def values(self, columns: Any) -> Any:
        """An outlier counts as the end of the curve."""
        return columns[..., 0].clip(self.low, self.high)

    def position(self, values: Any) -> Any:
        return (values - self.low) / (self.high - self.low)

    def value_at(self, position: Array) -> Array:
        return self.low + position * (self.high - self.low)

    def columns_at(self, position: Array) -> Array:
        return self.value_at(position)[..., None]

    def strata(self, columns: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.cuts, self.values(columns))

    def agreement(self, found: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Against values that hardly vary, nothing counts as agreeing."""
        variance = np.var(wanted, dtype=float)
        return 1 - (found - wanted) ** 2 / variance if variance > (self.spread / 100) ** 2 else np.zeros(len(found))

    def differ(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.abs(one - other) > MOVED * self.spread


@dataclass(frozen=True, kw_only=True)
class Angle(Real):
    """A real value that comes round from `high` to `low`. Its two outputs are the cosine and sine of that turn."""

    outputs = 2
    units = 0.0, 0.5**0.5

    def __str__(self) -> str:
        return f"a number with a period of {self.high - self.low:g}"

    @property
    def stops(self) -> np.ndarray:
        return np.linspace(self.low, self.high, STOPS, endpoint=False, dtype=np.float32)

    @property
    def questions(self) -> np.ndarray:
        """Does it lie in the half of the strata that starts here?"""
        count = len(self.cuts) + 1
        return (np.arange(count)[:, None] - np.arange(count)) % count < count // 2

    def column_names(self, label: str) -> list[str]:
        return [f"{label}:cos", f"{label}:sin"]

    def loss(self, outputs: Array, columns: Array) -> Array:
        return jnp.sum((outputs - columns) ** 2, axis=-1)

    def values(self, columns: Any) -> Any:
        arctan2 = jnp.arctan2 if isinstance(columns, jax.Array) else np.arctan2
        return self.value_at(arctan2(columns[..., 1], columns[..., 0]) / math.tau)

    def position(self, values: Any) -> Any:
        return values / (self.high - self.low)

    def value_at(self, position: Any) -> Any:
        return self.low + (position - self.position(self.low)) % 1 * (self.high - self.low)

    def columns_at(self, position: Array) -> Array:
        return jnp.stack([jnp.cos(math.tau * position), jnp.sin(math.tau * position)], axis=-1)

    def scores(self, outputs: np.ndarray) -> np.ndarray:
        starts = np.angle(self._turned(np.array([self.low, *self.cuts])))
        middles = starts + (np.roll(starts, -(len(starts) // 2)) - starts) % math.tau / 2
        return np.cos(np.arctan2(outputs[:, 1:], outputs[:, :1]) - middles)

    def agreement(self, found: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """R² of the points on the unit circle."""
        found, wanted = self._turned(found), self._turned(wanted)
        return 1 - np.abs(found - wanted) ** 2 / wanted.var() if wanted.var() > 1e-4 else np.zeros(len(found))

    def differ(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.abs(self._turned(one) - self._turned(other)) > MOVED

    def _turned(self, values: np.ndarray) -> np.ndarray:
        return np.exp(1j * math.tau * self.position(np.asarray(values, float)))


KINDS: dict[str, type[Kind]] = {"binary": Binary, "classes": Classes, "real": Real, "angle": Angle}
