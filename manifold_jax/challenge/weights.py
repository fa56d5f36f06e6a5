"""Methods that read the built-in network's tail."""

from functools import partial

import numpy as np

from manifold_jax.challenge.baselines import Candidates, tuned
from manifold_jax.challenge.learned import alignment_search
from manifold_jax.challenge.public import Public
from manifold_jax.measure.probes import principal


def causal(public: Public, basis: np.ndarray) -> float:
    """Interchange less side effects, on validation rows."""
    trial = public.trial("validation")
    return trial.merit(trial.swapped(trial.x @ basis @ basis.T))


def distinct_units(public: Public) -> np.ndarray:
    """The directions that the tail's units weigh most, by their outgoing weights. Duplicates that cancel drop out."""
    units, same = np.unique(public.tail["0.weight"], axis=0, return_inverse=True)
    onward = public.tail["2.weight"][public.head.columns] @ np.eye(len(units))[same]
    return principal(units * np.linalg.norm(onward, axis=0)[:, None], public.dim)


def gradient(public: Public) -> np.ndarray:
    """The principal directions of the gradient of the label's outputs."""
    first, rows = public.tail["0.weight"], public.x[:: 1 + len(public.x) // 2000]
    active = rows @ first.T + public.tail["0.bias"] > 0
    return principal(
        np.vstack([active * own @ first for own in public.tail["2.weight"][public.head.columns]]), public.dim
    )


def das(public: Public, relaxed: bool) -> Candidates:
    for start, rate in enumerate((0.03, 0.02, 0.05)):
        yield alignment_search(public, rate, start, relaxed)


WITH_WEIGHTS = {
    "the tail's distinct units": distinct_units,
    "PCA of the tail's gradient": gradient,
    "DAS": tuned(partial(das, relaxed=True), causal),
    "DAS from a random start": tuned(partial(das, relaxed=False), causal),
}
