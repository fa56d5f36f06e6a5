"""The `sealed` recipe on BlueDot's data: on each shape, then with three features in one model."""

import manifold_jax as mj
from experiments.study import sources, study
from manifold_jax.report.tables import Table, markdown, spread

SHAPES = ("sphere", "helix", "torus", "trefoil", "helix:turns=3")
TOGETHER = {"country": "sphere", "food": "helix", "person": "torus"}
SHOWN = ("mean_auc", "target_auc", "linear_probe", "complement_probe", "interchange", "coverage", "radius_mae")


def main() -> None:
    given = sources(__doc__)
    data = mj.embed_dataset(mj.load_data(given.bluedot))
    tables = {
        "One feature": ([{"country": shape} for shape in SHAPES], SHOWN),
        "Three features in one model": ([TOGETHER], (*SHOWN, "flips_of_another_feature")),
    }
    for title, (plants, metrics) in tables.items():
        rows = [
            [f"`{label}={plant[label]}`", *(spread(found[metric]) for metric in metrics), str(sum(found["passed"]))]
            for plant in plants
            for label, found in study(data, plant, given.seeds, "test").items()
        ]
        header = ["planted", *(metric.replace("_", " ") for metric in metrics), "audits passed"]
        print(markdown(Table(f"{title}: test rows, median and range of {given.seeds} seeds", header, rows)))


if __name__ == "__main__":
    main()
