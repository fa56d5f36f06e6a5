"""One seed of a run as files that other tools read."""

import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, SupportsIndex

import jax
import jax.export
import numpy as np
import safetensors.numpy

from manifold_jax import geometry
from manifold_jax.audit import PASS, current_audit, seed_verdicts
from manifold_jax.audit.results import VERDICTS
from manifold_jax.audit.rules import VERSION
from manifold_jax.data import Dataset
from manifold_jax.folders import check_empty, filled, output_path
from manifold_jax.model import Site
from manifold_jax.precision import single_precision
from manifold_jax.run import Run, load, load_splits

log = logging.getLogger(__name__)

PLATFORMS = ("cpu", "cuda", "tpu")


@single_precision()
def export_run(
    folder: str | os.PathLike, out: str | os.PathLike, seed: SupportsIndex | None = None, stage: str | None = None
) -> None:
    """Write the tail, the activations, the ground truth and the whole model in `out`, which must be new or empty.

    The seed is by default the first with the best verdict.
    """
    check_empty(path := output_path(out))
    run, verdict = _chosen(folder, load(folder, stage), seed)
    data = load_splits(folder)
    rows, sites = activations(run, data), run.model.sites
    with filled(path) as new:
        save_tail(new / "tail.safetensors", torch_tail(run))
        np.savez(new / "activations.npz", **rows, logits=np.asarray(run.tail(rows["x"][None]))[0])
        np.savez(
            new / "truth.npz",
            **{f"{name}_{i}": a for i, s in enumerate(sites) for name, a in places(s, rows["x"]).items()},
        )
        truth = {"stage": run.stage, "seed": run.seeds[0], "encoder": run.settings.encoder}
        truth |= {"verdict": verdict, "audit_rules": VERSION, "jax_version": jax.__version__}
        (new / "truth.json").write_text(json.dumps(truth | {"features": list(map(described, sites))}, indent=1))
        if data.train.texts:
            (new / "texts.json").write_text(
                json.dumps([t for split in data.splits.values() for t in split.texts or ()])
            )
        (new / "model.jaxexport").write_bytes(_serialised(run))


def _chosen(folder: str | os.PathLike, run: Run, seed: SupportsIndex | None) -> tuple[Run, str | None]:
    """One seed and its verdict. A plain network has none."""
    chosen = run.only(seed)
    if not run.features:
        log.warning("Stage %s is a plain network with no audit, so this export is no ground truth.", run.stage)
        return chosen, None
    verdicts = seed_verdicts(current_audit(folder, run)["results"])
    if seed is None:
        chosen = run.only(min(verdicts, key=lambda one: VERDICTS.index(verdicts[one])))
    (number,) = chosen.seeds
    if verdicts[number] == PASS:
        log.info("Seed %d passed its audit.", number)
    else:
        passed = ", ".join(str(one) for one, verdict in verdicts.items() if verdict == PASS)
        remedy = f"These seeds passed: {passed}." if passed else "No seed passed; `manifold-jax audit` says why."
        message = "Seed %d did NOT pass its audit (verdict: %s), so this export is no ground truth. %s"
        log.warning(message, number, verdicts[number], remedy)
    return chosen, verdicts[number]


def activations(run: Run, data: Dataset) -> dict[str, Any]:
    """One seed's layer for every row, in the order train, validation, test."""
    splits = data.splits
    return {
        "x": np.concatenate([np.asarray(run.hidden(split.vectors))[0] for split in splits.values()]),
        "labels": np.concatenate([split.labels for split in splits.values()]),
        "label_names": np.array(run.label_names),
        "split": np.repeat(list(splits), [len(split.labels) for split in splits.values()]),
    }


def torch_tail(run: Run) -> dict[str, np.ndarray]:
    """The state of `Sequential(Linear, ReLU, Linear)`, for a run with one seed."""
    layers = {0: run.params["dense4"], 2: run.params["dense5"]}
    names = {"kernel": "weight", "bias": "bias"}
    return {
        f"{index}.{names[part]}": np.asarray(a)[0].T for index, layer in layers.items() for part, a in layer.items()
    }


def save_tail(path: Path, tail: Mapping[str, np.ndarray]) -> None:
    path.write_bytes(safetensors.numpy.save({name: np.ascontiguousarray(a, np.float32) for name, a in tail.items()}))


def described(site: Site) -> dict[str, Any]:
    shape = site.geometry
    facts = {"label": site.label, "column": site.column, "channels": site.channels}
    return facts | {"offset": shape.offset, "scale": shape.scale, "shape": geometry.to_json(shape)}


def places(site: Site, h: np.ndarray) -> dict[str, Any]:
    """Each row's code, position and radius."""

    def place(row: jax.Array) -> dict[str, jax.Array]:
        return dict(zip(("position", "radius"), site.geometry.locate(site.code(row)), strict=True), code=site.code(row))

    return jax.device_get(jax.jit(lambda h: jax.lax.map(place, h, batch_size=4096))(h))


def _serialised(run: Run) -> bytearray:
    model = run.model.bind({"params": run.seed_params(run.seeds[0])})

    def forward(x: jax.Array) -> dict[str, jax.Array]:
        hidden = model.encode(x)
        return {"hidden": hidden, "logits": model.tail(hidden)}

    x = jax.ShapeDtypeStruct((*jax.export.symbolic_shape("batch"), run.settings.inputs), np.float32)
    return jax.export.export(jax.jit(forward), platforms=PLATFORMS)(x).serialize()
