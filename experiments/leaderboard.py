"""Every baseline, shortcut and installed peer on the built-in network's challenges: one table for each track."""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.manifold import Isomap
from tqdm import tqdm

import manifold_jax as mj
from experiments import peers
from manifold_jax import challenge
from manifold_jax.challenge.public import TRACKS
from manifold_jax.challenge.scored import HEADLINES
from manifold_jax.cli.runtime import configure_jax
from manifold_jax.report.tables import Table, markdown
from manifold_jax.workflow.suite import TASKS, Task

OWN = {name: task for name, task in TASKS.items() if not task.network} | {"torus": Task(None, "country", "torus")}
STATISTICS = "variance", "kurtosis", "skewness", "sparsity", "range", "steps"


def passing(data: mj.Dataset, task: Task, seeds: int, run: Path) -> Iterator[int]:
    """Train a run, and yield the seeds that can make a challenge."""
    mj.train(data, {task.label: task.shape}, run, seeds=seeds)
    for result in mj.load_audit(run)["results"]:
        if result["verdict"] == "pass":
            yield result["seed"]
        else:
            print(f"Seed {result['seed']} on the {task.shape} did not pass its audit, so it makes no challenge.\n")


def shortcuts(folder: Path) -> dict[str, float]:
    """For each statistic, the best F1 of its variants and of either end of its ranking."""
    public = challenge.load_public(folder)
    found = {name: challenge.score(folder, trick(public))["f1"] for name, trick in challenge.SHORTCUTS.items()}
    return {word: max(f1 for name, f1 in found.items() if word in name) for word in STATISTICS}


def isomap(public: challenge.Public) -> dict[str, np.ndarray]:
    return {"coordinates": Isomap(n_components=public.dim).fit_transform(public.rows.vectors[public.split == "test"])}


def scores(folder: Path, methods: Mapping[str, Any], controls: list[str]) -> Iterator[tuple[tuple[str, str], float]]:
    """By kind of submission and method."""
    public, ends = challenge.load_public(folder), (challenge.oracles(folder), challenge.random_controls(folder))
    given = [(name, end[kind]) for name, end in zip(("oracle", "random"), ends, strict=True) for kind in controls]
    for name, submission in given + [(name, method(public)) for name, method in methods.items()]:
        found = challenge.score(folder, submission)
        yield (found["submission"], name), found[HEADLINES[found["submission"]][0]]


def table(track: str, found: Mapping[tuple[str, str], Mapping[str, list[float]]], names: list[str]) -> str:
    def rank(key: tuple[str, str]) -> tuple[int, float]:
        return list(HEADLINES).index(key[0]), -np.mean([np.median(values) for values in found[key].values()])

    rows = [
        [method, HEADLINES[kind][1], *(f"{np.median(found[kind, method].get(name, np.nan)):.2f}" for name in names)]
        for kind, method in sorted(found, key=rank)
    ]
    return markdown(Table(f"The {track} track, as the median of seeds", ["method", "figure", *names], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(OWN), metavar=",".join(OWN))
    parser.add_argument("--data", help="for the sphere, trefoil and torus (default: the built-in corpus)")
    parser.add_argument("--feature", default="country", help="their label")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write each seed's figures here")
    given, start = parser.parse_args(), time.perf_counter()
    if unknown := set(given.only) - set(OWN):
        parser.error(f"--only has {', '.join(unknown)}; choose from {', '.join(OWN)}")
    configure_jax()
    theirs, absent = peers.installed()
    if absent:
        print(f"Skipping {', '.join(absent)}: not installed. `pip install '.[peers]'` has them.\n")
    methods = {"activations": challenge.BASELINES | {"Isomap": isomap}, "weights": challenge.WITH_WEIGHTS}
    found: dict[str, dict] = {track: defaultdict(lambda: defaultdict(list)) for track in TRACKS}
    lines = ["track,challenge,seed,submission,method,value"]
    for name in tqdm(given.only, disable=None, leave=False):
        task = OWN[name] if OWN[name].data else OWN[name]._replace(data=given.data, label=given.feature)
        with tempfile.TemporaryDirectory() as scratch:
            for seed in passing(mj.load_data(task.data, targets=[task.label]), task, given.seeds, run := Path(scratch)):
                for track in TRACKS:
                    challenge.make(run, folder := run / f"{track}-{seed}", seed, secret=f"{name} {seed}", track=track)
                    kinds = ["basis", "steering"] if track == "weights" else ["basis", "coordinates", "latents"]
                    own = dict(scores(folder, methods[track] | theirs[track], kinds))
                    if track == "activations":
                        own |= {("basis", f"no labels: {word}"): f1 for word, f1 in shortcuts(folder).items()}
                    else:
                        lined = list(challenge.compare_steering(run, seed).items())[1:]
                        own |= {("steering", method): figures["success"] for method, figures in lined}
                    for key, value in own.items():
                        found[track][key][name].append(value)
                        lines.append(f"{track},{name},{seed},{key[0]},{key[1]},{value:.3f}")
    for track in TRACKS:
        print(table(track, found[track], given.only))
    if given.csv:
        given.csv.write_text("\n".join(lines) + "\n")
    print(f"This took {(time.perf_counter() - start) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
