"""What each ingredient of `sealed` buys: train without it, and audit on validation rows."""

import contextlib
from dataclasses import replace
from unittest import mock

import jax
import numpy as np

import manifold_jax as mj
from experiments.study import sources, study
from manifold_jax.recipes import STAGES, Stage
from manifold_jax.report.tables import Table, markdown, number

SEALED = STAGES["sealed"]
SHOWN = (
    "mean_auc", "target_auc", "interchange", "radius_mae", "surface_coverage",
    "linear_probe", "complement_probe", "dimension",
)  # fmt: skip


def without(term: str) -> Stage:
    return replace(SEALED, weights={**SEALED.weights, term: 0.0})


VARIANTS = {  # a stage, or a patch of the code
    "nothing": SEALED,
    **{f"`{term}`": without(term) for term in ("critic", "place", "radius")},
    "the choice of content": mock.patch("manifold_jax.recipes.content.CHOICE", 1.0),
    "input noise": mock.patch("manifold_jax.recipes.sealed.Sealed.noise", 0.0),
    "the teacher's early end": mock.patch("manifold_jax.recipes.sealed.TEACHER_SPAN", 1.0),
    "the code's gain": mock.patch("manifold_jax.networks.stack.CODE_GAIN", 1.0),
    "half of the steps": replace(SEALED, steps=SEALED.steps // 2),
}


def main() -> None:
    given = sources(__doc__)
    data, rows = mj.embed_dataset(mj.load_data(given.bluedot)), []
    for name, variant in VARIANTS.items():
        stage, patch = (variant, contextlib.nullcontext()) if isinstance(variant, Stage) else (SEALED, variant)
        jax.clear_caches()  # a compiled step holds the constants
        with patch:
            found = study(data, {"country": "helix"}, given.seeds, "validation", stage)["country"]
        rows.append([name, *(number(np.median(found[metric])) for metric in SHOWN)])
    header = ["removed", *(metric.replace("_", " ") for metric in SHOWN)]
    print(markdown(Table(f"Validation rows, median of {given.seeds} seeds", header, rows)))


if __name__ == "__main__":
    main()
