"""The article's loss terms: each is a pure function from a `Forward` to a number."""

from manifold_jax.codes import draw_anchors
from manifold_jax.losses.erasure import adversary, complement_adversary, complement_leak, leak, reverse_gradient
from manifold_jax.losses.forward import Forward, bce
from manifold_jax.losses.readout import causal, label_loss, tail, task
from manifold_jax.losses.shape import class_ot, mix_ot, radius, score

__all__ = [
    "Forward",
    "adversary",
    "bce",
    "causal",
    "class_ot",
    "complement_adversary",
    "complement_leak",
    "draw_anchors",
    "label_loss",
    "leak",
    "mix_ot",
    "radius",
    "reverse_gradient",
    "score",
    "tail",
    "task",
]

SHARED = (task,)  # counted once, however many sites there are; the others once for each
COSTLY = (mix_ot, class_ot)  # worth skipping at a weight of zero
