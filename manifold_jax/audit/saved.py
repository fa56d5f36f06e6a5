"""`audit.json`. It counts only for the weights that it judged, and under the rules that judged them."""

import hashlib
import json
import logging
import os
from contextlib import suppress
from pathlib import Path

import jax
import numpy as np

from manifold_jax.audit.results import Audit, SeedAudit
from manifold_jax.audit.rules import VERSION
from manifold_jax.folders import written
from manifold_jax.run import Run, load, load_splits

log = logging.getLogger(__name__)

FILE = "audit.json"


def digest(run: Run) -> str:
    """Of a run's weights."""
    found = hashlib.sha256()
    for leaf in jax.tree.leaves(run.params):
        found.update(np.ascontiguousarray(leaf).data)
    return found.hexdigest()


def saved_audit(folder: str | os.PathLike, run: Run) -> Audit | None:
    """The folder's audit, if it is whole and speaks of this run under today's rules."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        audit = json.loads(Path(folder, FILE).expanduser().read_bytes())
        results = [one for one in audit["results"] if one.keys() == SeedAudit.__required_keys__]
        judged = [(one["feature"], one["seed"]) for one in results]
        whole = audit.keys() == Audit.__required_keys__ and judged == [(f, s) for f in run.features for s in run.seeds]
        if whole and (audit["rules"], audit["split"], audit["weights"]) == (VERSION, "test", digest(run)):
            return audit
    return None


def current_audit(folder: str | os.PathLike, run: Run) -> Audit:
    """For any stage of the run in a folder: the saved audit if it counts, or else a fresh one. Nothing is written."""
    if audit := saved_audit(folder, run):
        return audit
    from manifold_jax.audit.examine import audit_run  # late, so that a saved audit needs no scikit-learn

    log.info("%s has no saved audit of stage %s under today's rules, so it is audited afresh.", folder, run.stage)
    return audit_run(run, load_splits(folder))


def load_audit(folder: str | os.PathLike) -> Audit:
    """The audit that was saved with a run, or a fresh one if that is missing, damaged or under other rules."""
    return current_audit(folder, load(folder))


def save_audit(folder: Path, audit: Audit) -> None:
    """A different audit that the folder holds is kept, under a name of its own."""
    path, new = folder / FILE, json.dumps(audit, indent=1).encode()
    old = path.read_bytes() if path.exists() else None
    if old == new:
        return
    if old:
        path.replace(folder / f"audit-outdated-{hashlib.sha256(old).hexdigest()[:8]}.json")
    with written(path) as file:
        file.write(new)
