"""One model as files that other tools read."""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, SupportsIndex

import jax
import jax.export
import numpy as np

from manifold_jax import geometry
from manifold_jax.codes import Site
from manifold_jax.data import Dataset
from manifold_jax.folders import check_empty, output_path, staged
from manifold_jax.measure.results import PASS, VERDICTS
from manifold_jax.measure.rules import VERSION
from manifold_jax.measure.verdict import seed_verdicts
from manifold_jax.models import Model
from manifold_jax.networks import GPT2, MLP, Transformer, Tree
from manifold_jax.networks.mlp import ordered
from manifold_jax.precision import single_precision
from manifold_jax.store.manifest import kind_json
from manifold_jax.store.pretrained import save_tensors, write_card, write_stock
from manifold_jax.store.record import Record, Source

log = logging.getLogger(__name__)

PLATFORMS = ("cpu", "cuda", "tpu")


@single_precision()
def export_run(
    folder: Source, out: str | os.PathLike, seed: SupportsIndex | None = None, stage: str | None = None
) -> None:
    """Write a model, its activations and its ground truth in `out`, which must be new or empty.

    `folder` is a run's, or a planted model. The seed is by default the first with the best verdict.
    """
    check_empty(path := output_path(out))
    record = Record.of(folder)
    model, verdict = _chosen(record, stage, seed)
    network, arrays = model.network, [_frame(site, model.settings.width) for site in model.sites]
    truth: dict[str, Any] = {"stage": model.stage, "seed": model.seed, "encoder": model.settings.encoder}
    truth |= {"network": None, "verdict": verdict, "audit_rules": VERSION, "jax_version": jax.__version__}
    truth["features"] = [described(site) | {"module": None} for site in model.sites]
    with staged(path) as new:
        if isinstance(network, Transformer):
            truth["network"] = network.pretrained.name
            for site, feature in zip(model.sites, truth["features"], strict=True):
                feature |= {"module": f"{network.module}.{site.layer}", "token": "last" if network.token else "first"}
            if isinstance(network, GPT2):
                for feature in truth["features"]:
                    feature |= {"column": None, "outputs": None}
                truth["features"][0]["outputs"] = network.words.tolist()
            write_stock(new, model, network)
            write_card(new, model, network, truth)
        else:
            h, module = _write_dense(new, model, record.data)
            arrays = [one | places(site, h) for site, one in zip(model.sites, arrays, strict=True)]
            truth["features"] = [feature | {"module": module} for feature in truth["features"]]
        np.savez(new / "truth.npz", **{f"{name}_{i}": a for i, one in enumerate(arrays) for name, a in one.items()})
        (new / "truth.json").write_text(json.dumps(truth, indent=1, default=str))


def _write_dense(out: Path, model: Model, data: Dataset) -> tuple[np.ndarray, str | None]:
    """A network on vectors, with its activations. Returns its layer, and the module whose output that is."""
    rows, network, module = activations(model, data), model.network, None
    if isinstance(network, MLP):
        save_tensors(out / "tail.safetensors", sequential(ordered(model.params)[-2:]))
        if not network.charts:
            save_tensors(out / "model.safetensors", sequential(ordered(model.params)))
            module = str(2 * len(model.params) - 5)  # the ReLU before the tail
    np.savez(out / "activations.npz", **rows, logits=np.asarray(model.tail(rows["x"])))
    if data.train.texts:
        (out / "texts.json").write_text(json.dumps(data.texts))
    (out / "model.jaxexport").write_bytes(_serialised(model))
    return rows["x"], module


def _chosen(record: Record, stage: str | None, seed: SupportsIndex | None) -> tuple[Model, str | None]:
    """One seed and its verdict. A plain network has none."""
    run = record.run(stage)
    model = run.model(seed)
    if not run.features:
        log.warning("Stage %s is a plain network with no audit, so this export is no ground truth.", run.stage)
        return model, None
    verdicts = seed_verdicts(record.audit(stage)["results"])
    if seed is None:
        model = run.model(min(verdicts, key=lambda one: VERDICTS.index(verdicts[one])))
    if verdicts[model.seed] == PASS:
        log.info("Seed %d passed its audit.", model.seed)
    else:
        passed = ", ".join(str(one) for one, verdict in verdicts.items() if verdict == PASS)
        remedy = f"These seeds passed: {passed}." if passed else "No seed passed; the audit says why."
        message = "Seed %d did NOT pass its audit (verdict: %s), so this export is no ground truth. %s"
        log.warning(message, model.seed, verdicts[model.seed], remedy)
    return model, verdicts[model.seed]


def activations(model: Model, data: Dataset, site: Site | None = None) -> dict[str, Any]:
    """The layer for every row, in the order train, validation, test. A transformer has one for each site."""
    splits, network = data.splits, model.network.at(site) if site else model.network
    if isinstance(network, Transformer):
        x = network.hidden(model.params, data.texts)
    else:
        x = np.concatenate([np.asarray(model.hidden(split.vectors)) for split in splits.values()])
    return {
        "x": x,
        "labels": np.concatenate([split.labels for split in splits.values()]),
        "label_names": np.array(model.settings.label_names),
        "split": np.repeat(list(splits), [len(split.labels) for split in splits.values()]),
    }


def sequential(layers: Sequence[Tree]) -> dict[str, np.ndarray]:
    """The state of `torch.nn.Sequential(Linear, ReLU, ..., Linear)`."""
    names = {"kernel": "weight", "bias": "bias"}
    return {f"{2 * i}.{names[part]}": np.asarray(a).T for i, layer in enumerate(layers) for part, a in layer.items()}


def described(site: Site) -> dict[str, Any]:
    facts = {"label": site.label, "column": site.column, "outputs": np.r_[site.columns].tolist()}
    facts |= {"classes": site.kind.classes or None, "kind": kind_json(site)}
    facts |= {"shape_name": site.geometry.name, "dimensions": site.dim}
    place = {"channels": site.channels if site.basis is None else None, "offset": site.offset, "gain": site.gain}
    return facts | place | {"scale": site.geometry.scale, "shape": geometry.to_json(site.geometry)}


def places(site: Site, h: np.ndarray) -> dict[str, Any]:
    """Each row's code, its position, and its radius: its distance from the scaffold, or from the shape."""

    def place(row: jax.Array) -> dict[str, jax.Array]:
        return dict(zip(("position", "radius"), site.geometry.locate(site.code(row)), strict=True), code=site.code(row))

    return jax.device_get(jax.jit(lambda h: jax.lax.map(place, h, batch_size=4096))(h))


def _frame(site: Site, width: int) -> dict[str, Any]:
    basis, (anchors, values) = site.directions(width), site.encoding.anchors()
    return {"basis": basis, "origin": site.offset * basis.sum(axis=1), "anchors": anchors, "values": values}


def _serialised(model: Model) -> bytearray:
    def forward(x: jax.Array) -> dict[str, jax.Array]:
        hidden = model.network.below(model.params, x)
        return {"hidden": hidden, "logits": model.network.above(model.params, hidden)}

    x = jax.ShapeDtypeStruct((*jax.export.symbolic_shape("batch"), model.settings.inputs), np.float32)
    return jax.export.export(jax.jit(forward), platforms=PLATFORMS)(x).serialize()
