"""A challenge's scores as tables."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from manifold_jax.challenge.scored import HEADLINES
from manifold_jax.report.tables import Table

SHOWN = 12  # latents
MEANINGS = {
    "f1": "overlap with the true subspace",
    "precision": "share of yours that is true",
    "recall": "share of the truth that is in yours",
    "dimensions": "that you submitted",
    "principal_angles": "to the truth, in degrees",
    "interchange": "how far the label follows a swap",
    "side_effects": "share of other labels that flip",
    "coordinate_r2": "true code recovered, less a charge for extra dimensions",
    "uncharged_r2": "the same, with no charge",
    "label_r2": "what the public label alone recovers",
    "distance_correlation": "the better of the next two",
    "along_correlation": "with distances along the shape",
    "straight_correlation": "with straight distances between codes",
    "restricted_r2": "true code rebuilt by the best few latents",
    "restricted_r2_latents": "how many those are",
    "best_r2": "the highest with any number of them",
    "latents_needed": "to reach an R² of 0.9",
    "regime": "span, tile, dilute or miss",
    "explained_variance": "of the whole layer, by all latents",
    "l0": "active latents in a row",
    "success": "how far the label is as wanted",
    "distance": "from the data; unedited rows have 1",
    "drift": "outside the code; taking another row has 1",
}


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(f"{one:.0f}" for one in value)
    return f"{value:.3f}" if isinstance(value, float) else "-" if value is None else str(value)


def score_tables(found: Mapping[str, Any]) -> Iterator[Table]:
    sides = {"yours": found} | ({"along the shape": found["along_the_shape"]} if "along_the_shape" in found else {})
    rows = [[name, *(_cell(one[name]) for one in sides.values()), MEANINGS[name]] for name in found if name in MEANINGS]
    yield Table(f"Against the truth, on the {found['track']} track", ["figure", *sides, "meaning"], rows, prose=True)
    if found["submission"] == "latents":
        curve, latents = found["restricted_r2_curve"], found["latents"]
        counts = np.unique([*2 ** np.arange(len(curve).bit_length()), len(curve)])
        row = ["R²", *(f"{curve[count - 1]:.2f}" for count in counts)]
        yield Table("Restricted R² against the number of latents", ["latents", *map(str, counts)], [row])
        title = "The latents that hold the shape" + f": the first {SHOWN} of {len(latents)}" * (len(latents) > SHOWN)
        rows = [list(map(_cell, one.values())) for one in latents[:SHOWN]]
        yield Table(title, ["latent", "R² added", "share of the shape", "selectivity"], rows)


def suite_table(found: Mapping[str, Any]) -> Table:
    rows = []
    for name, one in found["challenges"].items():
        key, title = HEADLINES[one["submission"]]
        rows.append([name, title, *(_cell(one.get(figure)) for figure in (key, "interchange", "side_effects"))])
    rows += [[name, "not scored", "-", "-", "-"] for name in found["missing"]]
    rows += [["mean", "", _cell(found["mean"]), "", ""]] * (found["mean"] is not None)
    header = ["challenge", "figure", "value", "interchange", "side effects"]
    return Table(f"Suite {found['version']}, {found['track']} track", header, rows)
