"""A model's planted layer on some rows, and its outputs when that layer is edited."""

from functools import cached_property
from typing import Any

import numpy as np

from manifold_jax.codes import Site
from manifold_jax.codes.facts import Answers
from manifold_jax.data import Split
from manifold_jax.errors import ManifoldError
from manifold_jax.models import Model, Settings
from manifold_jax.networks import Transformer

STREAMED = 60_000_000  # about the most numbers of a transformer's layer that are held for one set of rows


class Layer:
    """`h` is `[row, width]`. In a transformer that is one token of each text, and the others pass beside it.

    A language model has no outputs for a fact. With its `answers`, a class gets those of the answer that it leads to.
    """

    def __init__(self, model: Model, site: Site, rows: Split, answers: Answers | None = None) -> None:
        self.model, self.site, self._network = model, site, model.network.at(site)
        self._implied = answers.under(site, rows.labels) if answers else None
        if isinstance(self._network, Transformer):
            self.streams = self._network.streams(model.params, rows.texts or ())
            self.h = self._finite(self._network.layer(self.streams))
        else:
            self.h = self._finite(model.hidden(rows.vectors))

    @cached_property
    def code(self) -> np.ndarray:
        return np.asarray(self.site.code(self.h))

    @cached_property
    def outputs(self) -> np.ndarray:
        return self._finite(self.tail(self.h))

    @property
    def beside(self) -> np.ndarray:
        """The sum of each text's other tokens, over its length."""
        sums = np.array([text[:, : self.h.shape[1]].sum(axis=0) for text in self.streams.texts])
        return (sums - self.h) / np.array([[len(text)] for text in self.streams.texts], np.float32)

    def tail(self, h: Any, rows: np.ndarray | None = None) -> np.ndarray:
        """The outputs for an edited layer `[..., n, width]`, beside the other tokens of these rows, or of all."""
        if not isinstance(self._network, Transformer):
            return np.asarray(self.model.tail(h))
        found = self.words(h := np.asarray(h), rows)
        if self._implied is None:
            return found
        rest = self.h - self.code * self.site.gain @ self.site.directions(h.shape[-1]).T
        whose = np.argmin(np.sum(rest**2, axis=1) - 2 * h @ rest.T, axis=-1)  # the row whose other facts it holds
        found[..., -1] = found.min()  # which is taken where no answer is known
        outputs = np.zeros((*h.shape[:-1], len(self.model.settings.label_names)), np.float32)
        outputs[..., self.site.columns] = np.take_along_axis(found, self._implied[whose], axis=-1)
        return outputs

    def words(self, h: Any, rows: np.ndarray | None = None) -> np.ndarray:
        """What a transformer itself gives for `tail`."""
        assert isinstance(self._network, Transformer)
        h, rows = np.asarray(h), np.arange(len(self.h)) if rows is None else rows
        beside = self.streams.take(np.broadcast_to(rows, h.shape[:-1]).ravel())
        return self._network.onward(self.model.params, beside, h.reshape(-1, h.shape[-1])).reshape(*h.shape[:-1], -1)

    def _finite(self, computed: Any) -> np.ndarray:
        if not np.isfinite(values := np.asarray(computed)).all():
            raise ManifoldError(
                f"Seed {self.model.seed} of stage {self.model.stage} gives values that are not finite, so it cannot be "
                "measured. Check the vectors for huge values, or train it again."
            )
        return values


def affordable(settings: Settings, rows: Split, most: int) -> int:
    """So many rows of each of two classes, or fewer where a transformer's texts are long."""
    network = settings.network(settings.stages[-1])
    if not isinstance(network, Transformer):
        return most
    tokens = network.sizes((rows.texts or ())[:: 1 + len(rows.labels) // 200]).mean()
    return min(most, max(100, int(STREAMED / (2 * tokens * network.width))))
