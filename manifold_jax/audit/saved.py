"""`audit.json`."""

import json
import os
from pathlib import Path

from manifold_jax.audit.results import Audit
from manifold_jax.folders import written
from manifold_jax.run import reading

FILE = "audit.json"


def save_audit(folder: Path, audit: Audit) -> None:
    with written(folder / FILE) as file:
        file.write(json.dumps(audit, indent=1).encode())


def load_audit(folder: str | os.PathLike) -> Audit:
    """The audit that was saved with a run, or a fresh one if none was."""
    path = Path(folder, FILE).expanduser()
    if not path.exists():
        from manifold_jax.audit.examine import audit_run  # late, so that a saved audit needs no scikit-learn

        return audit_run(folder)
    with reading(path, "Delete it, and the run will be audited again."):
        return json.loads(path.read_bytes())
