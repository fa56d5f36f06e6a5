"""What each ingredient of `sealed` buys: train without it on data that needs it, and audit on validation rows."""

import contextlib
from dataclasses import replace
from unittest import mock

import jax
import numpy as np

import manifold_jax as mj
from experiments.sealed import liked
from experiments.study import sources, study
from manifold_jax.recipes import STAGES, Stage
from manifold_jax.report.tables import Table, markdown, number

SEALED = STAGES["sealed"]
SHOWN = "target_auc", "interchange", "radius_mae", "linear_probe", "complement_probe"
VARIANTS = {  # a stage, or a patch of the code
    "nothing": SEALED,
    **{f"`{term}`": replace(SEALED, weights={**SEALED.weights, term: 0.0}) for term in ("critic", "place", "radius")},
    "the choice of content": mock.patch("manifold_jax.recipes.content.CHOICE", 1.0),
    "input noise": mock.patch("manifold_jax.recipes.sealed.Sealed.noise", 0.0),
    "the teacher's early end": mock.patch("manifold_jax.recipes.sealed.TEACHER_SPAN", 1.0),
    "the code's gain": mock.patch("manifold_jax.networks.stack.CODE_GAIN", 1.0),
    "half of the steps": replace(SEALED, steps=SEALED.steps // 2),
}


def cells(data: mj.Dataset, label: str, shape: str, removed: str, seeds: int) -> list[str]:
    variant = VARIANTS[removed]
    stage, patch = (variant, contextlib.nullcontext()) if isinstance(variant, Stage) else (SEALED, variant)
    jax.clear_caches()  # a compiled step holds the constants
    with patch:
        found = study(data, {label: shape}, seeds, "validation", stage)[label]
    return [*(number(np.median(found[metric])) for metric in SHOWN), f"{sum(found['passed'])} of {seeds}"]


def main() -> None:
    given = sources(__doc__, "goemotions", "ratings")
    usual = ["`place`", "`radius`", "the choice of content", "input noise", "half of the steps"]
    cases = [
        ("BlueDot", mj.load_data(given.bluedot), "country", "helix", usual),
        ("built-in", mj.load_data(), "country", "trefoil", ["the code's gain"]),
        ("ratings", liked(given.ratings), "liked", "helix", ["the teacher's early end"]),
        ("GoEmotions", mj.load_data(given.goemotions), "gratitude", "sphere", ["`critic`"]),
    ]
    rows = [
        [f"{name}\n`{label}={shape}`", removed, *cells(data, label, shape, removed, given.seeds)]
        for name, data, label, shape, ingredients in cases
        for removed in ("nothing", *ingredients)
    ]
    header = ["planted", "removed", *(metric.replace("_", " ") for metric in SHOWN), "passed"]
    print(markdown(Table(f"Validation rows, median of {given.seeds} seeds", header, rows)))


if __name__ == "__main__":
    main()
