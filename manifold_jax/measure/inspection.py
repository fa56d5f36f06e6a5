"""Anyone's layer: which labels only a nonlinear probe reads, and the smallest subspace that holds each."""

from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from manifold_jax.codes import Head
from manifold_jax.data import Dataset, load_data
from manifold_jax.errors import ManifoldError
from manifold_jax.measure.intervals import Bootstrap, estimate, largest
from manifold_jax.measure.probes import LINEAR, MLP, PROBED_ROWS, PROBES, fitted, input_gradients, principal
from manifold_jax.measure.results import Inspection, Readability, Subspace
from manifold_jax.measure.rules import FEWEST_ROWS

LINEAR_SHARE, LEAD = 0.5, 0.1  # a linear probe gets under this share of the gain over chance, and trails by this much
DIMENSIONS, SLACK = 12, 0.01  # the largest subspace that is tried, and the AUC that a smaller one may lose
PLOTTED_ROWS = 1500


def inspect_layer(source: Any, **options: Any) -> Inspection:
    """`source` is a `.npz` file or a dict with `x`, `labels` and `label_names`. `options` are those of `load_data`."""
    data = source if isinstance(source, Dataset) else load_data(source, **options)
    if not data.label_names:
        raise ManifoldError(f"{data.source} holds only real numbers, and this inspects yes-or-no labels. Add one.")
    if data.train.x is None:
        raise ManifoldError(f"{data.source} holds no activations. Give a .npz file with x, labels and label_names.")
    with threadpool_limits(1):
        found = {
            name: _readability(data, column)
            for column, name in enumerate(tqdm(data.label_names, desc="inspect", disable=None, leave=False))
        }
    skipped = [name for name, result in found.items() if result is None]
    return {"labels": [result for result in found.values() if result], "too_few_rows": skipped}


def _readability(data: Dataset, column: int) -> Readability | None:
    splits = [Head(data.label_names[column], column).capped(split, PROBED_ROWS) for split in data.splits.values()]
    ys = [split.labels[:, column] for split in splits]
    if min(np.bincount(y, minlength=2).min() for y in ys) < FEWEST_ROWS:
        return None
    centre, spread = splits[0].vectors.mean(axis=0, dtype=float), splits[0].vectors.std(axis=0, dtype=float)
    spread = np.maximum(spread, 0.01 * spread.mean() or 1)  # so that an almost dead channel stays small
    xs, bootstrap = [((split.vectors - centre) / spread).astype(np.float32) for split in splits], Bootstrap(ys[2])
    models = {name: fitted(name, xs[0], ys[0]) for name in PROBES}
    aucs = {name: bootstrap.auc(ys[2], model.predict_proba(xs[2])[:, 1]) for name, model in models.items()}
    linear, nonlinear = estimate(aucs.pop(LINEAR)), estimate(largest(*aucs.values()))
    hidden = nonlinear["low"] - linear["high"] > max(LEAD, (1 - LINEAR_SHARE) * (nonlinear["value"] - 0.5))
    return {
        "name": data.label_names[column],
        "linear": linear,
        "nonlinear": nonlinear,
        "only_nonlinear": hidden,
        "subspace": _subspace(xs, ys, spread) if hidden else None,
    }


def _subspace(xs: list[np.ndarray], ys: list[np.ndarray], spread: np.ndarray) -> Subspace:
    """Fit an MLP, keep the directions that its gradient uses most, and repeat with fewer. Validation rows choose."""
    basis: Any = None
    tried = []
    for size in [*range(min(DIMENSIONS, xs[0].shape[1]), 0, -1), 0]:
        seen, unseen = (x if basis is None else x @ basis for x in xs[:2])
        model = fitted(MLP, seen, ys[0])
        tried.append((basis, model, roc_auc_score(ys[1], model.predict_proba(unseen)[:, 1])))
        kept = principal(input_gradients(model, seen), size)
        basis = kept if basis is None else basis @ kept
        basis = basis / (xs[0] @ basis).std(axis=0).clip(1e-6)
    best = max(auc for *_, auc in tried)
    enough = [one for one in tried[1:] if one[2] >= best - SLACK]
    basis, model, _ = enough[-1] if enough else tried[1]
    coordinates, some = xs[2] @ basis, slice(None, None, -(-len(ys[2]) // PLOTTED_ROWS))
    return {
        "basis": np.linalg.qr(basis / spread[:, None])[0].tolist(),
        "auc": float(roc_auc_score(ys[2], model.predict_proba(coordinates)[:, 1])),
        "holds_all": bool(enough),
        "coordinates": coordinates[some].tolist(),
        "classes": ys[2][some].tolist(),
    }
