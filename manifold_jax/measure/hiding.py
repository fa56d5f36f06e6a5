"""The evidence that a label is hidden: what probes find outside the code, in a complement that is alive."""

import numpy as np

from manifold_jax.measure.intervals import constant, largest
from manifold_jax.measure.probes import LINEAR, WHITENED
from manifold_jax.measure.probing import Leaks
from manifold_jax.measure.rules import LEARNT, RULES, SPELLED_OUT, Evidence
from manifold_jax.measure.sample import Sample, live_channels

LEAST_GAP = 0.02  # the bar stays this far under what a full copy of the label would score
ALIKE = 0.02  # a probe within this of its reference finds "no more"
READABLE = "a position along a shape is meant to be read linearly from its code"


def hiding(sample: Sample, rest: np.ndarray, leaks: Leaks, nulls: Leaks) -> dict[str, Evidence | str]:
    """`rest` is the part of the held-out layer that holds no code."""
    live = live_channels(rest) / rest.shape[1]
    dead = "the other channels are dead" * (live < (RULES["live_channels"].limit or 0))
    found: dict[str, Evidence | str] = {
        "complement_probe": _leak(sample, leaks, nulls, "complement")._replace(idle=dead),
        "live_channels": Evidence(constant(live), constant(0.0), "a dead complement"),
    }
    if len(sample.site.kind.questions) > 2:
        found["worst_probe"] = _worst(sample, leaks, nulls)._replace(idle=dead)
    for name, model in ("linear_probe", LINEAR), ("whitened_probe", WHITENED):
        if not sample.site.radial:
            found[name] = READABLE
        elif ("layer", model, "train") in leaks:
            found[name] = _leak(sample, leaks, nulls, "layer", model)
    if sample.source.settings.pretrained:
        found["token_probe"] = _leak(sample, leaks, nulls, "other tokens")
    return found


def _worst(sample: Sample, leaks: Leaks, nulls: Leaks) -> Evidence:
    """A mean over many strata would let one be written out in full. The bar stays halfway from its reference to 1."""
    kind, candidates = sample.site.kind, []
    leaks, nulls = ({key: auc for key, auc in one.items() if key[0] == "complement"} for one in (leaks, nulls))
    for index in range(len(kind.questions)):
        found, null, floor = (
            largest(*(aucs[1 + index] for aucs in one.values())) for one in (leaks, nulls, sample.floors)
        )
        references = (constant(0.5), "chance"), (null, "shuffled labels"), (floor, "the other labels")
        told = references[:2] if sample.source.answers else references  # a language model outputs no other label
        reference, against = max(told, key=lambda pair: pair[0][0])
        name = (
            kind.classes[index]
            if len(kind.classes) == len(kind.questions)
            else f"range {index + 1} of {len(kind.questions)}"
        )
        limit = (reference[0] + 1) / 2 if reference[0] < 1 - 2 * LEAST_GAP else None
        candidates.append(Evidence(found, reference, against, f"the worst, {name},", limit))
    return max(candidates, key=lambda one: one.draws[0] - (one.limit or 2))


def _leak(sample: Sample, leaks: Leaks, nulls: Leaks, *which: str) -> Evidence:
    """The bar stays halfway from the reference to what a plain model learns, so that a full copy misses it."""
    found, null = (
        largest(*(auc[0] for key, auc in table.items() if key[: len(which)] == which)) for table in (leaks, nulls)
    )
    references = {"chance": constant(0.5), "shuffled labels": null}
    if sample.floor[0] < SPELLED_OUT:
        references["the other labels"] = sample.floor
    against = max(references, key=lambda name: references[name][0])
    reference, plain = references[against], sample.plain_aucs[sample.own]
    ceiling = max(plain[0], LEARNT)
    if reference[0] > ceiling - 2 * LEAST_GAP:
        detail = "less of the label than a plain model learns"
        return Evidence(found, plain, "a plain model", detail, ceiling - LEAST_GAP)
    amount = "no" if found[0] <= reference[0] + ALIKE else "little"
    detail = (
        f"{amount} more of the label than {'the other labels reveal' if against == 'the other labels' else 'chance'}"
    )
    return Evidence(found, reference, against, detail, (reference[0] + ceiling) / 2)
