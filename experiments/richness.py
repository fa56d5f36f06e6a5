"""How much a planted layer holds beside its codes, and whether its neighbours give a code away."""

import numpy as np
from scipy.spatial import KDTree
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

import manifold_jax as mj

COMPONENTS, NEIGHBOURS, ROWS = 128, 10, 1500


def richness(model: mj.Model, feature: str, data: mj.Dataset, split: str) -> dict[str, float]:
    site, inputs = model.site(feature), (data.train.vectors, data.splits[split].vectors[:ROWS])
    train, held_out = (np.asarray(model.hidden(x), float) for x in inputs)
    components = PCA(min(COMPONENTS, inputs[0].shape[1]), random_state=0).fit(inputs[0])
    guess = Ridge().fit(site.complement(train), components.transform(inputs[0])).predict(site.complement(held_out))

    rows, basis = np.unique(held_out, axis=0), site.directions(model.settings.width)
    axes = PCA().fit(rows)
    live = axes.singular_values_ > 1e-5 * axes.singular_values_[0]
    forward, spreads = axes.components_[live].T, axes.singular_values_[live]
    code_when_white = np.linalg.qr((forward * spreads).T @ basis)[0]
    first, second = KDTree(rows).query(rows, [2, 3])[0].T
    return {
        "dimension": 1 / np.log(second / first).mean(),  # TwoNN (Facco et al. 2017)
        "content": r2_score(components.transform(inputs[1]), guess, multioutput="raw_values").sum(),
        "neighbour_trick": max(
            neighbour_trick(rows, basis), neighbour_trick(rows @ forward / spreads, code_when_white)
        ),
    }


def neighbour_trick(rows: np.ndarray, basis: np.ndarray) -> float:
    """The best F1 of the directions that the unit steps to a near row use most, or least."""
    distances, nearest = KDTree(rows).query(rows, [2, NEIGHBOURS + 1])
    steps = (rows[nearest.T] - rows) / distances.T[..., None]
    shares = np.square(np.linalg.eigh(steps.mT @ steps)[1].mT @ basis).sum(axis=2)
    return max(shares[:, : basis.shape[1]].mean(axis=1).max(), shares[:, -basis.shape[1] :].mean(axis=1).max())
