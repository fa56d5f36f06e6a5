"""What every shape offers, written once on top of its two maps."""

import abc
import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, Shaped

from manifold_jax.errors import ManifoldError

BAND = 0.02
MIN_RADIUS = 0.001
GAPS = (0.55, 0.85)  # between the radii of the article's shapes, which the constants here and the loss weights suit
HEADROOM = 1.25  # the chart's largest radius, as a multiple of the outer one
SHARPNESS = 12.0  # k in the geometry score
SURFACE_BINS = (8, 4)


def safe_sqrt(x: Array) -> Array:
    """A square root whose gradient at zero is zero, not NaN."""
    return jnp.sqrt(jnp.maximum(x, 1e-12))


def turn(x: Array, y: Array) -> Array:
    """A point's angle as a share of a full turn, with a finite gradient at the origin."""
    return jnp.arctan2(y, jnp.where(x**2 + y**2 < 1e-24, 1, x)) / (2 * jnp.pi) % 1


def apart(position: Array, closed: bool) -> Array:
    """The share of a curve's length between each two positions, by the shorter way round."""
    gaps = jnp.abs(position[:, None] - position)
    return jnp.minimum(gaps, 1 - gaps) if closed else gaps


def lattice(size: int) -> Array:
    """Positions that cover the unit square evenly."""
    index = jnp.arange(size) + 0.5
    return jnp.column_stack([index / size, index * 0.618034 % 1])


@dataclass(frozen=True, kw_only=True)
class Geometry(abc.ABC):
    """A scaffold with positives at radius `inner` from it and negatives at radius `outer`.

    A position is a point of the unit square, laid out so that a uniform one gives an anchor. Radii are in raw
    units; a code `z` is a raw point divided by `scale`. Public methods take any leading axes. A subclass
    needs only `_place` and `_find`.
    """

    inner: float
    outer: float
    band: float = BAND

    coverage_bins: ClassVar[int] = 8
    chart_slope: ClassVar[float] = 1.0

    def __post_init__(self) -> None:
        if not (0 <= self.band / 2 < self.inner < self.outer - self.band < math.inf and self.inner > self.outer / 100):
            raise ManifoldError(
                f"The radii inner={self.inner} and outer={self.outer} do not give two separate classes. "
                f"Choose inner above half the band ({self.band}) and a hundredth of outer, "
                "and outer more than a band above inner."
            )

    @abc.abstractmethod
    def _place(self, position: Float[Array, "2"], radius: Float[Array, ""]) -> Float[Array, "dim"]:
        """The raw point at one position and radius."""

    @abc.abstractmethod
    def _find(self, point: Float[Array, "dim"]) -> tuple[Float[Array, "2"], Float[Array, ""]]:
        """The position and radius of one raw point."""

    @property
    def periodic(self) -> tuple[bool, bool]:
        """Which coordinates of a position wrap around. Only the chart needs to know."""
        return False, False

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @cached_property
    def dim(self) -> int:
        """How many numbers a code has: as many as `_place` returns."""
        return jax.eval_shape(self._place, *(jax.ShapeDtypeStruct(size, jnp.float32) for size in ((2,), ()))).size

    @property
    def unit(self) -> float:
        """The raw length that the score and the losses take as 1, so that a shape's size does not matter."""
        gap = self.outer - self.inner
        return gap / min(max(gap, GAPS[0]), GAPS[1])

    @cached_property
    def _scaffold(self) -> np.ndarray:
        """Raw points at a radius of zero."""
        with jax.ensure_compile_time_eval():
            return np.asarray(jax.jit(jax.vmap(self._place, (0, None)))(lattice(4096), jnp.zeros(())), float)

    @property
    def scaffold_power(self) -> float:
        """The mean squared norm of the scaffold's points."""
        return float(np.mean(np.sum(self._scaffold**2, axis=1)))

    @property
    def scaffold_reach(self) -> float:
        """The largest coordinate, in size, of any point of the scaffold."""
        return float(np.abs(self._scaffold).max())

    @property
    def scale(self) -> float:
        """The root mean square norm of balanced raw anchors."""
        return (self.scaffold_power + (self.inner**2 + self.outer**2) / 2 + self.band**2 / 12) ** 0.5

    @property
    def offset(self) -> float:
        """What a layer adds to a code so that no charted code is negative."""
        return (self.scaffold_reach + 2 * MIN_RADIUS * self.unit + HEADROOM * self.outer) / self.scale

    def point(self, position: Float[ArrayLike, "... 2"], radius: ArrayLike) -> Float[Array, "... dim"]:
        """The code at a position and radius."""
        place = jnp.vectorize(self._place, signature="(2),()->(dim)")
        return place(jnp.asarray(position), jnp.asarray(radius, float)) / self.scale

    def locate(self, z: Float[ArrayLike, "*n dim"]) -> tuple[Float[Array, "*n 2"], Float[Array, "*n"]]:
        """The position and radius of a code: the inverse of `point`."""
        return jnp.vectorize(self._find, signature="(dim)->(2),()")(jnp.asarray(z) * self.scale)

    def radius(self, z: Float[ArrayLike, "*n dim"]) -> Float[Array, "*n"]:
        """The distance of a code from the scaffold."""
        return self.locate(z)[1]

    def class_radius(self, y: ArrayLike) -> Array:
        """Where each label belongs: `inner` for 1, `outer` for 0. The line between them is at a half."""
        return jnp.where(jnp.asarray(y) > 0.5, self.inner, self.outer)

    def sample(self, key: PRNGKeyArray, y: ArrayLike) -> Float[Array, "... dim"]:
        """One anchor for each label in `y`."""
        radius = self.class_radius(y)
        draws = jax.random.uniform(key, (*radius.shape, 3))
        return self.point(draws[..., :2], radius + self.band * (draws[..., 2] - 0.5))

    def chart(self, a: Float[Array, "*n channels"]) -> Float[Array, "*n dim"]:
        """Turn three pre-activations into a code. Angles are not squashed, which would give them a seam."""
        angle, squashed = a[..., :2] / (2 * jnp.pi), jax.nn.sigmoid(self.chart_slope * a[..., :2])
        position = jnp.where(jnp.array(self.periodic), angle, squashed)
        return self.point(position, MIN_RADIUS * self.unit + HEADROOM * self.outer * jax.nn.sigmoid(a[..., 2]))

    def score(self, z: Float[ArrayLike, "*n dim"]) -> Float[Array, "*n"]:
        """A logit for the label that reads the radius alone. It is positive nearer `inner` than `outer`."""
        radius = self.radius(z)
        return SHARPNESS / self.unit**2 * ((radius - self.outer) ** 2 - (radius - self.inner) ** 2)

    def path(self, position: Float[ArrayLike, "2"], steps: int) -> Float[Array, "steps dim"]:
        """Codes at one position, from the positives' radius to the negatives'."""
        return self.point(position, jnp.linspace(self.inner, self.outer, steps))

    def distances(self, z: Float[ArrayLike, "n dim"]) -> Float[Array, "n n"]:
        """Between codes, by way of the shape: along the scaffold, and across it."""
        (position, radius), steps = self.locate(z), jnp.linspace(0, 1, 257)[:, None] * jnp.array([1, 0])
        length = jnp.linalg.norm(jnp.diff(self.point(steps, 0.0), axis=0), axis=1).sum()
        across = radius / self.scale * jnp.exp(2j * jnp.pi * position[:, 1])
        return jnp.hypot(length * apart(position[:, 0], self.periodic[0]), jnp.abs(across[:, None] - across))

    def coverage(self, z: Float[ArrayLike, "n dim"]) -> Float[Array, ""]:
        """How evenly codes spread along the first coordinate, from 0 to 1."""
        return _evenness(self.locate(z)[0], (self.coverage_bins, 1), jnp.ones(jnp.shape(z)[0]))

    def surface_coverage(
        self, z: Float[ArrayLike, "n dim"], y: Shaped[ArrayLike, "n"], weights: ArrayLike = 1.0
    ) -> Float[Array, ""]:
        """How evenly the worse class spreads over both coordinates, from 0 to 1."""
        position = self.locate(z)[0]
        return jnp.minimum(*(_evenness(position, SURFACE_BINS, jnp.equal(y, c) * weights) for c in (0, 1)))


def _evenness(position: Array, bins: tuple[int, int], weights: Array) -> Array:
    """The entropy of a histogram of positions, over the largest that it could have."""
    sizes = jnp.array(bins)
    cell = jnp.clip((position * sizes).astype(int), 0, sizes - 1)
    counts = jnp.zeros(bins).at[cell[:, 0], cell[:, 1]].add(weights)
    return jax.scipy.special.entr(counts / counts.sum()).sum() / jnp.log(counts.size)
