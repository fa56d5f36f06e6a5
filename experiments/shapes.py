"""The `sealed` recipe on BlueDot's data: on each shape, then with three features in one model."""

import manifold_jax as mj
from experiments.study import sources, study, tables

SHAPES = ("sphere", "helix", "torus", "trefoil", "helix:turns=3")
TOGETHER = {"country": "sphere", "food": "helix", "person": "torus"}
TITLES = {
    "Use": ("mean_auc", "target_auc", "interchange", "coverage", "radius_mae", "passed"),
    "The layer": ("linear_probe", "complement_probe", "dimension", "neighbour_trick"),
}


def main() -> None:
    given = sources(__doc__)
    data = mj.embed_dataset(mj.load_data(given.bluedot))
    found = {
        f"`{label}={plant[label]}`" + "\none of three" * (plant is TOGETHER): measures
        for plant in (*({"country": shape} for shape in SHAPES), TOGETHER)
        for label, measures in study(data, plant, given.seeds, "test").items()
    }
    print(tables(TITLES, "planted", found))


if __name__ == "__main__":
    main()
