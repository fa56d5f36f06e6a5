"""The rows that a feature is measured on, and all that its seeds are compared with."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import jax
import numpy as np
from threadpoolctl import threadpool_limits

from manifold_jax import recipes
from manifold_jax.codes import Head, Site, complement_basis, with_columns
from manifold_jax.codes.facts import Answers
from manifold_jax.data import SPLITS, Dataset, Split
from manifold_jax.errors import ManifoldError
from manifold_jax.measure.intervals import Bootstrap, largest
from manifold_jax.measure.layers import Layer, affordable
from manifold_jax.measure.probes import LINEAR, PROBED_ROWS, PROBES
from manifold_jax.measure.probing import Leaks, Prober
from manifold_jax.measure.results import SetAside
from manifold_jax.measure.rules import PLAIN
from manifold_jax.measure.swaps import midpoints
from manifold_jax.measure.unseen import unseen_rows
from manifold_jax.models import Model, Settings
from manifold_jax.networks import GPT2, prose
from manifold_jax.precision import single_precision
from manifold_jax.training import TrainingData, fit

SCORED_ROWS = 10_000  # the most of each class for the task's AUC
STREAMED_ROWS = 500  # the most training rows of each class that pass through a transformer for its probes
MEASURABLE = 2  # rows of each class, without which no probe can be fitted and scored


class HeldOut:
    """One split of some data, for the models of one run. Each part is made when it is first wanted."""

    def __init__(
        self, settings: Settings, data: Dataset, split: str = "test", trained_on: Sequence[Dataset] = ()
    ) -> None:
        data = with_columns(data, {site.label: site.kind for site in settings.sites})
        if isinstance(network := settings.network(settings.stages[-1]), GPT2) and data.encoder != settings.encoder:
            data = network.with_vectors(data)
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

    @cached_property
    def answers(self) -> Answers | None:
        """For a language model."""
        return Answers(self.settings.sites[0], self.data.train.labels) if self.settings.causal else None

    @property
    def prose(self) -> np.ndarray:
        """A language model's ordinary text that training never saw."""
        assert self.settings.pretrained
        given = [one.prose for one in (self.data, *self._trained_on) if one.prose is not None]
        return prose.parted(given[0] if given else prose.self_written(self.settings.pretrained))[1]

    def counts(self, site: Site) -> dict[str, list[int]]:
        return {"train": class_counts(self.data.train, site), "held-out": class_counts(self.unseen[0], site)}

    def sample(self, site: Site) -> "Sample | None":
        """None if there are too few rows to measure anything."""
        if site not in self._samples and min(map(min, self.counts(site).values())) >= MEASURABLE:
            unseen, most = self.unseen[0], affordable(self.settings, self.rows, PROBED_ROWS)
            seen = min(most, STREAMED_ROWS) if self.settings.pretrained else most
            if self.settings.causal:  # each edit of a row costs a pass over the vocabulary
                seen, most = seen // 2, seen
            train, probed = site.capped(self.data.train, seen), site.capped(unseen, most)
            scored = probed if self.settings.pretrained else site.capped(unseen, SCORED_ROWS)
            self._samples[site] = Sample(site, train, probed, scored, self)
        return self._samples.get(site)

    def prepare(self) -> None:
        """Make all that needs no planted model. Another thread may do so while one trains."""
        with single_precision(), threadpool_limits(1):
            for sample in filter(None, map(self.sample, self.settings.sites)):
                _ = sample.plain_aucs, sample.plain_logits, sample.floors

    @cached_property
    def plain(self) -> Model:
        """A fresh built-in network with nothing planted. It keeps its best weights on validation rows."""
        base = recipes.STAGES["base"]
        stage = dataclasses.replace(base, steps=max(base.steps, self.settings.stages[-1].steps))
        width = max(64, min(self.settings.width, 256), len(self.settings.label_names) + 16)
        settings = dataclasses.replace(self.settings, seeds=(0,), stages=(stage,), width=width)
        if settings.pretrained:  # on the frozen model's vectors, and not a second fine-tune
            width = max(64, len(settings.label_names) + 16)
            settings = dataclasses.replace(settings, width=width, batch_size=256, pretrained=None)
        return fit(settings, stage, TrainingData.of(self.data, 1))[0].model()


def class_counts(rows: Split, site: Site) -> list[int]:
    return site.counts(rows.labels).tolist()


def label_auc(bootstrap: Bootstrap, head: Head, labels: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The mean over a label's questions. It is NaN where the rows lack an answer."""
    return bootstrap.aucs(head.answers(labels), head.kind.scores(outputs[:, head.columns])).mean(axis=0)


def live_channels(channels: np.ndarray) -> int:
    """How many channels vary, leaving out each one's top and bottom 1% of rows."""
    return int((np.ptp(np.percentile(channels, [1, 99], axis=0), axis=0) > 1e-3).sum())


def outside(sites: Sequence[Site], h: np.ndarray) -> np.ndarray:
    """The part of a layer that holds none of these codes."""
    return h @ complement_basis(sites, h.shape[1])


@dataclass(frozen=True)
class Sample:
    site: Site
    train: Split
    held_out: Split
    scored: Split  # more held-out rows, where there are more
    source: HeldOut = field(repr=False)

    @property
    def train_y(self) -> np.ndarray:
        return self.site.strata(self.train.labels)

    @property
    def y(self) -> np.ndarray:
        """The held-out rows' strata."""
        return self.site.strata(self.held_out.labels)

    @property
    def heads(self) -> list[Head]:
        return self.source.settings.heads_beside(self.site)

    @property
    def own(self) -> int:
        """The index of the planted label among all labels."""
        return self.heads.index(self.site)

    @property
    def bootstrap(self) -> Bootstrap:
        return self.prober.bootstrap

    @cached_property
    def prober(self) -> Prober:
        site = self.site
        return Prober(self.train_y, self.y, site.kind.questions, site.radial, bool(self.source.settings.pretrained))

    @cached_property
    def _scoring(self) -> Bootstrap:
        return Bootstrap(self.site.strata(self.scored.labels))

    @property
    def rarer(self) -> int:
        """The held-out rows of the rarer class."""
        return int(np.bincount(self.y).min())

    def aucs(self, model: Model, held_out: Layer | None = None) -> np.ndarray:
        """Each label's AUC, `[label, draw]`. It is NaN where the rows lack a class."""
        outputs = (
            held_out if held_out and self.scored is self.held_out else Layer(model, self.site, self.scored)
        ).outputs
        return np.array([label_auc(self._scoring, head, self.scored.labels, outputs) for head in self.heads])

    def accuracy(self, scores: np.ndarray, threshold: float | None = None) -> np.ndarray:
        """The planted label's, in its kind's measure, from held-out outputs. A logit's default cut is its midpoint."""
        site, labels = self.site, self.held_out.labels
        if not site.binary:
            predicted = np.asarray(site.predicted(scores))
            return self.bootstrap.balanced_mean(site.kind.agreement(predicted, site.values(labels)))
        line = midpoints(labels, scores)[site.column] if threshold is None else threshold
        return self.bootstrap.balanced_mean((scores[:, site.column] > line) == self.y)

    def best_accuracy(self, scores: np.ndarray) -> tuple[np.ndarray, str]:
        """That of these outputs or of the plain model's, and whose it is."""
        both = (self.accuracy(scores), "the unedited network"), (self.accuracy(self.plain_logits), PLAIN)
        return max(both, key=lambda pair: pair[0][0])

    @cached_property
    def plain_aucs(self) -> np.ndarray:
        return self.aucs(self.source.plain)

    @cached_property
    def plain_logits(self) -> np.ndarray:
        return Layer(self.source.plain, self.site, self.held_out).outputs

    @cached_property
    def floors(self) -> Leaks:
        """How well the other true labels predict this one. No useful complement can tell less."""
        seen, unseen = (np.delete(split.labels, self.site.columns, axis=1) for split in (self.train, self.held_out))
        names = [LINEAR] if self.source.answers else list(PROBES)
        return {("labels", *key): aucs for key, aucs in self.prober.probe(names, seen, unseen).items()}

    @property
    def floor(self) -> np.ndarray:
        return largest(*(aucs[0] for aucs in self.floors.values()))

    def layers(self, model: Model) -> list[Layer]:
        """A model's layer on the training rows and on the held-out ones."""
        return [Layer(model, self.site, split, self.source.answers) for split in (self.train, self.held_out)]

    def readable(self, layers: Sequence[Layer]) -> dict[str, list[np.ndarray]]:
        """What probes read of a layer on the training and on the held-out rows."""
        found = {"complement": [outside([self.site], one.h) for one in layers], "layer": [one.h for one in layers]}
        if self.source.settings.pretrained:
            found["other tokens"] = [one.beside for one in layers]
        return found

    def surface_coverage(self, z: jax.Array | np.ndarray) -> np.ndarray:
        return np.asarray(_surface_coverage(self.site, z, self.y, self.bootstrap.weights), float)

    @cached_property
    def anchor_coverage(self) -> np.ndarray:
        """The surface coverage of as many exact anchors as there are held-out rows."""
        return self.surface_coverage(jax.jit(self.site.shell.sample)(jax.random.key(0), self.y))


_surface_coverage = jax.jit(
    lambda site, z, y, weights: jax.vmap(lambda draw: site.shell.surface_coverage(z, y, draw), 1)(weights),
    static_argnums=0,
)
