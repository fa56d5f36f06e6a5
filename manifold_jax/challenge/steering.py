"""Move rows to the other class along the shape, and along straight lines, and compare."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from manifold_jax.challenge.public import ROWS
from manifold_jax.codes import interventions
from manifold_jax.errors import ManifoldError
from manifold_jax.measure.probes import LINEAR, fitted
from manifold_jax.measure.swaps import balanced_pairs, other_flips
from manifold_jax.store.record import Record, Source

LENGTHS = 2.0 ** np.arange(-4, 4.1, 0.5)  # of a straight move, in the rows' typical distance from their mean

Edit = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from rows and their wanted classes to new rows


def compare_steering(
    folder: Source, seed: int | None = None, feature: str | None = None
) -> dict[str, dict[str, float]]:
    """For each method, on balanced test rows: its success, its side effects and its distance from the data.

    Distance is to the nearest training row, over that of unedited rows. A line's length is tuned on validation rows.
    """
    record = Record.of(folder)
    model = record.run().model(seed)
    site, rows = model.site(feature), {}
    if model.settings.pretrained or not all(one.binary for one in model.sites):
        raise ManifoldError(
            "This compares steering of a yes or no, on vectors. Otherwise, see mj.figures.interventions."
        )
    for name, whole in record.data.splits.items():
        split = site.capped(whole, ROWS)
        split = split.take(balanced_pairs(split.labels[:, site.column])[0])
        rows[name] = np.asarray(model.hidden(split.vectors)), split.labels[:, site.column].astype(int)
    seen, seen_y = rows["train"]

    def outcome(edit: Edit, split: str) -> tuple[float, float, np.ndarray]:
        h, y = rows[split]
        moved = np.asarray(edit(h, 1 - y), np.float32)
        before, after = (np.asarray(model.tail(layer)) > 0 for layer in (h, moved))
        flips = other_flips(before != after, site.column)
        return float(np.mean(after[:, site.column] != y)), float(flips.mean()), moved

    def line(direction: np.ndarray) -> Edit:
        step = direction / np.linalg.norm(direction) * np.sqrt(seen.var(axis=0).sum())
        edits = (lambda h, wanted, length=length: h + np.outer(2 * wanted - 1, length * step) for length in LENGTHS)
        return max(edits, key=lambda edit: np.subtract(*outcome(edit, "validation")[:2]))

    with threadpool_limits(1):
        methods: dict[str, Edit] = {
            "along the shape": jax.jit(partial(interventions.steer, site)),
            "difference of means": line(seen[seen_y == 1].mean(axis=0) - seen[seen_y == 0].mean(axis=0)),
            "linear probe": line(fitted(LINEAR, seen, seen_y).coef_[0]),
        }
        nearest, found = NearestNeighbors(n_neighbors=1).fit(seen), {}
        usual = nearest.kneighbors(rows["test"][0])[0].mean()
        for name, edit in methods.items():
            success, flips, moved = outcome(edit, "test")
            distance = float(nearest.kneighbors(moved)[0].mean() / usual)
            found[name] = {"success": success, "side_effects": flips, "distance": distance}
    return found
