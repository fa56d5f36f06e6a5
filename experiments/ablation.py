"""What each ingredient of `sealed` buys: train without it, and audit on validation rows."""

import contextlib
from dataclasses import replace
from unittest import mock

import manifold_jax as mj
from experiments.study import EMOTIONS, median, sources, study
from manifold_jax.recipes import STAGES, Stage
from manifold_jax.report.tables import Table, markdown

SEALED = STAGES["sealed"]


def built(**changes: object) -> Stage:
    return replace(SEALED, architecture=replace(SEALED.architecture, **changes))


def without(term: str, instead: str | None = None) -> Stage:
    if instead is None:
        return replace(SEALED, weights={**SEALED.weights, term: 0.0})
    weights = {instead if name == term else name: weight for name, weight in SEALED.weights.items()}
    return replace(built(terms=tuple(weights)), weights=weights)


VARIANTS = {  # a stage, or a constant to set to zero
    "nothing": SEALED,
    "the clip": built(gate=100.0),
    "`critic`": without("critic"),
    "`mean_gap`": without("mean_gap"),
    "`class_ot`": without("class_ot"),
    "`causal`": without("causal"),
    "`follow_score`": without("follow_score"),
    "`soft_radius`, for `radius`": without("soft_radius", "radius"),
    "`follow_drafts`, for `task`": without("follow_drafts", "task"),
    "input noise": built(noise=0.0),
    "input weight decay": built(input_decay=0.0),
    "the code's gain": built(code_gain=1.0),
    "partial whitening": "manifold_jax.training.rows.WHITENING",
    "weight on rare labels": "manifold_jax.training.sampling.RARITY",
}
SHOWN = {
    "mean_auc": "mean AUC",
    "target_auc": "target AUC",
    "linear_probe": "linear",
    "complement_probe": "complement",
    "interchange": "interchange",
    "surface_coverage": "surface",
}


def main() -> None:
    given = sources(__doc__, "snips", "goemotions")
    cases = {
        "BlueDot": (mj.load_data(given.bluedot), "country", "helix", [name for name in SHOWN if name != "target_auc"]),
        "SNIPS": (mj.load_data(given.snips), "country", "sphere", ["target_auc", "complement_probe", "interchange"]),
        "GoEmotions": (mj.load_data(given.goemotions, labels=EMOTIONS), "gratitude", "sphere", list(SHOWN)[:2]),
    }
    rows = {name: [name] for name in VARIANTS}
    for data, feature, shape, metrics in cases.values():
        embedded = mj.embed_dataset(data)
        for name, variant in VARIANTS.items():
            constant = isinstance(variant, str)
            with mock.patch(variant, 0.0) if constant else contextlib.nullcontext():
                found = study(embedded, {feature: shape}, given.seeds, "validation", SEALED if constant else variant)
            rows[name] += [median(found[feature][metric]) for metric in metrics]
    header = ["removed", *(f"{name}\n{SHOWN[metric]}" for name, case in cases.items() for metric in case[3])]
    print(markdown(Table(f"Validation rows, median of {given.seeds} seeds", header, list(rows.values()))))


if __name__ == "__main__":
    main()
