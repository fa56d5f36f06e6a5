"""From an audited seed to a challenge's two folders."""

import hashlib
import json
import os

import numpy as np

from manifold_jax.audit import PASS, current_audit
from manifold_jax.audit.verdict import remedies
from manifold_jax.challenge.disguise import disguise, disguised_tail
from manifold_jax.errors import ManifoldError
from manifold_jax.export import activations, described, places, save_tail, torch_tail
from manifold_jax.folders import check_empty, filled, output_path
from manifold_jax.run import load, load_splits

NARROWEST = 10  # directions; in fewer, submitting all of them scores an F1 of a half or more


def make(
    folder: str | os.PathLike,
    out: str | os.PathLike,
    seed: int | None = None,
    feature: str | None = None,
    secret: str | int | None = None,
) -> None:
    """Write `out/public` and `out/answer`. Without a `secret`, the rotation comes from the system's randomness."""
    check_empty(path := output_path(out))
    whole = load(folder)
    run = whole.only(seed)
    site = run.site(feature)
    results = [result for result in current_audit(folder, whole)["results"] if result["feature"] == site.label]
    (own,) = (result for result in results if result["seed"] == run.seeds[0])
    if own["verdict"] != PASS:
        passed = ", ".join(str(result["seed"]) for result in results if result["verdict"] == PASS)
        remedy = f"Choose a seed that passed: {passed}." if passed else "No seed passed, so train another run."
        reasons = [check["finding"] for check in own["checks"] if check["verdict"] == own["verdict"]]
        why = " ".join(reasons + remedies(own["checks"])) if reasons else own["summary"]
        raise ManifoldError(f"Seed {own['seed']} did not pass its audit, so it is no ground truth. {remedy} {why}")

    rng = np.random.default_rng(None if secret is None else list(hashlib.sha256(str(secret).encode()).digest()))
    rows = activations(run, load_splits(folder))
    h, change = rows["x"], disguise(rows["x"], site.channels, rng)
    if (width := len(change.basis)) < NARROWEST:
        raise ManifoldError(
            f"The layer varies in only {width} directions, three of which are the code, so the whole layer would score "
            f"an F1 of {6 / (width + 3):.2f}. A challenge needs {NARROWEST}. Train with more labels."
        )
    with filled(path) as new:
        for name in "public", "answer":
            (new / name).mkdir()
        rows["x"] = ((h - change.centre) @ change.forward).astype(np.float32)
        np.savez(new / "public" / "activations.npz", **rows, target=site.column)
        save_tail(new / "public" / "tail.safetensors", disguised_tail(torch_tail(run), change, rng))
        np.savez(new / "answer" / "truth.npz", **change._asdict(), **places(site, h))
        (new / "answer" / "truth.json").write_text(json.dumps(described(site) | {"seed": run.seeds[0]}, indent=1))
