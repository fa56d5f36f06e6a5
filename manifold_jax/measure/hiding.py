"""The evidence that a label is hidden: what probes find outside the code, in a complement that is alive."""

import numpy as np

from manifold_jax.measure.intervals import constant, largest
from manifold_jax.measure.probes import LINEAR, WHITENED
from manifold_jax.measure.rules import LEARNT, RULES, SPELLED_OUT, Evidence
from manifold_jax.measure.sample import Leaks, Sample, live_channels

LEAST_GAP = 0.02  # the bar stays this far under what a full copy of the label would score
ALIKE = 0.02  # a probe within this of its reference finds "no more"


def hiding(sample: Sample, rest: np.ndarray, leaks: Leaks, nulls: Leaks) -> dict[str, Evidence]:
    """`rest` is the part of the held-out layer that holds no code."""
    live = live_channels(rest) / rest.shape[1]
    dead = "the other channels are dead" * (live < (RULES["live_channels"].limit or 0))
    return {
        "complement_probe": _leak(sample, leaks, nulls, "complement")._replace(idle=dead),
        "linear_probe": _leak(sample, leaks, nulls, "layer", LINEAR),
        "whitened_probe": _leak(sample, leaks, nulls, "layer", WHITENED),
        "live_channels": Evidence(constant(live), constant(0.0), "a dead complement"),
    }


def _leak(sample: Sample, leaks: Leaks, nulls: Leaks, *which: str) -> Evidence:
    """The bar stays halfway from the reference to what a plain model learns, so that a full copy misses it."""
    found, null = (
        largest(*(auc for key, auc in table.items() if key[: len(which)] == which)) for table in (leaks, nulls)
    )
    references = {"chance": constant(0.5), "shuffled labels": null}
    if sample.floor[0] < SPELLED_OUT:
        references["the other labels"] = sample.floor
    against = max(references, key=lambda name: references[name][0])
    reference, plain = references[against], sample.plain_aucs[sample.site.column]
    ceiling = max(plain[0], LEARNT)
    if reference[0] > ceiling - 2 * LEAST_GAP:
        detail = "less of the label than a plain model learns"
        return Evidence(found, plain, "a plain model", detail, ceiling - LEAST_GAP)
    amount = "no" if found[0] <= reference[0] + ALIKE else "little"
    detail = f"{amount} more of the label than {'the other labels reveal' if reference is sample.floor else 'chance'}"
    return Evidence(found, reference, against, detail, (reference[0] + ceiling) / 2)
