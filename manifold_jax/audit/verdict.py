"""The rules, and their outcome in plain words."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from manifold_jax.audit.intervals import constant, figure
from manifold_jax.audit.results import FAIL, PASS, UNSURE, Check, SeedAudit, worst

FEWEST_ROWS = 20  # held out, of each class
SPELLED_OUT = 0.99  # a floor this high says that the other labels are this one in another form


class Rule(NamedTuple):
    sign: int  # 1 where more is worse
    margin: float  # how much worse than its reference a figure may be
    claim: str
    measure: str
    advice: str


_SEAL = "Train for more steps, or add the labels that this one goes with."
RULES = {
    "complement_probe": Rule(1, 0.10, "the other channels hide the label", "the best probe's AUC on them", _SEAL),
    "linear_probe": Rule(1, 0.10, "no direction shows the label", "a linear probe's AUC on the layer", _SEAL),
    "interchange": Rule(
        -1, 0.05, "the network reads the label from the code", "the share of predictions that follow a swapped code",
        "Train for more steps, or choose a shape with a wider gap between radii.",
    ),
    "off_target_flips": Rule(
        1, 0.01, "the code moves no other label", "the share of other predictions that a swap flips",
        "Train for more steps.",
    ),
    "mean_auc": Rule(
        -1, 0.02, "planting costs the task little", "the mean AUC", "Train for more steps, or raise the width."
    ),
    "surface_coverage": Rule(
        -1, 0.05, "the codes fill the shape", "their surface coverage",
        "Train for more steps, or add varied rows of the rarer class.",
    ),
}  # fmt: skip


def excused(floor: np.ndarray) -> np.ndarray:
    """The floor as a reference for the probes. Their bar stays halfway to 1, where a probe can still miss it."""
    if floor[0] >= SPELLED_OUT:
        return constant(0.5)
    return np.minimum(floor, (1 + floor) / 2 - RULES["complement_probe"].margin)


def first_remedy(floor: np.ndarray, sealed: bool) -> str | None:
    """What to put right before any rule's own advice can help."""
    if floor[0] >= SPELLED_OUT:
        return (
            "The other labels spell this one out, so no network that predicts them can hide it. "
            "Leave out those that do, such as the other categories of its column, with --labels."
        )
    return None if sealed else "Use the sealed recipe."


def judge(name: str, draws: np.ndarray, reference: np.ndarray, rows: int, remedy: str | None) -> Check:
    """A check fails only if its whole interval misses the bar. `rows` counts the rarer class.

    It passes if its value meets the bar and its interval ends within one more margin. The rest is too few rows to tell.
    """
    rule = RULES[name]
    bar = reference + rule.sign * rule.margin
    excess, found = figure(rule.sign * (draws - bar)), figure(draws)
    clear = excess["value"] <= 0 and excess["high"] <= rule.margin
    verdict = UNSURE if rows < FEWEST_ROWS else FAIL if excess["low"] > 0 else PASS if clear else UNSURE
    opening = {PASS: "Holds:", FAIL: "Fails to show that", UNSURE: "Too few rows to tell whether"}[verdict]
    side = "most" if rule.sign > 0 else "least"
    finding = (
        f"{opening} {rule.claim}. {rule.measure[0].upper()}{rule.measure[1:]} is {found['value']:.3f} "
        f"({found['low']:.3f} to {found['high']:.3f}); the bar is at {side} {bar[0]:.3f}."
    )
    advice = {PASS: "", FAIL: remedy or rule.advice, UNSURE: f"Add held-out rows; the rarer class has {rows}."}[verdict]
    return {
        "name": name,
        "verdict": verdict,
        "figure": found,
        "bar": float(bar[0]),
        "finding": finding,
        "advice": advice,
    }


def seed_summary(checks: Sequence[Check]) -> str:
    """What holds, what does not, and what to try."""
    held = [RULES[check["name"]].claim for check in checks if check["verdict"] == PASS]
    rest = [check for check in checks if check["verdict"] != PASS]
    lines = [f"Holds: {'; '.join(held)}."] * bool(held) + [check["finding"] for check in rest]
    return "\n".join(lines + [f"Try: {advice}" for advice in dict.fromkeys(check["advice"] for check in rest)])


def run_summary(results: Sequence[SeedAudit]) -> str:
    seeds = {result["seed"] for result in results}
    counts = Counter(worst(result["verdict"] for result in results if result["seed"] == seed) for seed in seeds)
    tally = f"of {len(seeds)} seed{'s' * (len(seeds) > 1)}"
    if counts[FAIL]:
        return f"The audit FAILED for {counts[FAIL]} {tally}. Do not use a failed seed as ground truth."
    if counts[UNSURE]:
        return f"The audit has TOO FEW ROWS to tell for {counts[UNSURE]} {tally}. That is not a pass."
    return f"The audit PASSED for {counts[PASS]} {tally}."
