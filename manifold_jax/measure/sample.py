"""The rows that a feature is measured on, and all that its seeds are compared with."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import jax
import numpy as np

from manifold_jax import recipes
from manifold_jax.codes import Site, complement_basis
from manifold_jax.data import SPLITS, Dataset, Split
from manifold_jax.errors import ManifoldError
from manifold_jax.measure.intervals import Bootstrap, largest
from manifold_jax.measure.probes import LINEAR, PROBED_ROWS, PROBES, WHITENED, probe
from manifold_jax.measure.results import SetAside
from manifold_jax.measure.swaps import midpoints
from manifold_jax.measure.unseen import unseen_rows
from manifold_jax.models import Model, Settings
from manifold_jax.training import TrainingData, fit

SCORED_ROWS = 10_000  # the most of each class for the task's AUC
MEASURABLE = 2  # rows of each class, without which no probe can be fitted and scored

Leaks = dict[tuple[str, str, str], np.ndarray]  # by what a probe reads, its model and the rows that it is fitted on


class HeldOut:
    """One split of some data, for the models of one run. Each part is made when it is first wanted."""

    def __init__(
        self, settings: Settings, data: Dataset, split: str = "test", trained_on: Sequence[Dataset] = ()
    ) -> None:
        self.settings, self.data, self.split = settings, data.select(settings.label_names), split
        self.rows, self._trained_on = self.data.split(split), trained_on
        self._samples: dict[Site, Sample] = {}
        if (width := self.rows.vectors.shape[1]) != settings.inputs:
            raise ManifoldError(
                f"This run reads vectors of width {settings.inputs}, but the data's have {width}. "
                "Embed the texts with the encoder that it was trained on."
            )

    @cached_property
    def unseen(self) -> tuple[Split, SetAside]:
        earlier = SPLITS[: max(1, SPLITS.index(self.split))]
        known = [one.split(name) for one in (self.data, *self._trained_on) for name in earlier]
        return unseen_rows(self.rows, known, by_text=bool(self.data.encoder))

    def counts(self, site: Site) -> dict[str, list[int]]:
        return {"train": class_counts(self.data.train, site), "held-out": class_counts(self.unseen[0], site)}

    def sample(self, site: Site) -> "Sample | None":
        """None if there are too few rows to measure anything."""
        if site not in self._samples and min(map(min, self.counts(site).values())) >= MEASURABLE:
            train, probed = (split.capped(site.column, PROBED_ROWS) for split in (self.data.train, self.unseen[0]))
            self._samples[site] = Sample(site, train, probed, self.unseen[0].capped(site.column, SCORED_ROWS), self)
        return self._samples.get(site)

    @cached_property
    def plain(self) -> Model:
        """A fresh built-in network with nothing planted. It keeps its best weights on validation rows."""
        base = recipes.STAGES["base"]
        stage = dataclasses.replace(base, steps=max(base.steps, self.settings.stages[-1].steps))
        width = max(64, min(self.settings.width, 256), len(self.settings.label_names) + 16)
        settings = dataclasses.replace(self.settings, seeds=(0,), stages=(stage,), width=width)
        return fit(settings, stage, TrainingData.of(self.data, 1))[0].model()


def class_counts(rows: Split, site: Site) -> list[int]:
    return np.bincount(rows.labels[:, site.column], minlength=2).tolist()


def live_channels(channels: np.ndarray) -> int:
    """How many channels vary, leaving out each one's top and bottom 1% of rows."""
    return int((np.ptp(np.percentile(channels, [1, 99], axis=0), axis=0) > 1e-3).sum())


def outside(sites: Sequence[Site], h: np.ndarray) -> np.ndarray:
    """The part of a layer that holds none of these codes."""
    return h @ complement_basis(sites, h.shape[1])


def logits(model: Model, split: Split) -> np.ndarray:
    return _finite(model, model.tail(model.hidden(split.vectors)))


def _finite(model: Model, computed: jax.Array) -> np.ndarray:
    values = np.asarray(computed)
    if not np.isfinite(values).all():
        raise ManifoldError(
            f"Seed {model.seed} of stage {model.stage} gives values that are not finite, so it cannot be measured. "
            "Check the vectors for huge values, or train it again."
        )
    return values


@dataclass(frozen=True)
class Sample:
    site: Site
    train: Split
    held_out: Split
    scored: Split  # more held-out rows, where there are more
    source: HeldOut = field(repr=False)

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

    def aucs(self, model: Model) -> np.ndarray:
        """Each label's AUC, `[label, draw]`. It is NaN where the rows lack a class."""
        pairs = zip(self.scored.labels.T, logits(model, self.scored).T, strict=True)
        return np.array([self._scoring.auc(y, scores) for y, scores in pairs])

    def accuracy(self, scores: np.ndarray, threshold: float | None = None) -> np.ndarray:
        """The planted label's balanced accuracy from held-out logits, by default at its midpoint."""
        line = midpoints(self.held_out.labels, scores)[self.site.column] if threshold is None else threshold
        return self.bootstrap.balanced_mean((scores[:, self.site.column] > line) == self.y)

    @cached_property
    def plain_aucs(self) -> np.ndarray:
        return self.aucs(self.source.plain)

    @cached_property
    def plain_logits(self) -> np.ndarray:
        return logits(self.source.plain, self.held_out)

    @cached_property
    def floor(self) -> np.ndarray:
        """How well the other true labels predict this one. No useful complement can tell less."""
        seen, unseen = (np.delete(split.labels, self.site.column, axis=1) for split in (self.train, self.held_out))
        return largest(*self.probe(list(PROBES), seen, unseen).values())

    def layers(self, model: Model) -> list[np.ndarray]:
        """A model's layer on the training rows and on the held-out ones."""
        return [_finite(model, model.hidden(split.vectors)) for split in (self.train, self.held_out)]

    def probe(self, names: Sequence[str], seen: np.ndarray, unseen: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
        return probe(names, seen, self.train_y, unseen, self.bootstrap)

    def leaks(self, seen: np.ndarray, unseen: np.ndarray) -> Leaks:
        """Every probe's AUC on a layer."""
        found = {
            "complement": self.probe([*PROBES, WHITENED], *(outside([self.site], h) for h in (seen, unseen))),
            "layer": self.probe([LINEAR, WHITENED], seen, unseen),
        }
        return {(reads, *key): auc for reads, table in found.items() for key, auc in table.items()}

    def nulls(self, model: Model) -> Leaks:
        """`leaks`, with the rows shuffled against their labels."""
        rng = np.random.default_rng(0)
        return self.leaks(*map(rng.permutation, self.layers(model)))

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
