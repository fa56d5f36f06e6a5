"""How near a submitted subspace is to the true one."""

from typing import Any

import numpy as np
from scipy.linalg import orth, subspace_angles

from manifold_jax.challenge.answer import Answer
from manifold_jax.challenge.scored import Panel, Scored


def overlap(basis: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    """Of two orthonormal bases."""
    shared, size = float(np.sum((basis.T @ truth) ** 2)), basis.shape[1]
    return {
        "f1": 2 * shared / (size + truth.shape[1]),
        "precision": shared / size,
        "recall": shared / truth.shape[1],
        "dimensions": size,
        "principal_angles": sorted(np.degrees(subspace_angles(basis, truth)).tolist()),
    }


def score_basis(answer: Answer, given: np.ndarray) -> Scored:
    """Only the span of the columns counts."""
    columns = given[:, given.any(axis=0)]
    basis, trial = orth(columns / np.abs(columns).max(axis=0), rcond=1e-6), answer.trial
    part, values = trial.x @ basis @ basis.T, trial.head.values(trial.labels)
    nearest = basis @ np.linalg.svd(basis.T @ answer.basis, full_matrices=False)[0]
    turn = np.linalg.svd(nearest.T @ answer.reader, full_matrices=False)
    panels = [
        Panel("the true code", answer.code(trial.x), values),
        Panel("the submitted subspace", trial.x @ nearest @ (turn.U @ turn.Vh), values),
    ]
    return Scored(overlap(basis, answer.basis) | trial.interchange(part), panels)
