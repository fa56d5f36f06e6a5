"""The stages of the ladder, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from manifold_jax.errors import ManifoldError

EPOCH = 100  # steps in one call of the compiled program and in one saved loss, however many rows there are


@dataclass(frozen=True)
class Architecture:
    """What is compiled in. Neighbouring stages that share one also share a program and their weights."""

    terms: tuple[str, ...]
    charted: bool = True
    code_gain: float = 10.0  # the tail trains as if the code were this much larger
    gate: float | None = None  # the complement sees only the other labels' logits, clipped at this size
    noise: float = 0.0  # the norm of the noise on an input, whose own is one
    tail_rate: float = 1.0  # the tail's learning rate, as a multiple of the stage's
    input_decay: float = 0.0  # extra weight decay on the first layer


@dataclass(frozen=True)
class Stage:
    """A name, a step count, and a weight for each term that is on."""

    name: str
    architecture: Architecture
    steps: int
    weights: Mapping[str, float] = field(hash=False)
    learning_rate: float = 3e-3
    stop_early: bool = False  # keep the weights that had the lowest validation loss


_TASK = {"task": 8.0}
_MIX = {"mix_ot": 0.5}
_CLASS = {"class_ot": 2.0, "radius": 4.0, "score": 0.5}
_GFAL = _TASK | _MIX | _CLASS | {"causal": 2.0, "tail": 0.5, "adversary": 0.3, "leak": 0.2}
_GFAL_PLUS = _GFAL | {"complement_adversary": 0.3, "complement_leak": 0.2}
_SEALED = {
    "draft": 8.0,
    "class_ot": 2.0,
    "radius": 7.0,
    "causal": 4.0,
    "follow_score": 3.0,
    "task": 1.0,
    "critic": 12.0,
    "mean_gap": 0.3,
}

# These rise from zero over the first fifth of a stage. At full weight from the start they kill channels.
RAMPED = ("adversary", "leak", "complement_adversary", "complement_leak", "critic")

PLAIN = Architecture(("task",), charted=False)
ARTICLE = Architecture(tuple(_GFAL_PLUS))
SEALED = Architecture(tuple(_SEALED), code_gain=20.0, gate=5.0, noise=0.4, tail_rate=8.0, input_decay=0.4)

LADDER = (
    Stage("base", PLAIN, 2000, _TASK, stop_early=True),
    Stage("bottleneck", ARTICLE, 500, _TASK),
    Stage("mix_ot", ARTICLE, 500, _TASK | _MIX),
    Stage("class_ot", ARTICLE, 1000, _TASK | _CLASS),
    Stage("gfal", ARTICLE, 2000, _GFAL),
    Stage("gfal_plus", ARTICLE, 3000, _GFAL_PLUS),
    Stage("sealed", SEALED, 2000, _SEALED, learning_rate=6e-3),
)
STAGES = {stage.name: stage for stage in LADDER}
DEFAULT = "sealed"


def recipe(name: str) -> Stage:
    """The stage with this name."""
    if name not in STAGES:
        raise ManifoldError(f"There is no recipe {name!r}. Choose one of: {', '.join(STAGES)}.")
    return STAGES[name]
