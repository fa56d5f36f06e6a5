"""The evidence that in a transformer it is the site, and not its neighbours, that carries the label."""

import numpy as np

from manifold_jax.codes import complement_basis
from manifold_jax.measure.intervals import constant
from manifold_jax.measure.layers import Layer
from manifold_jax.measure.results import FAIL, HIDDEN, IDLE, PASS, USED, Check, worst
from manifold_jax.measure.rules import Evidence
from manifold_jax.measure.sample import Sample
from manifold_jax.measure.swaps import followed, partners


def neighbours(sample: Sample, layer: Layer, random_subspace: np.ndarray) -> dict[str, Evidence]:
    """Each row keeps its own token and gets all the other tokens of a donor, which is more than their code."""
    site, labels, receivers = sample.site, sample.held_out.labels, partners(sample.y)
    edited, unedited = (
        sample.bootstrap.balanced_mean(followed(site, labels, layer.outputs, outputs)).clip(0)
        for outputs in (layer.tail(layer.h[receivers]), layer.outputs[receivers])
    )
    return {
        "random_subspace": Evidence(random_subspace, unedited, "no swap"),
        "other_tokens": Evidence(edited, unedited, "no swap"),
        "code_variance": Evidence(constant(naturalness(layer)["code_variance"]), constant(0.0), "no code"),
    }


def naturalness(layer: Layer) -> dict[str, float]:
    """The code's share of the layer's variance, and how many directions hold 99% of the rest."""
    h, site = layer.h - layer.h.mean(axis=0), layer.site
    energy = np.linalg.svdvals(h @ complement_basis([site], h.shape[1])) ** 2
    share = np.sum((h @ site.directions(h.shape[1])) ** 2) / np.sum(h**2).clip(1e-30)
    return {"code_variance": float(share), "complement_rank": 1 + int((energy.cumsum() < 0.99 * energy.sum()).sum())}


def present_but_unused(checks: list[Check]) -> None:
    """What probes find elsewhere is reported, and is not held against the model."""
    used = worst(check["verdict"] for check in checks if check["claim"] == USED) == PASS
    for check in checks:
        if check["claim"] == HIDDEN and check["name"] != "live_channels" and check["verdict"] not in (PASS, IDLE):
            opening = "May be present" if check["verdict"] != FAIL else "Present but unused" if used else "Present"
            figures = check["finding"].partition(". ")[2].rpartition(";")[0]
            check.update({"verdict": IDLE, "finding": f"{opening} outside the code. {figures}.", "advice": ""})
