"""Every baseline and shortcut on four shapes, and the comparison of steering methods."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

import manifold_jax as mj
from manifold_jax import challenge
from manifold_jax.cli.runtime import configure_jax
from manifold_jax.report.tables import Table, markdown

SHAPES = ("sphere", "helix", "torus", "trefoil")
METHODS = challenge.BASELINES | {f"no labels: {name}": trick for name, trick in challenge.SHORTCUTS.items()}


def cell(values: list[float]) -> str:
    return f"{np.median(values):.2f} ({min(values):.2f} to {max(values):.2f})" if values else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="default: the built-in corpus")
    parser.add_argument("--feature", default="country")
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    configure_jax()
    data = mj.embed_dataset(mj.load_data(given.data, targets=[given.feature]))
    found: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as scratch:
            run = Path(scratch, "run")
            mj.train(data, {given.feature: shape}, run, seeds=given.seeds)
            for result in tqdm(mj.load_audit(run)["results"], desc=shape, disable=None, leave=False):
                seed, folder = result["seed"], Path(scratch, str(result["seed"]))
                if result["verdict"] != "pass":
                    print(f"Seed {seed} on the {shape} did not pass its audit, so it makes no challenge.\n")
                    continue
                challenge.make(run, folder, seed, secret=f"{shape} {seed}")
                public, steering = challenge.load_public(folder), challenge.compare_steering(run, seed)
                bases = {"oracle": challenge.true_basis(folder)} | {name: f(public) for name, f in METHODS.items()}
                scores = {name: challenge.score(folder, basis) for name, basis in bases.items()}
                for name, figures in (scores | {f"steer: {name}": row for name, row in steering.items()}).items():
                    for measure, value in figures.items():
                        found[name, shape, measure].append(value)

    def table(title: str, names: list[str], measures: dict[str, str]) -> str:
        rows = [
            [name.removeprefix("steer: "), *("\n".join(cell(found[name, s, m]) for m in measures) for s in SHAPES)]
            for name in names
        ]
        title = f"{title}. Each cell gives {', then '.join(measures.values())}: median and range of {given.seeds} seeds"
        return markdown(Table(title, ["method", *SHAPES], rows))

    ranked = sorted(["oracle", *METHODS], key=lambda name: -np.mean([v for s in SHAPES for v in found[name, s, "f1"]]))
    print(table("Finding the subspace", ranked, {"f1": "F1", "interchange": "interchange"}))
    measures = {"success": "success", "side_effects": "side effects", "distance": "distance from the data"}
    print(table("Steering", [name for name in dict.fromkeys(key[0] for key in found) if "steer" in name], measures))


if __name__ == "__main__":
    main()
