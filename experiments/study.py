"""What the quality experiments share: their data, and one audited training without a folder."""

import argparse
from collections.abc import Mapping, Sequence

import numpy as np

import manifold_jax as mj
from manifold_jax import workflow
from manifold_jax.cli.runtime import configure_jax
from manifold_jax.recipes import STAGES, Stage
from manifold_jax.training import fit, training_material

EMOTIONS = ["gratitude", "admiration", "amusement", "anger", "curiosity", "love", "sadness", "neutral"]


def sources(description: str, *names: str) -> argparse.Namespace:
    """Read where BlueDot's data and the named data sets are, and set up JAX as the commands do."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--bluedot", default="bluedot", metavar="FOLDER", help="default: download it")
    for name in names:
        parser.add_argument(f"--{name}", required=True, metavar="FOLDER")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    configure_jax()
    return arguments


def study(
    data: mj.Dataset, plant: Mapping[str, str], seeds: int, split: str, stage: Stage = STAGES["sealed"]
) -> dict[str, dict[str, list[float]]]:
    """For each feature, each figure of the audit over seeds. Interchange is that of the balanced pairs."""
    settings, data = workflow.plan(data, plant, [stage], workflow.Options(seeds=seeds))
    run = fit(settings, stage, training_material(data, settings))[0]
    pairs = {(m.feature, m.seed): m.value for m in mj.evaluate(run, data, split) if m.metric == "interchange"}
    found: dict[str, dict[str, list[float]]] = {feature: {} for feature in plant}
    for result in mj.audit_run(run, data, split)["results"]:
        feature = result["feature"]
        figures = result["health"] | {check["name"]: check["figure"]["value"] for check in result["checks"]}
        figures |= {
            "interchange": pairs[feature, result["seed"]],
            "floor_top": result["floor"]["high"],
            "flips_of_another_feature": max(result["flips"][other] * (other != feature) for other in plant),
            "passed": result["verdict"] == "pass",
        }
        for name, value in figures.items():
            found[feature].setdefault(name, []).append(value)
    return found


def median(values: Sequence[float]) -> str:
    return f"{np.median(values):.3f}"
