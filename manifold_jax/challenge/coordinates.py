"""How well submitted coordinates recover each row's true position."""

import numpy as np
from scipy.spatial.distance import cdist

from manifold_jax.challenge.answer import Answer
from manifold_jax.challenge.scored import Panel, Scored, explained

ROWS = 1000  # the most test rows of each class; every pair of them is compared
NEIGHBOURS = 5


def score_coordinates(answer: Answer, given: np.ndarray) -> Scored:
    """`given` has all rows, or the test rows. Rotation, reflection, shift and scale change no figure."""
    public, rows = answer.public, answer.public.picked("test", ROWS)
    own = given[rows if len(given) == len(public.split) else np.cumsum(public.split == "test")[rows] - 1]
    own, code, labels = own - own.mean(axis=0), answer.codes[rows], public.rows.labels[rows]
    own = own / max(np.abs(own).max(), np.finfo(float).tiny)
    spread, sizes, _ = np.linalg.svd(own, full_matrices=False)
    dimensions = max(1, int(np.sum(sizes > 1e-6 * sizes[0])))
    own = (spread * sizes)[:, :dimensions]

    pairs, distances = np.triu_indices(len(rows), 1), cdist(own, own)
    along, straight = (
        float(np.corrcoef(distances[pairs], truth[pairs])[0, 1]) if sizes[0] and np.ptp(truth[pairs]) else 0.0
        for truth in (np.asarray(answer.site.geometry.distances(code)), cdist(code, code))
    )
    recovered, values = _recovered(own, code), public.head.values(labels)
    figures = {
        "coordinate_r2": recovered * min(1, public.dim / dimensions),
        "uncharged_r2": recovered,
        "label_r2": _recovered(labels[:, public.head.columns].astype(float), code),
        "dimensions": dimensions,
        "distance_correlation": max(along, straight),
        "along_correlation": along,
        "straight_correlation": straight,
    }
    return Scored(figures, [Panel("the true code", code, values), Panel("the submitted coordinates", own, values)])


def _recovered(own: np.ndarray, code: np.ndarray) -> float:
    """Held-out R² of a linear map or, for a shape that is unrolled or bent, of a mean over neighbours."""
    order, guesses = np.random.default_rng(0).permutation(len(own)), np.zeros((2, *code.shape))
    own, code = own[order], code[order]  # so that ties do not go by the order of the file
    affine, fold = np.column_stack([own, np.ones(len(own))]), np.arange(len(own)) % 5
    for unseen in (fold == one for one in range(5)):
        guesses[0, unseen] = affine[unseen] @ np.linalg.lstsq(affine[~unseen], code[~unseen])[0]
        nearest = np.argsort(cdist(own[unseen], own[~unseen]), axis=1, stable=True)[:, :NEIGHBOURS]
        guesses[1, unseen] = code[~unseen][nearest].mean(axis=1)
    return max(0.0, *(explained(code, guess) for guess in guesses))
