"""Print the tables of docs/results.md from saved runs: `python -m experiments.ladder_tables RUN...`."""

import re
import sys

from manifold_jax.report.tables import markdown, metric_tables
from manifold_jax.store import load_metrics, load_settings


def medians(table: str) -> str:
    """With no ranges, and the article's figure in brackets."""
    table = re.sub(r"<br>\([^)]*\)", "", table).replace("median and range", "median")
    return re.sub(r"(?<![\d.])0(?=\.\d)", "", re.sub(r"<br>article (\S+)", r" (\1)", table))


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        tables = metric_tables(load_settings(folder), load_metrics(folder))
        print(*(medians(markdown(table)) for table in tables), sep="\n")
