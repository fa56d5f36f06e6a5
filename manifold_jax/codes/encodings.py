"""How a label lies on a shape: as a distance from it, along a curve, or between the corners of a simplex."""

import abc
from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.codes.kinds import Kind
from manifold_jax.errors import ManifoldError
from manifold_jax.geometry import Geometry, Shape, Simplex, Track

DOUBT = 4.0  # a logit is squashed at this scale into a radius, so that the radius ranks all rows
CONFIDENCE = 5.5  # the logit at a shell
NOISE = 0.1  # on the codes that the part above learns from
STRAYS = 0.4  # the share of those that lie between two points of a curve, and so teach what is off it
FINENESS = 30.0  # the weight of a misread real value, which has to be far more exact than a class
ANCHORS = 256


@dataclass(frozen=True)
class Encoding(abc.ABC):
    kind: Kind
    shape: Any

    free: ClassVar[int] = 0  # how many coordinates of a position the label leaves open

    @abc.abstractmethod
    def believed(self, outputs: Array, free: Array | None = None) -> Array:
        """The code for what outputs believe, given the free coordinates, each from 0 to 1."""

    def off_shape(self, z: Array, outputs: Array) -> Array:
        """How far codes are from the part of the shape that these outputs allow, in the shape's `unit`."""
        return self.shape.locate(z)[1]

    @abc.abstractmethod
    def lesson(self, key: PRNGKeyArray, rows: int) -> tuple[Array, Any]:
        """Two random codes for each row, `[2, rows, dim]`, and what they are to be read as."""

    @abc.abstractmethod
    def misread(self, outputs: Array, wanted: Any) -> Array:
        """The loss of a lesson."""

    @abc.abstractmethod
    def steered(self, z: Array, values: Array) -> Array:
        """Codes moved to where values belong."""

    @abc.abstractmethod
    def decode(self, z: Any) -> Array:
        """The value that a code stands for, by the shape alone."""

    @abc.abstractmethod
    def anchors(self) -> tuple[Array, np.ndarray]:
        """Exact codes, and their values."""


class Radial(Encoding):
    """Yes near a scaffold, and no far from it."""

    shape: Geometry
    free = 2

    def _radius(self, belief: Array) -> Array:
        """From the negatives' at -1 to the positives' at 1."""
        return self.shape.outer + (1 + belief) / 2 * (self.shape.inner - self.shape.outer)

    def believed(self, outputs: Array, free: Array | None = None) -> Array:
        return self.shape.point(jnp.asarray(free), self._radius(jnp.tanh(outputs[..., 0] / DOUBT)))

    def off_shape(self, z: Array, outputs: Array) -> Array:
        return (self.shape.radius(z) - self._radius(jnp.tanh(outputs[..., 0] / DOUBT))) / self.shape.unit

    def lesson(self, key: PRNGKeyArray, rows: int) -> tuple[Array, Array]:
        """At opposite radii, up to a little beyond the shells. The radii between let the logit rank doubtful rows."""
        shape, draws = self.shape, jax.random.uniform(key, (2, rows, 3))
        belief = jnp.clip(3 * draws[0, :, 2] - 1.5, -1.2, 1.2)
        codes = shape.point(draws[..., :2], jnp.abs(self._radius(jnp.stack([belief, -belief]))))
        return codes, CONFIDENCE * (shape.outer + shape.inner - 2 * shape.radius(codes)) / (shape.outer - shape.inner)

    def misread(self, outputs: Array, wanted: Array) -> Array:
        """Cross-entropy minds the logit's sign, and Huber's loss its rank."""
        sign = self.kind.loss(outputs, jax.nn.sigmoid(wanted)[..., None])
        return jnp.mean(sign + 0.1 * optax.huber_loss(outputs[..., 0], wanted))

    def steered(self, z: Array, values: Array) -> Array:
        return self.shape.point(self.shape.locate(z)[0], self.shape.class_radius(values))

    def decode(self, z: Any) -> Array:
        return (self.shape.score(z) > 0).astype(int)

    def anchors(self) -> tuple[Array, np.ndarray]:
        values = np.repeat([0, 1], ANCHORS)
        return jax.jit(self.shape.sample)(jax.random.key(0), values), values


class Along(Encoding):
    """Each value at a point of a curve. A code that is off the curve reads as its nearest point."""

    shape: Track

    def point(self, values: Any) -> Array:
        return self.shape.point(self.kind.position(self.kind.number(values)))

    @property
    def gap(self) -> float:
        """The distance from one stop to the next, along the shape."""
        return self.shape.length / (len(self.kind.stops) - (not self.shape.closed))

    def halfway(self) -> Array:
        """For each class, the code between it and the next."""
        return self.shape.point((jnp.arange(self.kind.outputs) + 0.5) / self.kind.outputs)

    def route(self, start: Array | None, target: Array | None, steps: int) -> Array:
        """Codes on the shape. On a closed curve it goes forward, and by default once round."""
        first = jnp.zeros(()) if start is None else self.kind.position(start)
        last = self.shape.closed * first + 1 if target is None else self.kind.position(target)
        if self.shape.closed:
            last = jnp.where(last < first, first + (last - first) % 1, last)
        return self.shape.point(jnp.linspace(first, last, steps))

    def believed(self, outputs: Array, free: Array | None = None) -> Array:
        return self.shape.point(self.kind.believed(outputs))

    def lesson(self, key: PRNGKeyArray, rows: int) -> tuple[Array, tuple[Array, Array]]:
        """Far from the curve the nearest point jumps, so there a miss counts for less."""
        draws, noise = jax.random.split(key)
        first, second, blend, size = jax.random.uniform(draws, (4, 2, rows))
        beyond = 0.0 if self.shape.closed else 0.05  # so that the ends get their share
        own, other = self.shape.point(jnp.stack([first, second]) * (1 + 2 * beyond) - beyond)
        codes = own + jnp.maximum(1 - blend / STRAYS, 0)[..., None] * (other - own)
        codes += NOISE * size[..., None] * jax.random.normal(noise, codes.shape)
        position, distance = self.shape.locate(codes)
        return codes, (self.kind.columns_at(position), 1 / (1 + 2 * distance))

    def misread(self, outputs: Array, wanted: tuple[Array, Array]) -> Array:
        loss = self.kind.loss(outputs, wanted[0])
        return jnp.mean(wanted[1] * (loss if self.kind.discrete else jnp.sqrt(1 + 2 * FINENESS**2 * loss) / FINENESS))

    def steered(self, z: Array, values: Array) -> Array:
        return self.point(values)

    def decode(self, z: Any) -> Array:
        return self.kind.value_at(self.shape.locate(z)[0])

    def anchors(self) -> tuple[Array, np.ndarray]:
        """One for each class, or many along the curve."""
        spaced = self.kind.value_at(jnp.linspace(0, 1, ANCHORS, endpoint=not self.shape.closed))
        values = self.kind.stops if self.kind.classes else np.asarray(spaced)
        return self.point(jnp.asarray(values)), values


class Corners(Along):
    """Each class at a corner of a simplex. A code's weights on the corners are its probabilities."""

    shape: Simplex  # type: ignore[assignment]

    def point(self, values: Any) -> Array:
        values, (least, most) = self.kind.number(values), np.sort(self.kind.stops)[[0, -1]]
        if not isinstance(values, jax.core.Tracer) and not ((values >= least) & (values <= most)).all():
            raise ManifoldError(
                f"A simplex does not come round. Give a class's name, or a number from {least:g} to {most:g}."
            )
        return self.shape.point(self.kind.columns_at(self.kind.position(values)))

    @property
    def gap(self) -> float:
        return (2 * self.shape.corners / self.shape.dim) ** 0.5

    def halfway(self) -> Array:
        return jnp.asarray(self.shape.points + np.roll(self.shape.points, -1, axis=0)) / 2

    def route(self, start: Array | None, target: Array | None, steps: int) -> Array:
        """An edge."""
        first = self.shape.points[0] if start is None else self.point(start)
        return jnp.linspace(first, self.shape.points[-1] if target is None else self.point(target), steps)

    def believed(self, outputs: Array, free: Array | None = None) -> Array:
        return self.shape.point(self.kind.expected(outputs))

    def lesson(self, key: PRNGKeyArray, rows: int) -> tuple[Array, tuple[Array, Array]]:
        draws, sizes, noise = jax.random.split(key, 3)
        sharpness, size = jax.random.uniform(sizes, (2, 2, rows, 1))
        codes = self.believed(8 * sharpness * jax.random.normal(draws, (2, rows, self.shape.corners)))
        codes += NOISE * size * jax.random.normal(noise, codes.shape) / self.shape.dim**0.5
        return codes, (self.shape.locate(codes)[0], jnp.ones((2, rows)))

    def decode(self, z: Any) -> Array:
        return self.kind.values(self.shape.locate(z)[0])

    def anchors(self) -> tuple[Array, np.ndarray]:
        return jnp.asarray(self.shape.points), self.kind.stops


def encoding(kind: Kind, shape: Shape) -> Encoding:
    return (Radial if isinstance(shape, Geometry) else Along if isinstance(shape, Track) else Corners)(kind, shape)
