"""The rows that one feature is audited on, and all that its seeds are compared with."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import jax
import numpy as np

from manifold_jax import recipes
from manifold_jax.audit.intervals import Bootstrap, largest
from manifold_jax.audit.probes import LINEAR, PROBED_ROWS, PROBES, probe
from manifold_jax.data import Dataset, Split
from manifold_jax.errors import ManifoldError
from manifold_jax.model import Site
from manifold_jax.run import Run
from manifold_jax.training import fit, training_material

SCORED_ROWS = 10_000  # the most of each class for the task's AUC

Leaks = dict[tuple[str, str, str], np.ndarray]  # by what a probe reads, its model and the rows that it is fitted on


def plain_model(run: Run, data: Dataset) -> Run:
    """A fresh network of the same size with nothing planted, trained for at least as long."""
    base = recipes.STAGES["base"]
    stage = dataclasses.replace(base, steps=max(base.steps, run.settings.stage(run.stage).steps))
    settings = dataclasses.replace(run.settings, seeds=(0,), stages=(stage,))
    return fit(settings, stage, training_material(data, settings))[0]


def logits(run: Run, split: Split) -> np.ndarray:
    """Of a run with one seed."""
    return _finite(run, run.tail(run.hidden(split.vectors)))


def _finite(run: Run, values: jax.Array) -> np.ndarray:
    if not np.isfinite(values).all():
        raise ManifoldError(
            f"Seed {run.seeds[0]} of stage {run.stage} gives values that are not finite, so it cannot be audited. "
            "Check the vectors for huge values, or train it again."
        )
    return np.asarray(values)[0]


def midpoints(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each label, the logit halfway between its classes' means. A rare label's logits may never reach zero."""
    means = [(scores * own).sum(axis=0, dtype=float) / own.sum(axis=0).clip(1) for own in (labels, 1 - labels)]
    return np.mean(means, axis=0) * np.ptp(labels, axis=0)


@dataclass(frozen=True)
class Sample:
    site: Site
    train: Split
    held_out: Split
    scored: Split  # more held-out rows, where there are more
    plain: Run

    @staticmethod
    def of(site: Site, train: Split, held_out: Split, plain: Run) -> "Sample":
        probed = (split.capped(site.column, PROBED_ROWS) for split in (train, held_out))
        return Sample(site, next(probed), next(probed), held_out.capped(site.column, SCORED_ROWS), plain)

    @property
    def train_y(self) -> np.ndarray:
        return self.train.labels[:, self.site.column]

    @property
    def y(self) -> np.ndarray:
        return self.held_out.labels[:, self.site.column]

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.y)

    @cached_property
    def _scoring(self) -> Bootstrap:
        return Bootstrap(self.scored.labels[:, self.site.column])

    @property
    def rarer(self) -> int:
        """The held-out rows of the rarer class."""
        return int(np.bincount(self.y).min())

    def aucs(self, run: Run) -> np.ndarray:
        """Each label's AUC, `[label, draw]`. It is NaN where the rows lack a class."""
        pairs = zip(self.scored.labels.T, logits(run, self.scored).T, strict=True)
        return np.array([self._scoring.auc(y, scores) for y, scores in pairs])

    def accuracy(self, scores: np.ndarray, threshold: float | None = None) -> np.ndarray:
        """The planted label's balanced accuracy from held-out logits, by default at its midpoint."""
        line = midpoints(self.held_out.labels, scores)[self.site.column] if threshold is None else threshold
        return self.bootstrap.balanced_mean((scores[:, self.site.column] > line) == self.y)

    @cached_property
    def plain_aucs(self) -> np.ndarray:
        return self.aucs(self.plain)

    @cached_property
    def plain_logits(self) -> np.ndarray:
        return logits(self.plain, self.held_out)

    @cached_property
    def floor(self) -> np.ndarray:
        """How well the other true labels predict this one. No useful complement can tell less."""
        seen, unseen = (np.delete(split.labels, self.site.column, axis=1) for split in (self.train, self.held_out))
        return largest(*probe(PROBES, seen, self.train_y, unseen, self.bootstrap).values())

    def layers(self, run: Run) -> list[np.ndarray]:
        """One seed's layer on the training rows and on the held-out ones."""
        return [_finite(run, run.hidden(split.vectors)) for split in (self.train, self.held_out)]

    def leaks(self, seen: np.ndarray, unseen: np.ndarray) -> Leaks:
        """Every probe's AUC on a layer."""
        parts = {"complement": (PROBES, self.site.channels), "layer": ([LINEAR], [])}
        return {
            (reads, *key): auc
            for reads, (names, hidden) in parts.items()
            for key, auc in probe(
                names, np.delete(seen, hidden, 1), self.train_y, np.delete(unseen, hidden, 1), self.bootstrap
            ).items()
        }

    def nulls(self, run: Run) -> Leaks:
        """`leaks`, with the rows shuffled against their labels."""
        rng = np.random.default_rng(0)
        return self.leaks(*map(rng.permutation, self.layers(run)))

    def surface_coverage(self, z: jax.Array | np.ndarray) -> np.ndarray:
        return np.asarray(_surface_coverage(self.site, z, self.y, self.bootstrap.weights), float)

    @cached_property
    def anchor_coverage(self) -> np.ndarray:
        """The surface coverage of as many exact anchors as there are held-out rows."""
        return self.surface_coverage(jax.jit(self.site.geometry.sample)(jax.random.key(0), self.y))


_surface_coverage = jax.jit(
    lambda site, z, y, weights: jax.vmap(lambda draw: site.geometry.surface_coverage(z, y, draw), 1)(weights),
    static_argnums=0,
)
