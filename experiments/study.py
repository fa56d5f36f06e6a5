"""What the quality experiments share: their data, and one audited training without a folder."""

import argparse
from collections.abc import Mapping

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
    data: mj.Dataset,
    plant: Mapping[str, str],
    seeds: int,
    split: str,
    stage: Stage = STAGES["sealed"],
    audit: bool = True,
) -> dict[str, dict[str, list[float]]]:
    """For each feature, each figure over seeds. The probes are the audit's, which try harder than the metrics'."""
    settings, data = workflow.plan(data, plant, [stage], workflow.Options(seeds=seeds))
    run = fit(settings, stage, training_material(data, settings))[0]
    found: dict[str, dict[str, dict[int, float]]] = {feature: {} for feature in plant}
    for row in mj.evaluate(run, data, split):
        found[row.feature].setdefault(row.metric, {})[row.seed] = row.value
    for result in mj.audit_run(run, data, split)["results"] if audit else ():
        feature = result["feature"]
        figures = {
            **{name: value for name, value in result["health"].items() if name.endswith(("auc", "accuracy"))},
            **{check["name"]: check["figure"]["value"] for check in result["checks"] if "probe" in check["name"]},
            "floor_top": result["floor"]["high"],
            "flips_of_another_feature": max(result["flips"][other] * (other != feature) for other in plant),
            "passed": result["verdict"] == "pass",
        }
        for name, value in figures.items():
            found[feature].setdefault(name, {})[result["seed"]] = value
    return {feature: {name: list(v.values()) for name, v in figures.items()} for feature, figures in found.items()}
