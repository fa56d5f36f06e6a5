"""`metrics.csv`, `audit.json` and `report.html`. An audit counts only for the weights and rules that made it."""

import csv
import hashlib
import io
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from shlex import quote

from manifold_jax.folders import written
from manifold_jax.measure.results import Audit, Measurement, SeedAudit
from manifold_jax.measure.rules import VERSION
from manifold_jax.models import Run
from manifold_jax.store.checkpoint import load
from manifold_jax.store.folder import load_settings, reading

METRICS, AUDIT, REPORT = "metrics.csv", "audit.json", "report.html"
OUTDATED = "outdated"


def save_results(
    folder: Path, metrics: Iterable[Measurement] = (), audit: Audit | None = None, report: bytes = b""
) -> None:
    """Those that are given. A different audit that the folder holds is kept, under a name of its own."""
    files = {
        METRICS: metrics and _as_csv(metrics),
        AUDIT: audit and json.dumps(audit, indent=1).encode(),
        REPORT: report,
    }
    for name, content in files.items():
        if not isinstance(content, bytes) or not content:
            continue
        if name == AUDIT and (folder / name).exists() and (old := (folder / name).read_bytes()) != content:
            (folder / name).replace(folder / f"audit-outdated-{hashlib.sha256(old).hexdigest()[:8]}.json")
        with written(folder / name) as file:
            file.write(content)


def _as_csv(rows: Iterable[Measurement]) -> bytes:
    """A label name that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = io.StringIO()
    safe = (row._replace(feature=re.sub(r"^(?=[=+\-@\t\r'])", "'", row.feature)) for row in rows)
    csv.writer(text, lineterminator="\n").writerows([Measurement._fields, *safe])
    return text.getvalue().encode()


def load_metrics(folder: str | os.PathLike) -> list[Measurement]:
    """The test metrics of the run in a folder."""
    load_settings(folder)  # refuses a folder that is no run
    path = Path(folder, METRICS).expanduser()
    with reading(path, "Run the command that made the run again."):
        text = path.read_bytes().decode()
        if not text.endswith("\n"):
            raise EOFError
        _, *rows = csv.reader(io.StringIO(text, newline=""))
        return [
            Measurement(stage, int(seed), feature.removeprefix("'"), metric, float(value))
            for stage, seed, feature, metric, value in rows
        ]


def saved_audit(folder: str | os.PathLike, run: Run) -> Audit | None:
    """The folder's audit, if it is whole and speaks of this run under today's rules."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        audit = json.loads(Path(folder, AUDIT).expanduser().read_bytes())
        results = [one for one in audit["results"] if one.keys() == SeedAudit.__required_keys__]
        judged = [(one["feature"], one["seed"]) for one in results]
        whole = audit.keys() == Audit.__required_keys__ and judged == [(f, s) for f in run.features for s in run.seeds]
        if whole and (audit["rules"], audit["split"], audit["weights"]) == (VERSION, "test", run.digest):
            return audit
    return None


def load_audit(folder: str | os.PathLike) -> Audit:
    """A run's saved audit. If it no longer counts, its figures remain and its verdicts are `outdated`."""
    run = load(folder)
    run.site()  # refuses a plain network
    if audit := saved_audit(folder, run):
        return audit
    remedy = f"To audit the run afresh and save that: manifold-jax report {quote(str(folder))}"
    with reading(path := Path(folder, AUDIT).expanduser(), remedy):
        old, mark = json.loads(path.read_bytes()), {"verdict": OUTDATED}
        note = mark | {"summary": f"This audit is of other rules or weights, and gives no verdict. {remedy}"}
        results = [
            one | note | {"claims": {}, "checks": [check | mark for check in one["checks"]]} for one in old["results"]
        ]
        return old | note | {"results": results}
