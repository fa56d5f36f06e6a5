"""Which of an autoencoder's latents hold the shape, how well, and in what way."""

import logging
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from manifold_jax.challenge.answer import Answer
from manifold_jax.challenge.dictionaries import Dictionary
from manifold_jax.challenge.scored import Panel, Scored, explained
from manifold_jax.challenge.subspace import overlap

log = logging.getLogger(__name__)

LONGEST = 128  # latents on the curve, or twice the code's dimension if that is more
ENOUGH, MISSED = 0.9, 0.5  # restricted R²
LEAST_GAIN = 1e-4  # of the code's variance, for a latent to be picked
WORTH = 0.01  # of it, for one of the first few to count as holding the shape once there are enough
FAINT = 0.01  # of a latent's peak, under which it counts as off
WIDE, PATCH, SELECTIVE = 1 / 3, 1 / 2, 0.5
NEIGHBOURS = 10


def score_latents(answer: Answer, sae: Dictionary) -> Scored:
    """Latents are picked on training rows, and all that is reported is measured on test rows."""
    public, few = answer.public, 2 * answer.public.dim
    (seen, seen_code), (x, code) = (
        (public.rows.vectors[rows], answer.codes[rows]) for rows in map(public.picked, ("train", "test"))
    )
    known, latents, longest = sae.latents(seen), sae.latents(x), max(LONGEST, few)
    order, fitted = _greedy(known, sae.directions @ answer.reader, seen_code, longest)
    nothing = sae.rebuilt(x, latents, order[:0])

    def part(count: int) -> np.ndarray:
        return sae.rebuilt(x, latents, order[:count]) - nothing

    if sae.decoder is None:
        steps = latents[:, order].toarray().T[..., None] * (sae.directions[order] @ answer.reader)[:, None]
        curve = [explained(code, guess) for guess in steps.cumsum(axis=0)]
    else:
        curve = [explained(code, part(count + 1) @ answer.reader) for count in range(len(order))]
    curve += curve[-1:] * (few - len(curve))
    enough = np.argmax(fitted >= (ENOUGH if fitted[-1] >= ENOUGH else 0.95 * fitted[-1]))
    held = order[: 1 + np.flatnonzero(np.diff(fitted[:few], prepend=0) >= WORTH).max(initial=enough)]
    activity = latents[:, held].toarray()
    holders = _described(held, np.array(curve), activity, known[:, held].toarray(), code, seen_code)
    reached = np.flatnonzero(np.array(curve) >= ENOUGH)

    trial, whole = answer.trial, explained(x, sae.rebuilt(x, latents, slice(None)))
    tried = sae.latents(trial.x)
    figures: dict[str, Any] = {
        "restricted_r2": curve[few - 1],
        "restricted_r2_latents": few,
        "best_r2": max(curve),
        "latents_needed": int(reached[0]) + 1 if len(reached) else None,
        "regime": _regime(holders, curve, few),
        "f1": overlap(_main_directions(part(few), public.dim), answer.basis)["f1"],
        **trial.interchange(sae.rebuilt(trial.x, tried, held) - sae.rebuilt(trial.x, tried, held[:0])),
        "explained_variance": whole,
        "l0": latents.nnz / len(x),
        "restricted_r2_curve": curve,
        "latents": holders,
    }
    _warn_if_foreign(sae.hook, public.hook, whole)
    panels = [Panel("the true code", code, public.head.values(public.data.test.labels))]
    panels += [Panel(f"latent {index}", code, own, True) for index, own in zip(held, activity.T, strict=True)]
    return Scored(figures, panels)


def _greedy(
    latents: sparse.csc_array, writes: np.ndarray, code: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The latents in the order that most raises R², and R² after each. `writes` is what each adds to the code."""
    left, count = code - code.mean(axis=0, dtype=float), len(code)
    total, means = np.sum(left**2), latents.sum(axis=0, dtype=float) / count
    costs = (latents.power(2).sum(axis=0, dtype=float) - count * means**2) * np.sum(writes**2, axis=1)
    order, fitted, pulls = list[int](), [], (latents.T @ left.astype(latents.dtype)).astype(float)
    while len(order) < min(most, len(writes)):
        gains = 2 * np.sum(pulls * writes, axis=1) - costs
        gains[order] = -np.inf
        if gains[best := int(gains.argmax())] < LEAST_GAIN * total and order:
            break
        own = latents[:, [best]].toarray() - means[best]
        left -= own * writes[best]
        pulls -= (latents.T @ own[:, 0].astype(latents.dtype))[:, None] * writes[best]
        order.append(best)
        fitted.append(1 - np.sum(left**2) / total)
    return np.array(order), np.array(fitted)


def _described(
    held: np.ndarray, curve: np.ndarray, activity: np.ndarray, seen: np.ndarray, code: np.ndarray, seen_code: np.ndarray
) -> list[dict[str, Any]]:
    """For each latent: the R² that it adds, the share of rows on which it is on, and how much the code decides it."""
    nearest = KDTree(seen_code).query(code, list(range(1, 1 + min(NEIGHBOURS, len(seen_code)))))[1]
    return [
        {
            "index": int(index),
            "gain": float(gain),
            "share": float(np.mean(np.abs(own) > FAINT * np.abs(own).max())),
            "selectivity": max(0.0, explained(own, known[nearest].mean(axis=1))) if np.ptp(own) else 0.0,
        }
        for index, gain, own, known in zip(held, np.diff(curve, prepend=0), activity.T, seen.T, strict=False)
    ]


def _regime(holders: list[dict[str, Any]], curve: list[float], few: int) -> str:
    if max(curve) < MISSED:
        return "miss"
    share, selectivity = (np.median([one[name] for one in holders]) for name in ("share", "selectivity"))
    if len(holders) <= few and share >= WIDE:
        return "span"
    return "tile" if share < PATCH and selectivity >= SELECTIVE else "dilute"


def _main_directions(rows: np.ndarray, most: int) -> np.ndarray:
    _, sizes, directions = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    return directions[: np.clip(np.sum(sizes > 1e-4 * sizes[0]), 1, most)].T


def _warn_if_foreign(own: str | None, hook: str, whole: float) -> None:
    """An SAE of another layer, or of the undisguised one, has the right width too."""
    block = hook.rpartition(".")[2]
    same = [hook, f"blocks.{block}.hook_resid_post", f"blocks.{block}.hook_out"]
    if own and block.isdigit() and own not in [*same, f"blocks.{int(block) + 1}.hook_resid_pre"]:
        log.warning("This SAE was trained at %s, and the challenge is the output of %s.", own, hook)
    elif whole < 0:
        log.warning("This SAE rebuilds these rows worse than their mean does. Was it trained on this challenge?")
