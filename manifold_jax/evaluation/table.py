"""`metrics.csv`."""

import csv
import io
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from manifold_jax.folders import written
from manifold_jax.run import load_settings, reading

FILE = "metrics.csv"


class Measurement(NamedTuple):
    """One row of `metrics.csv`."""

    stage: str
    seed: int
    feature: str
    metric: str
    value: float


def save_metrics(folder: Path, rows: Iterable[Measurement]) -> None:
    """A label name that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = io.StringIO()
    safe = (row._replace(feature=re.sub(r"^(?=[=+\-@\t\r'])", "'", row.feature)) for row in rows)
    csv.writer(text, lineterminator="\n").writerows([Measurement._fields, *safe])
    with written(folder / FILE) as file:
        file.write(text.getvalue().encode())


def load_metrics(folder: str | os.PathLike) -> list[Measurement]:
    """The test metrics of the run in a folder."""
    load_settings(folder)  # refuses a folder that is no run
    path = Path(folder, FILE).expanduser()
    with reading(path, "Run the command that made the run again."):
        text = path.read_bytes().decode()
        if not text.endswith("\n"):
            raise EOFError
        _, *rows = csv.reader(io.StringIO(text, newline=""))
        return [
            Measurement(stage, int(seed), feature.removeprefix("'"), metric, float(value))
            for stage, seed, feature, metric, value in rows
        ]
