"""Which probes read what, for one label. It imports no jax and holds no model, so another process can run it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import joblib
import numpy as np
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

from manifold_jax.measure.intervals import Bootstrap
from manifold_jax.measure.probes import LINEAR, PROBES, WHITENED, probe

WORTH = 6  # jobs, under which starting processes costs more than it saves
MOST_WORKERS = 8

Leaks = dict[tuple[str, str, str], np.ndarray]  # by what a probe reads, its model and the rows that it is fitted on
Readable = Mapping[str, Sequence[np.ndarray]]  # what probes read, on the training and on the held-out rows


@dataclass(frozen=True)
class Prober:
    train_y: np.ndarray
    y: np.ndarray  # the strata of the training and of the held-out rows
    questions: np.ndarray
    radial: bool
    transformer: bool

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.y)

    def probe(self, names: Iterable[str], seen: np.ndarray, unseen: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
        """Draws of each probe's AUC for the label and then, if it has over two strata, for each against the rest."""
        own = self.questions
        single = np.eye(len(own), len(own) * (len(own) > 2), dtype=bool)
        both, places = np.unique(np.hstack([own, single]), axis=1, return_inverse=True)
        found = {}
        for key, aucs in probe(names, seen, self.train_y, unseen, self.bootstrap, both).items():
            asked, each = np.split(aucs[places], [own.shape[1]])
            found[key] = aucs = np.vstack([asked.mean(axis=0), each])
            if key[1] == "train":  # one that is reliably wrong has read the label too
                found[key] = np.where(aucs[:, :1] < 0.5, 1 - aucs, aucs)
        return found

    def leaks(self, readable: Readable) -> Leaks:
        """Every probe's AUC. In a transformer, where nothing is claimed of them, only the linear one is run."""
        names = {"complement": [*PROBES, WHITENED], "layer": [LINEAR, WHITENED] * self.radial}
        if self.transformer:
            names = {"complement": [LINEAR], "layer": [LINEAR] * self.radial, "other tokens": [LINEAR]}
        with threadpool_limits(1):
            return {
                (reads, *key): auc
                for reads, rows in readable.items()
                for key, auc in self.probe(names[reads], *rows).items()
            }

    def nulls(self, readable: Readable) -> Leaks:
        """`leaks`, with the rows shuffled against their labels."""
        rng = np.random.default_rng(0)
        orders = [rng.permutation(len(y)) for y in (self.train_y, self.y)]
        return self.leaks(
            {reads: [one[order] for one, order in zip(rows, orders, strict=True)] for reads, rows in readable.items()}
        )


def _at_once(job: Callable, *given: Any) -> Future:
    (done := Future[Any]()).set_result(job(*given))
    return done


def workers(jobs: int) -> tuple[Callable[..., Future], int]:
    """A `submit`, and how many jobs to give it ahead of need. Probes hold Python's lock, so threads would not do."""
    count = min(joblib.cpu_count(), MOST_WORKERS)
    if jobs < WORTH or count < 2:
        return _at_once, 0
    return get_reusable_executor(count, timeout=10).submit, 3 * count
