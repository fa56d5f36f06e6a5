"""The evidence that a label is used: it is learnt, the output follows the code, and the rest still works."""

import jax
import numpy as np

from manifold_jax.codes import Site, complement_basis, interventions
from manifold_jax.measure import along
from manifold_jax.measure.intervals import constant, estimate
from manifold_jax.measure.layers import Layer
from manifold_jax.measure.rules import FEWEST_ROWS, NEAR_SHELL, PLAIN, RULES, Evidence
from manifold_jax.measure.sample import Sample, label_auc
from manifold_jax.measure.swaps import Swap, interchange, midpoints, swapped

ALONE = "there is no other label"


def swaps(sample: Sample, layer: Layer) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The statistics of each edit, and the draws `[label, draw]` of each label's share of flips under the swap."""
    site, mean, rng = sample.site, sample.bootstrap.balanced_mean, np.random.default_rng(0)
    h = layer.h
    code, rest = site.directions(h.shape[1]), complement_basis([site], h.shape[1])
    some = rest[:, rng.permutation(np.flatnonzero(np.ptp(h @ rest, axis=0) > 0))[: site.dim]]
    if site.basis is not None:  # no direction is special there
        some = rest @ np.linalg.qr(rng.normal(size=(rest.shape[1], site.dim)))[0].astype(np.float32)

    def swap(basis: np.ndarray, same: bool = False) -> Swap:
        return interchange(layer.tail, h, layer.outputs, sample.held_out.labels, site, basis, same, sample.heads)

    own, resampled = swap(code), layer.tail(swapped(h, rng.permutation(h), code))
    statistics = {
        "interchange": mean(own.follows),
        "off_target_flips": mean(own.side_effects),
        "same_class_swap": mean(swap(code, same=True).follows),
        "random_channels": mean(swap(some).follows),
        "complement_swap": mean(swap(rest).follows),
        "resample_ablation": label_auc(sample.bootstrap, site, sample.held_out.labels, resampled),
    }
    return {name: draws.clip(0) for name, draws in statistics.items()}, mean(own.flipped.T)


def learning(sample: Sample, aucs: np.ndarray, before: np.ndarray) -> dict[str, Evidence | str]:
    """From the draws `[label, draw]` of each label's AUC, and the unedited logits."""
    site, column, labels = sample.site, sample.own, sample.scored.labels
    own, plain = (sample.accuracy(logits, 0.0) for logits in (before, sample.plain_logits))
    seldom = "a plain model's predictions are near chance there, as for a rare label" * bool(
        site.binary and plain[0] < 0.6
    )
    found: dict[str, Evidence | str] = {
        "learnt": Evidence(aucs[column], constant(0.5), "chance"),
        "target_auc": Evidence(aucs[column], sample.plain_aucs[column], PLAIN),
        "target_accuracy": Evidence(
            own, plain, PLAIN, idle=seldom, measure=f"their {site.kind.accuracy}" * (not site.binary)
        ),
    }
    if len(aucs) == 1:
        return found | dict.fromkeys(("mean_auc", "worst_auc"), ALONE)

    rarer = np.array([head.counts(labels).min() * (head != site) for head in sample.heads])
    found["mean_auc"] = "no other label has both classes in these rows"
    found["worst_auc"] = f"no other label has {FEWEST_ROWS} rows of each class"
    if rarer.any():
        means = (np.nanmean(draws[rarer > 0], axis=0) for draws in (aucs, sample.plain_aucs))
        found["mean_auc"] = Evidence(next(means), next(means), PLAIN)
    if judged := np.flatnonzero(rarer >= FEWEST_ROWS).tolist():
        costs = {one: estimate(sample.plain_aucs[one] - aucs[one]) for one in judged}
        worst = max(costs, key=lambda one: (costs[one]["low"] > RULES["worst_auc"].margin, costs[one]["value"]))
        found["worst_auc"] = Evidence(aucs[worst], sample.plain_aucs[worst], PLAIN, _worst(sample, worst))
    return found


def reading(sample: Sample, layer: Layer, swap: np.ndarray) -> dict[str, Evidence | str]:
    """Whether the output follows the code, and the code lies on the shape. `swap` is the draws of interchange."""
    h, before = layer.h, layer.outputs
    if not sample.site.radial:
        return along.reading(sample, layer, swap)
    site, shape, y, mean = sample.site, sample.site.shell, sample.y, sample.bootstrap.balanced_mean
    middle = midpoints(sample.held_out.labels, before)[site.column]
    best = sample.best_accuracy(before)
    radius, steered, positive = jax.device_get(_steered(site, h, y))
    follows = (layer.tail(steered)[:, site.column] > middle) == positive
    error = np.abs(radius - np.where(before[:, site.column] > middle, shape.inner, shape.outer))
    near = mean(error < NEAR_SHELL * (shape.outer - shape.inner))
    return {
        "interchange": Evidence(swap, *best),
        "steering": Evidence(mean(follows), *best),
        "on_shape": Evidence(near, constant(2 * NEAR_SHELL), "radii spread evenly between the shells"),
        "surface_coverage": Evidence(sample.surface_coverage(site.code(h)), sample.anchor_coverage, "exact anchors"),
    }


def side_effects(sample: Sample, mean: np.ndarray, flips: np.ndarray) -> dict[str, Evidence | str]:
    """From the draws of the share of all other predictions that flip, and of each label's."""
    others = [one for one in range(len(flips)) if one != sample.own]
    if not others:
        return dict.fromkeys(("off_target_flips", "worst_flips"), ALONE)
    worst = max(others, key=lambda one: flips[one, 0])
    return {
        "off_target_flips": Evidence(mean, constant(0.0), "no swap"),
        "worst_flips": Evidence(flips[worst], constant(0.0), "no swap", _worst(sample, worst)),
    }


def _worst(sample: Sample, index: int) -> str:
    return f"the worst label, {sample.heads[index].label},"


@jax.jit
def _steered(site: Site, h: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Each code's radius; the layer with it at the other class's; and its class there, which an overlap can change."""
    moved = interventions.steer(site, h, 1 - y)
    return site.shell.radius(site.code(h)), moved, site.encoding.decode(site.code(moved))
