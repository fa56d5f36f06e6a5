"""What only the scorer sees: where the code lies, its shape, and the network above it."""

import json
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from manifold_jax import geometry
from manifold_jax.challenge.public import MODEL, REMEDY, TEXTS, Public, load_public, read_tail
from manifold_jax.challenge.trial import Trial
from manifold_jax.codes import Site
from manifold_jax.codes.facts import Answers
from manifold_jax.data import Split
from manifold_jax.encoder.settings import WEIGHTS
from manifold_jax.measure.layers import Layer
from manifold_jax.models import Model
from manifold_jax.networks import Transformer
from manifold_jax.store import manifest, reading
from manifold_jax.store.pretrained import stock_params

STREAMED = 200  # the most test rows of each class that pass through a transformer
WHOLE = f"Give the folder that holds both public and answer. {REMEDY}"


def true_basis(folder: str | os.PathLike) -> np.ndarray:
    """The oracle's submission."""
    with reading(path := Path(folder, "answer", "truth.npz").expanduser(), WHOLE), np.load(path) as file:
        return file["basis"]


@dataclass(frozen=True, eq=False)
class Answer:
    folder: Path
    public: Public
    basis: np.ndarray
    codes: np.ndarray  # of all rows
    site: Site  # for its label and shape. Its place is `basis`.
    truth: dict[str, Any]

    @staticmethod
    def load(folder: str | os.PathLike) -> "Answer":
        public, basis, own = load_public(folder), true_basis(folder), Path(folder, "answer").expanduser()
        with reading(path := own / "truth.npz", WHOLE), np.load(path) as file:
            codes = file["code"]
            if (len(codes), len(basis)) != public.rows.vectors.shape:
                raise ValueError("the answer is another challenge's")
        with reading(path := own / "truth.json", WHOLE):
            truth, head = json.loads(path.read_bytes()), public.head
            site = Site(head.label, head.column, geometry.from_json(truth["shape"]), kind=head.kind)
        return Answer(own, public, basis, codes, site, truth)

    @cached_property
    def reader(self) -> np.ndarray:
        """`[width, dim]`: from a change in the layer to the change in the code."""
        inside = self.public.rows.vectors @ self.basis.astype(float)
        return self.basis @ np.linalg.lstsq(inside - inside.mean(axis=0), self.codes - self.codes.mean(axis=0))[0]

    def code(self, x: np.ndarray) -> np.ndarray:
        return (x - self.public.rows.vectors[0]) @ self.reader + self.codes[0]

    def along_the_shape(self, x: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The oracle's steering."""
        z = self.code(x).astype(np.float32)
        moved = np.asarray(self.site.encoding.steered(*map(self.site.kind.number, (z, wanted))))
        return x + (moved - z) @ np.linalg.pinv(self.reader)

    @cached_property
    def trial(self) -> Trial:
        """On test rows."""
        public = self.public
        weights = public.folder if public.track == "weights" else self.folder
        if "settings" not in self.truth:
            return public.trial("test", read_tail(weights))
        model, rows = self._transformer(weights / MODEL), public.picked("test", STREAMED)
        with reading(weights / TEXTS, REMEDY):
            held_out = Split(public.rows.labels, tuple(json.loads((weights / TEXTS).read_bytes()))).take(rows)
        seen = public.rows.labels[public.split == "train"]
        answers = Answers(model.site(), seen) if model.settings.causal else None
        layer = Layer(model, model.site(public.head.label), held_out, answers)
        return Trial(public.rows.vectors[rows], held_out.labels, public.head, public.heads, layer.tail)

    def _transformer(self, folder: Path) -> Model:
        with reading(self.folder / "truth.json", WHOLE):
            settings = manifest.from_json(self.truth["settings"], self.truth["run_format"], folder.absolute())
        assert settings.pretrained
        with reading(path := folder / WEIGHTS, REMEDY):  # no cache may take it for another model
            planted = replace(settings.pretrained, revision=f"{path.absolute()} {path.stat().st_mtime_ns}")
        settings, stage = replace(settings, pretrained=planted), settings.stages[-1]
        network = settings.network(stage)
        assert isinstance(network, Transformer)
        return Model(stock_params(network), {}, settings, stage.name)
