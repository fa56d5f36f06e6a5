"""What each ingredient of `sealed` buys: train without it, and audit on validation rows."""

import contextlib
from dataclasses import replace
from unittest import mock

import numpy as np

import manifold_jax as mj
from experiments.study import EMOTIONS, sources, study
from manifold_jax.recipes import STAGES, Stage
from manifold_jax.report.tables import Table, figure, markdown

SEALED = STAGES["sealed"]


def built(**changes: object) -> Stage:
    return replace(SEALED, architecture=replace(SEALED.architecture, **changes))


def without(term: str) -> Stage:
    return replace(SEALED, weights={**SEALED.weights, term: 0.0})


VARIANTS = {  # a stage, or a patch of the code
    "nothing": SEALED,
    "the clip": built(gate=50.0),
    "`critic`": without("critic"),
    "`mean_gap`": without("mean_gap"),
    "`class_ot`": without("class_ot"),
    "`radius`": without("radius"),
    "`causal`": without("causal"),
    "`follow_score`": without("follow_score"),
    "input noise": built(noise=0.0),
    "input weight decay": built(input_decay=0.0),
    "the code's gain": built(code_gain=1.0),
    "the tail's rate": built(tail_rate=1.0),
    "partial whitening": mock.patch("manifold_jax.training.rows.WHITENING", 0.0),
    "weight on rare labels": mock.patch("manifold_jax.training.sampling.RARITY", 0.0),
}


def main() -> None:
    given = sources(__doc__, "snips", "goemotions")
    bluedot, snips = (mj.embed_dataset(mj.load_data(folder)) for folder in (given.bluedot, given.snips))
    emotions = mj.embed_dataset(mj.load_data(given.goemotions, labels=EMOTIONS))
    helix = ["mean_auc", "target_auc", "linear_probe", "complement_probe", "surface_coverage", "radius_mae"]
    cases = {
        "helix": (bluedot, "country", "helix", helix),
        "trefoil": (bluedot, "country", "trefoil", ["interchange"]),
        "SNIPS": (snips, "country", "sphere", ["target_auc", "complement_probe", "interchange"]),
        "GoEmotions": (emotions, "gratitude", "sphere", ["mean_auc", "target_auc"]),
    }
    rows = {name: [name] for name in VARIANTS}
    for data, feature, shape, metrics in cases.values():
        for name, variant in VARIANTS.items():
            stage, patch = (variant, contextlib.nullcontext()) if isinstance(variant, Stage) else (SEALED, variant)
            with patch:
                found = study(data, {feature: shape}, given.seeds, "validation", stage, "complement_probe" in metrics)
            rows[name] += [figure(np.median(found[feature][metric])) for metric in metrics]
    header = ["removed", *(f"{name}\n{metric.replace('_', ' ')}" for name, case in cases.items() for metric in case[3])]
    print(markdown(Table(f"Validation rows, median of {given.seeds} seeds", header, list(rows.values()))))


if __name__ == "__main__":
    main()
