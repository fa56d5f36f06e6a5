"""The `sealed` recipe on the sphere, with its defaults, for every label of BlueDot and on two public data sets."""

import manifold_jax as mj
from experiments.study import EMOTIONS, sources, study
from manifold_jax.report.tables import Table, markdown, spread

SHOWN = (
    "target_auc", "plain_target_auc", "mean_auc", "plain_mean_auc", "linear_probe",
    "complement_probe", "floor_top", "interchange", "plain_balanced_accuracy",
)  # fmt: skip


def main() -> None:
    given = sources(__doc__, "snips", "goemotions")
    bluedot = mj.embed_dataset(mj.load_data(given.bluedot))
    cases = [
        *(("BlueDot", bluedot, label) for label in bluedot.label_names),
        ("SNIPS", mj.load_data(given.snips), "country"),
        ("GoEmotions, 8 labels", mj.load_data(given.goemotions, labels=EMOTIONS), "gratitude"),
        ("GoEmotions, 28 labels", mj.load_data(given.goemotions), "gratitude"),
    ]
    rows = []
    for name, data, label in cases:
        found = study(data, {label: "sphere"}, given.seeds, "test")[label]
        rows.append([f"{name}\n`{label}`", *(spread(found[metric]) for metric in SHOWN), str(sum(found["passed"]))])
    header = ["data and target", *(metric.replace("_", " ") for metric in SHOWN), "audits passed"]
    print(markdown(Table(f"Test rows, median and range of {given.seeds} seeds", header, rows)))


if __name__ == "__main__":
    main()
