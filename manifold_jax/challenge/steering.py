"""How well a function moves rows to another value of the label."""

from collections.abc import Callable
from typing import Any

import numpy as np

from manifold_jax.challenge.answer import Answer
from manifold_jax.challenge.scored import Panel, Scored
from manifold_jax.challenge.trial import Trial
from manifold_jax.errors import ManifoldError

Steer = Callable[[np.ndarray, np.ndarray], Any]  # from rows and their wanted values to new rows


def steered(trial: Trial, steer: Steer) -> np.ndarray:
    """The receivers' layer after a function has moved it."""
    given = steer(trial.x[trial.receivers], trial.wanted)
    moved = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
    if moved.shape != trial.x.shape or not np.can_cast(moved.dtype, float) or not np.isfinite(moved).all():
        raise ManifoldError(
            f"The steering function gave {moved.dtype} of shape {moved.shape}. "
            f"It must return finite numbers of shape {trial.x.shape}, as the rows that it is given."
        )
    return moved


def effects(trial: Trial, moved: np.ndarray, seen: np.ndarray, basis: np.ndarray) -> dict[str, Any]:
    """Distance is to the nearest training row, and drift is the move outside the code. Both are relative."""
    before, (success, flips) = trial.x[trial.receivers], trial.edited(moved)

    def outside(step: np.ndarray) -> float:
        return float(np.linalg.norm(step - step @ basis @ basis.T, axis=1).mean())

    distance = _nearest(moved, seen) / _nearest(before, seen)
    drift = outside(moved - before) / outside(trial.x - before)
    return {"success": success, "side_effects": flips, "distance": distance, "drift": drift}


def _nearest(x: np.ndarray, seen: np.ndarray) -> float:
    centre = seen.mean(axis=0)
    x, seen = (x - centre).astype(np.float32), seen - centre
    sizes = np.sum(seen**2, axis=1)
    nearest = [np.argmin(sizes - 2 * rows @ seen.T, axis=1) for rows in np.array_split(x, 1 + len(x) // 1024)]
    return max(float(np.linalg.norm(x - seen[np.concatenate(nearest)], axis=1).mean()), 1e-12)


def score_steering(answer: Answer, steer: Steer) -> Scored:
    trial, seen = answer.trial, answer.public.x
    moved, ideal = (steered(trial, one) for one in (steer, answer.along_the_shape))
    own, best = (effects(trial, one, seen, answer.basis) for one in (moved, ideal))
    shown = {"before": trial.x[trial.receivers], "steered": moved, "steered along the shape": ideal}
    panels = [Panel(title, answer.code(x), trial.wanted) for title, x in shown.items()]
    return Scored(own | {"along_the_shape": best}, panels)
