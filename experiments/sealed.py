"""The `sealed` recipe on the sphere, with its defaults, for every label of BlueDot and on three public data sets."""

import csv
import tempfile
from collections.abc import Iterator
from pathlib import Path

import manifold_jax as mj
from experiments.study import sources, study, tables

TITLES = {
    "Use": ("target_auc", "plain_target_auc", "mean_auc", "plain_mean_auc", "interchange", "passed"),
    "The layer": ("linear_probe", "complement_probe", "floor_top", "dimension", "content", "neighbour_trick"),
}


def liked(folder: str) -> mj.Dataset:
    """The ratings, with the one label `rating > 0`."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in "train.csv", "test.csv":
            with Path(folder, name).open(encoding="utf-8") as given, Path(scratch, name).open("w") as made:
                rows = [(row["text"], int(float(row["rating"]) > 0)) for row in csv.DictReader(given)]
                csv.writer(made).writerows([("text", "liked"), *rows])
        return mj.load_data(scratch)


def main() -> None:
    given = sources(__doc__, "snips", "goemotions", "ratings")

    def cases() -> Iterator[tuple[str, mj.Dataset, str]]:
        bluedot = mj.embed_dataset(mj.load_data(given.bluedot))
        yield from (("BlueDot", bluedot, label) for label in bluedot.label_names)
        yield "ratings", liked(given.ratings), "liked"
        yield from (("SNIPS", mj.load_data(given.snips), label) for label in ("country", "intent:PlayMusic"))
        yield "GoEmotions", mj.load_data(given.goemotions), "gratitude"

    found = {
        f"{name}\n`{label}`": study(data, {label: "sphere"}, given.seeds, "test")[label]
        for name, data, label in cases()
    }
    print(tables(TITLES, "data and target", found))


if __name__ == "__main__":
    main()
