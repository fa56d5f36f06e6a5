"""The checks, and how a figure is judged against its bar."""

from typing import NamedTuple

import numpy as np

from manifold_jax.measure.intervals import estimate
from manifold_jax.measure.results import FAIL, HIDDEN, IDLE, PASS, UNSURE, USED, Check

VERSION = 3  # raise it whenever a change could alter a verdict; saved audits of another version are made again
FEWEST_ROWS = 20  # held out and unseen, of each class
LEARNT = 0.7  # the least AUC of a label that counts as learnt
SPELLED_OUT = 0.99  # a floor this high says that the other labels are this one in another form
NEAR_SHELL = 0.25  # of the gap between the radii
PLAIN = "a plain model"


class Rule(NamedTuple):
    claim: str
    sign: int  # 1 where more is worse
    margin: float  # how much worse than its reference a figure may be
    limit: float | None  # the worst that the bar may be, however poor the reference
    statement: str
    measure: str


_FOLLOWING = "the balanced share of predictions that follow"
RULES = {
    "complement_probe": Rule(HIDDEN, 1, 0.10, None, "the other channels tell {}", "the best probe's AUC on them"),
    "worst_probe": Rule(HIDDEN, 1, 0.25, None, "no single class stands out in them", "the best probe's AUC for {}"),
    "linear_probe": Rule(HIDDEN, 1, 0.10, None, "the layer's directions tell {}", "a linear probe's AUC"),
    "whitened_probe": Rule(HIDDEN, 1, 0.10, None, "even its faintest directions tell {}", "a whitened probe's AUC"),
    "token_probe": Rule(HIDDEN, 1, 0.10, None, "the other tokens tell {}", "a linear probe's AUC on their mean"),
    "live_channels": Rule(
        HIDDEN, -1, 0.0, 0.1, "the complement is alive", "the share of the channels outside the codes that vary"
    ),
    "learnt": Rule(USED, -1, 0.05, LEARNT, "the label is learnt", "its AUC"),
    "target_auc": Rule(USED, -1, 0.02, None, "planting costs the label little", "its AUC"),
    "target_accuracy": Rule(
        USED, -1, 0.05, None, "planting costs its predictions little", "their balanced accuracy at a probability of 0.5"
    ),
    "interchange": Rule(USED, -1, 0.05, 0.6, "a swapped code carries the label", f"{_FOLLOWING} a swap"),
    "steering": Rule(USED, -1, 0.05, 0.6, "the code's radius carries the label", f"{_FOLLOWING} the other radius"),
    "next_word": Rule(
        USED, -1, 0.05, 0.6, "the model says the answer", "the share of prompts whose likeliest next word is right"
    ),
    "swapped_word": Rule(
        USED, -1, 0.05, 0.6, "a swapped code decides the next word", "the share of swaps after which it is {}"
    ),
    "perplexity": Rule(USED, 1, 0.02, None, "ordinary text is predicted as well as before", "its relative perplexity"),
    "divergence": Rule(USED, 1, 0.02, None, "the predictions on it are the old ones", "their KL divergence in nats"),
    "random_subspace": Rule(USED, 1, 0.05, None, "a random subspace does not carry it", "what follows a swap there"),
    "other_tokens": Rule(USED, 1, 0.05, None, "the other tokens do not carry it", "what follows a swap of them all"),
    "code_variance": Rule(USED, 1, 0.25, None, "the layer stays natural", "the code's share of its variance"),
    "order": Rule(
        USED, -1, 0.05, None, "the order is kept",
        "the share of rows whose prediction passes each value in turn as the code walks the curve",
    ),
    "on_shape": Rule(
        USED, -1, 0.05, 0.55, "most codes lie on the shape",
        "the share within a quarter of the gap from their predicted class's shell",
    ),
    "surface_coverage": Rule(USED, -1, 0.05, None, "the codes spread over the whole shape", "their surface coverage"),
    "off_target_flips": Rule(
        USED, 1, 0.01, None, "the code hardly moves other labels", "the share of their predictions that a swap flips"
    ),
    "worst_flips": Rule(USED, 1, 0.05, None, "the code moves no single label much", "the share of flips of {}"),
    "mean_auc": Rule(USED, -1, 0.02, None, "planting costs the other labels little", "their mean AUC"),
    "worst_auc": Rule(USED, -1, 0.10, None, "planting ruins no single label", "the AUC of {}"),
}  # fmt: skip


class Evidence(NamedTuple):
    """A figure and what it is held against, both as bootstrap draws."""

    draws: np.ndarray
    reference: np.ndarray
    against: str  # whose figure the reference is
    detail: str = ""  # for the blank in the rule's words
    limit: float | None = None  # in place of the rule's
    idle: str = ""  # why meeting the bar would show nothing
    statement: str = ""  # these two stand in place of the rule's words
    measure: str = ""


def judge(name: str, evidence: Evidence | str, rows: int) -> Check:
    """A check fails only if its whole interval misses the bar. `rows` counts the rarer class.

    It passes if its value meets the bar and its interval ends within one more margin. The rest is too few rows to tell.
    A string in place of the evidence says why there is nothing to measure.
    """
    rule = RULES[name]
    check: Check = {
        "name": name,
        "claim": rule.claim,
        "verdict": IDLE,
        "figure": None,
        "reference": None,
        "bar": None,
        "finding": "",
        "advice": "",
    }
    if isinstance(evidence, str):
        return check | {"finding": f"Nothing to test for {name}: {evidence}."}

    bar, limit = evidence.reference + rule.sign * rule.margin, evidence.limit or rule.limit
    if limit is not None:
        bar = (np.minimum if rule.sign > 0 else np.maximum)(bar, limit)
    excess, found = estimate(rule.sign * (evidence.draws - bar)), estimate(evidence.draws)
    clear = excess["value"] <= 0 and excess["high"] <= rule.margin
    verdict = UNSURE if rows < FEWEST_ROWS else FAIL if excess["low"] > 0 else PASS if clear else UNSURE
    statement, measure = (
        words.format(evidence.detail)
        for words in (evidence.statement or rule.statement, evidence.measure or rule.measure)
    )
    opening = {PASS: "Holds:", FAIL: "Fails to show that", UNSURE: "Too few rows to tell whether"}[verdict]
    opening = f"{opening} {statement}"
    if evidence.idle and verdict != FAIL:
        verdict, opening = IDLE, f"Nothing to test for {name}: {evidence.idle}"
    interval = f" ({found['low']:.3f} to {found['high']:.3f})" * (found["low"] < found["high"])
    finding = (
        f"{opening}. {measure[0].upper()}{measure[1:]} is {found['value']:.3f}{interval}, against "
        f"{evidence.reference[0]:.3f} for {evidence.against}"
    )
    finding += f"; the bar is at {'most' if rule.sign > 0 else 'least'} {bar[0]:.3f}" * (verdict != IDLE)
    figures = {"figure": found, "reference": float(evidence.reference[0]), "bar": float(bar[0])}
    return check | {"verdict": verdict, "finding": f"{finding}.", **figures}  # type: ignore[return-value]
