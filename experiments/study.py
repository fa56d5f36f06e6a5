"""What the quality experiments share: their data, and one audited training without a folder."""

import argparse
from collections.abc import Mapping, Sequence

import manifold_jax as mj
from experiments.richness import richness
from manifold_jax import workflow
from manifold_jax.cli.runtime import configure_jax
from manifold_jax.recipes import STAGES, Stage
from manifold_jax.report.tables import Table, markdown, spread
from manifold_jax.training import TrainingData, fit

Measures = dict[str, list[float]]  # each one's value for every seed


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
) -> dict[str, Measures]:
    """For each feature, each measure over seeds."""
    settings, data = workflow.plan(data, plant, [stage], workflow.Options(seeds=seeds))
    run = fit(settings, stage, TrainingData.of(data, len(settings.seeds)))[0]
    found: dict[str, dict[str, dict[int, float]]] = {feature: {} for feature in plant}
    for row in mj.evaluate(run, data, split):
        found[row.feature].setdefault(row.metric, {})[row.seed] = row.value
    for result in mj.audit_run(run, data, split)["results"]:
        feature = result["feature"]
        measures = {
            **{name: value for name, value in result["health"].items() if name.endswith(("auc", "accuracy"))},
            **{c["name"]: c["figure"]["value"] for c in result["checks"] if "probe" in c["name"] and c["figure"]},
            **richness(run.model(result["seed"]), feature, data, split),
            "floor_top": result["floor"]["high"],
            "passed": result["verdict"] == "pass",
        }
        for name, value in measures.items():
            found[feature].setdefault(name, {})[result["seed"]] = value
    return {feature: {name: list(v.values()) for name, v in measures.items()} for feature, measures in found.items()}


def tables(titles: Mapping[str, Sequence[str]], corner: str, found: Mapping[str, Measures]) -> str:
    """In Markdown, a table of some measures under each title, with a row for each case."""

    def cell(name: str, values: list[float]) -> str:
        return f"{sum(values)} of {len(values)}" if name == "passed" else spread(values)

    return "\n".join(
        markdown(
            Table(
                f"{title}: test rows, median and range of seeds",
                [corner, *(name.replace("_", " ") for name in names)],
                [[case, *(cell(name, measures[name]) for name in names)] for case, measures in found.items()],
            )
        )
        for title, names in titles.items()
    )
