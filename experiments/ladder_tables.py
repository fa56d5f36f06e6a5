"""Print the tables of docs/results.md from saved runs: `python -m experiments.ladder_tables RUN...`."""

import sys

from manifold_jax.report.tables import markdown, metric_tables
from manifold_jax.store import load_metrics, load_settings

if __name__ == "__main__":
    for folder in sys.argv[1:]:
        print(*map(markdown, metric_tables(load_settings(folder), load_metrics(folder))), sep="\n")
