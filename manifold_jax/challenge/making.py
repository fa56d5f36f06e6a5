"""From an audited seed to a challenge's two folders."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from manifold_jax.challenge.disguise import disguise, disguised_tail, lookalikes
from manifold_jax.challenge.public import ABOUT, FORMAT, MODEL, SAELENS, TAIL, TEXTS, check_track
from manifold_jax.challenge.saelens import write_cache
from manifold_jax.codes import Site
from manifold_jax.data import Dataset
from manifold_jax.errors import ManifoldError
from manifold_jax.folders import check_empty, output_path, staged
from manifold_jax.measure import PASS
from manifold_jax.measure.verdict import remedies
from manifold_jax.models import Model
from manifold_jax.networks import Transformer
from manifold_jax.networks.mlp import ordered
from manifold_jax.precision import single_precision
from manifold_jax.store import manifest
from manifold_jax.store.export import activations, described, places, sequential
from manifold_jax.store.pretrained import save_tensors, write_stock
from manifold_jax.store.record import Record, Source

NARROWEST = 10  # directions; in fewer, submitting all of them scores an F1 of a half or more


@single_precision()
def make(
    folder: Source,
    out: str | os.PathLike,
    seed: int | None = None,
    feature: str | None = None,
    secret: str | int | None = None,
    track: str = "weights",
) -> None:
    """Write `out/public` and `out/answer`. On the track "activations", the weights go with the answer.

    The built-in network's layer is disguised, by the system's randomness unless there is a `secret`. A transformer's
    stays as it is, so that an SAE of the exported model fits it.
    """
    check_track(track)
    check_empty(path := output_path(out))
    record = Record.of(folder)
    if record.settings.modules:
        raise ManifoldError("A folder cannot hold your own Flax modules. Plant in our network, a BERT or a GPT-2.")
    model = record.run().model(seed)
    site, network = model.site(feature), model.network
    _check_passed(record, model.seed, site.label)
    rows = activations(model, record.data, site)
    known, truth = places(site, rows["x"]), described(site) | {"seed": model.seed}
    heads = model.settings.heads_beside(site)
    about: dict[str, Any] = {"format": FORMAT, "track": track, "hook": "layer"}
    about["labels"] = [{"label": one.label, "column": one.column, "kind": manifest.kind_json(one)} for one in heads]

    with staged(path) as new:
        public, answer = new / "public", new / "answer"
        weights = public if track == "weights" else answer
        public.mkdir()
        answer.mkdir()
        if isinstance(network, Transformer):
            (weights / MODEL).mkdir()
            write_stock(weights / MODEL, model, network)
            (weights / TEXTS).write_text(json.dumps(record.data.texts))
            known["basis"], about["hook"] = site.directions(network.width), f"{network.module}.{site.layer}"
            truth |= {"run_format": manifest.FORMAT, "settings": manifest.to_json(model.settings)}
        else:
            words = None if secret is None else list(hashlib.sha256(f"{track} {secret}".encode()).digest())
            crowded = track == "activations" and site.binary
            rng = np.random.default_rng(words)
            rows["x"], change = _hidden(model, site, record.data, rows["x"], crowded, rng, weights / TAIL)
            known |= change
        np.savez(public / "activations.npz", **rows, target=site.column, dim=site.dim)
        write_cache(public / SAELENS, about["hook"], rows["x"][rows["split"] == "train"])
        (public / ABOUT).write_text(json.dumps(about, indent=1))
        np.savez(answer / "truth.npz", **known)
        (answer / "truth.json").write_text(json.dumps(truth, indent=1))


def _check_passed(record: Record, seed: int, label: str) -> None:
    results = [result for result in record.audit()["results"] if result["feature"] == label]
    (own,) = (result for result in results if result["seed"] == seed)
    if own["verdict"] != PASS:
        passed = ", ".join(str(result["seed"]) for result in results if result["verdict"] == PASS)
        remedy = f"Choose a seed that passed: {passed}." if passed else "No seed passed, so train another run."
        reasons = [check["finding"] for check in own["checks"] if check["verdict"] == own["verdict"]]
        why = " ".join(reasons + remedies(own["checks"])) if reasons else own["summary"]
        raise ManifoldError(f"Seed {seed} did not pass its audit, so it is no ground truth. {remedy} {why}")


def _hidden(
    model: Model, site: Site, data: Dataset, h: np.ndarray, crowded: bool, rng: np.random.Generator, tail: Path
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Write the tail, and return the public layer and its disguise."""
    change, own = disguise(h, site.channels, rng), h.shape[1]
    if (width := len(change.basis)) < NARROWEST:
        raise ManifoldError(
            f"The layer varies in only {width} directions, {site.dim} of which are the code, so the whole layer would "
            f"score an F1 of {2 * site.dim / (width + site.dim):.2f}. A challenge needs {NARROWEST}. "
            "Train it again, with a larger --width."
        )
    if crowded:
        inputs = np.concatenate([split.vectors for split in data.splits.values()])
        h = np.hstack([h, lookalikes(h[:, site.channels], h, inputs, rng)])
        change = disguise(h, site.channels, rng)
    x = ((h - change.centre) @ change.forward).astype(np.float32)
    change = change._replace(
        centre=change.centre[:own], forward=change.forward[:own], backward=change.backward[:, :own]
    )
    save_tensors(tail, disguised_tail(sequential(ordered(model.params)[-2:]), change))
    return x, change._asdict()
