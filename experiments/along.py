"""Labels that lie along a shape: how well each is predicted, swapped and hidden, on test rows."""

import manifold_jax as mj
from experiments.study import sources, study, tables

SHARED = "interchange", "shape_distance", "complement_probe", "floor_top", "content", "passed"


def main() -> None:
    given = sources(__doc__, "snips", "ratings")
    cases = [
        ("weekdays", mj.load_data("weekdays", labels=["start", "move"]), {"start": "ring"}),
        ("SNIPS", mj.load_data(given.snips), {"intent": "simplex"}),
        ("ratings", mj.load_data(given.ratings), {"rating": "helix"}),
        ("reviews", mj.load_data("reviews"), {"day": "ring", "rating": "helix", "country": "sphere"}),
    ]
    found = {
        f"{name}\n`{label}={plant[label]}`": measures
        for name, data, plant in cases
        for label, measures in study(data, plant, given.seeds, "test").items()
    }
    for title, own in (
        ("Classes", ("target_accuracy", "anchor_error")),
        ("Values", ("spearman", "position_correlation")),
    ):
        rows = {case: measures for case, measures in found.items() if own[1] in measures}
        print(tables({title: (*own, *SHARED)}, "data and target", rows))


if __name__ == "__main__":
    main()
