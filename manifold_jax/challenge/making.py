"""From an audited seed to a challenge's two folders."""

import hashlib
import json
import os

import numpy as np

from manifold_jax.challenge.disguise import disguise, disguised_tail
from manifold_jax.errors import ManifoldError
from manifold_jax.folders import check_empty, output_path, staged
from manifold_jax.measure import PASS
from manifold_jax.measure.verdict import remedies
from manifold_jax.networks.mlp import ordered
from manifold_jax.store.export import activations, described, places, save_tensors, sequential
from manifold_jax.store.record import Record, Source

NARROWEST = 10  # directions; in fewer, submitting all of them scores an F1 of a half or more


def make(
    folder: Source,
    out: str | os.PathLike,
    seed: int | None = None,
    feature: str | None = None,
    secret: str | int | None = None,
) -> None:
    """Write `out/public` and `out/answer`. Without a `secret`, the rotation comes from the system's randomness."""
    check_empty(path := output_path(out))
    record = Record.of(folder)
    if record.settings.modules or record.settings.pretrained:
        raise ManifoldError("A challenge ships the tail as dense layers, so it needs the built-in network.")
    for one in record.settings.sites:
        if not one.binary:
            raise ManifoldError(f"A challenge scores yes-or-no labels, and {one.label} is not one. Plant only those.")
    model = record.run().model(seed)
    site = model.site(feature)
    results = [result for result in record.audit()["results"] if result["feature"] == site.label]
    (own,) = (result for result in results if result["seed"] == model.seed)
    if own["verdict"] != PASS:
        passed = ", ".join(str(result["seed"]) for result in results if result["verdict"] == PASS)
        remedy = f"Choose a seed that passed: {passed}." if passed else "No seed passed, so train another run."
        reasons = [check["finding"] for check in own["checks"] if check["verdict"] == own["verdict"]]
        why = " ".join(reasons + remedies(own["checks"])) if reasons else own["summary"]
        raise ManifoldError(f"Seed {own['seed']} did not pass its audit, so it is no ground truth. {remedy} {why}")

    rng = np.random.default_rng(None if secret is None else list(hashlib.sha256(str(secret).encode()).digest()))
    rows = activations(model, record.data)
    h, change = rows["x"], disguise(rows["x"], site.channels, rng)
    if (width := len(change.basis)) < NARROWEST:
        raise ManifoldError(
            f"The layer varies in only {width} directions, {site.dim} of which are the code, so the whole layer would "
            f"score an F1 of {2 * site.dim / (width + site.dim):.2f}. A challenge needs {NARROWEST}. "
            "Train it again, with a larger --width."
        )
    with staged(path) as new:
        for name in "public", "answer":
            (new / name).mkdir()
        rows["x"] = ((h - change.centre) @ change.forward).astype(np.float32)
        np.savez(new / "public" / "activations.npz", **rows, target=site.column, dim=site.dim)
        tail = disguised_tail(sequential(ordered(model.params)[-2:]), change, rng)
        save_tensors(new / "public" / "tail.safetensors", tail)
        np.savez(new / "answer" / "truth.npz", **change._asdict(), **places(site, h))
        (new / "answer" / "truth.json").write_text(json.dumps(described(site) | {"seed": model.seed}, indent=1))
