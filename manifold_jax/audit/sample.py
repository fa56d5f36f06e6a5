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
from manifold_jax.model import Site
from manifold_jax.run import Run
from manifold_jax.training import fit, training_material

SCORED_ROWS = 10_000  # the most of each class for the task's AUC


def plain_model(run: Run, data: Dataset) -> Run:
    """A fresh network of the same size with nothing planted, trained for at least as long."""
    base = recipes.STAGES["base"]
    stage = dataclasses.replace(base, steps=max(base.steps, run.settings.stage(run.stage).steps))
    settings = dataclasses.replace(run.settings, seeds=(0,), stages=(stage,))
    return fit(settings, stage, training_material(data, settings))[0]


def logits(run: Run, split: Split) -> np.ndarray:
    """Of a run with one seed."""
    return np.asarray(run.tail(run.hidden(split.vectors)))[0]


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

    def task_aucs(self, run: Run) -> tuple[np.ndarray, np.ndarray]:
        """The mean AUC of all labels, and the planted one's."""
        scores, column = logits(run, self.scored), self.site.column
        return self._scoring.mean_auc(self.scored.labels, scores), self._scoring.auc(self._scoring.y, scores[:, column])

    @cached_property
    def plain_aucs(self) -> tuple[np.ndarray, np.ndarray]:
        return self.task_aucs(self.plain)

    @cached_property
    def plain_accuracy(self) -> np.ndarray:
        return self.bootstrap.balanced_mean((logits(self.plain, self.held_out)[:, self.site.column] > 0) == self.y)

    @cached_property
    def floor(self) -> np.ndarray:
        """How well the other true labels predict this one. No useful complement can tell less."""
        seen, unseen = (np.delete(split.labels, self.site.column, axis=1) for split in (self.train, self.held_out))
        return largest(*probe(PROBES, seen, self.train_y, unseen, self.bootstrap).values())

    def layers(self, run: Run) -> list[np.ndarray]:
        """One seed's layer on the training rows and on the held-out ones."""
        return [np.asarray(run.hidden(split.vectors))[0] for split in (self.train, self.held_out)]

    def leaks(self, seen: np.ndarray, unseen: np.ndarray) -> dict[tuple[str, str, str], np.ndarray]:
        """Every probe's AUC on a layer, by what it reads, its model and the rows that it is fitted on."""
        parts = {"complement": (PROBES, self.site.channels), "layer": ([LINEAR], [])}
        return {
            (reads, *key): auc
            for reads, (names, hidden) in parts.items()
            for key, auc in probe(
                names, np.delete(seen, hidden, 1), self.train_y, np.delete(unseen, hidden, 1), self.bootstrap
            ).items()
        }

    def nulls(self, run: Run) -> dict[tuple[str, str, str], np.ndarray]:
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
