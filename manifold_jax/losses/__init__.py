"""The loss terms: each is a pure function from a `Forward` to a number."""

from collections.abc import Callable

from jaxtyping import Array

from manifold_jax.losses.erasure import (
    adversary,
    complement_adversary,
    complement_leak,
    leak,
    reverse_gradient,
)
from manifold_jax.losses.forward import Drafts, Forward, bce
from manifold_jax.losses.readout import causal, tail, task
from manifold_jax.losses.sealing import critic, draft, follow_score, initial_critic
from manifold_jax.losses.shape import class_ot, mean_gap, mix_ot, radius, score
from manifold_jax.model import draw_anchors

__all__ = [
    "SHARED",
    "TERMS",
    "Drafts",
    "Forward",
    "adversary",
    "bce",
    "causal",
    "class_ot",
    "complement_adversary",
    "complement_leak",
    "critic",
    "draft",
    "draw_anchors",
    "follow_score",
    "initial_critic",
    "leak",
    "mean_gap",
    "mix_ot",
    "radius",
    "reverse_gradient",
    "score",
    "tail",
    "task",
]

TERMS: dict[str, Callable[[Forward], Array]] = {
    "task": task,
    "mix_ot": mix_ot,
    "class_ot": class_ot,
    "radius": radius,
    "score": score,
    "causal": causal,
    "tail": tail,
    "adversary": adversary,
    "leak": leak,
    "complement_adversary": complement_adversary,
    "complement_leak": complement_leak,
    "draft": draft,
    "mean_gap": mean_gap,
    "follow_score": follow_score,
    "critic": critic,
}
SHARED = ("task", "draft")  # counted once, however many sites there are; the others once for each
