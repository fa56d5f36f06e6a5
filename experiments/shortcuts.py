"""Hold every label-free statistic to its bar on the activations track. It exits with 1 if one passes the bar."""

import argparse
import sys
import tempfile
from pathlib import Path

import manifold_jax as mj
from experiments.leaderboard import STATISTICS, passing, shortcuts
from manifold_jax.cli.runtime import configure_jax
from manifold_jax.report.tables import Table, markdown
from manifold_jax.workflow.suite import Task

BAR = 0.3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=["sphere", "helix", "torus", "trefoil"])
    parser.add_argument("--data", help="default: the built-in corpus")
    parser.add_argument("--feature", default="country")
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    configure_jax()
    data, rows, highest = mj.load_data(given.data, targets=[given.feature]), [], []
    for shape in given.shapes:
        found: dict[str, list] = {"activations": [], "weights": []}
        with tempfile.TemporaryDirectory() as scratch:
            for seed in passing(data, Task(given.data, given.feature, shape), given.seeds, run := Path(scratch)):
                for track, own in found.items():
                    mj.challenge.make(run, run / f"{track}-{seed}", seed, secret=f"{shape} {seed}", track=track)
                    own.append(shortcuts(run / f"{track}-{seed}"))
        for track, own in found.items():
            worst = [max((one[word] for one in own), default=1.0) for word in STATISTICS]
            rows.append([shape, track, str(len(own)), *(f"{f1:.2f}" for f1 in worst)])
            highest += worst * (track == "activations")
    print(markdown(Table("The highest F1 of any seed", ["shape", "track", "seeds", *STATISTICS], rows)))
    return int(max(highest) > BAR)


if __name__ == "__main__":
    sys.exit(main())
