"""The article's metrics and ours, on held-out rows."""

from collections.abc import Iterable, Iterator

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from manifold_jax.codes import Site
from manifold_jax.data import Dataset
from manifold_jax.measure import along
from manifold_jax.measure.effects import effects
from manifold_jax.measure.layers import Layer, affordable
from manifold_jax.measure.probes import LINEAR
from manifold_jax.measure.results import Audit, Measurement
from manifold_jax.measure.sample import HeldOut, Sample, live_channels, outside
from manifold_jax.measure.swaps import balanced_mean, balanced_pairs, interchange
from manifold_jax.models import Model, Run
from manifold_jax.precision import single_precision


def evaluate(run: Run | Model, data: Dataset, split: str = "test") -> list[Measurement]:
    """Every metric of every seed and feature, on a held-out split."""
    return measurements(Run.of(run).models(), HeldOut(run.settings, data, split))


def audited(audit: Audit) -> list[Measurement]:
    """The metrics that an audit holds. For a transformer they are all that a run saves, since each edit is slow."""
    return [
        Measurement(audit["stage"], result["seed"], result["feature"], name, value)
        for result in audit["results"]
        for name, value in (result["health"] | {name: one["value"] for name, one in result["use"].items()}).items()
    ]


@single_precision()
def measurements(models: Iterable[Model], held_out: HeldOut) -> list[Measurement]:
    with threadpool_limits(1):  # scikit-learn's threads spin when the cores are busy
        return [
            Measurement(model.stage, model.seed, site.label, metric, float(value))
            for model in models
            for site in model.settings.sites
            for metric, value in (*_on_all_rows(model, site, held_out), *_on_unseen_rows(model, held_out.sample(site)))
        ]


def _on_all_rows(model: Model, site: Site, held_out: HeldOut) -> Iterator[tuple[str, float]]:
    rows = held_out.rows
    if model.settings.pretrained:
        rows = site.capped(rows, affordable(model.settings, rows, len(rows.labels)))
    layer, labels, heads = Layer(model, site, rows, held_out.answers), rows.labels, model.settings.heads_beside(site)
    h, logits, y = layer.h, layer.outputs, site.strata(labels)
    aucs = {
        head: roc_auc_score(head.answers(labels), head.kind.scores(logits[:, head.columns]))
        for head in heads
        if head.counts(labels).all()
    }
    yield "mean_auc", float(np.mean(list(aucs.values())))
    if right := [np.asarray(head.predicted(logits)) == head.values(labels) for head in heads if head.kind.discrete]:
        yield "mean_accuracy", float(np.mean(right))
    yield "target_auc", aucs.get(site, np.nan)
    if not model.sites:
        return

    yield "live_channels", live_channels(outside([site], h))
    if not site.radial:
        yield from along.shape_metrics(site, layer.code, labels, logits).items()
        return
    base, donor = balanced_pairs(y)
    metrics, edited = effects(layer, y, base, donor)
    ablated = roc_auc_score(y[base], edited["ablated"])
    yield "geometry_probe", roc_auc_score(y, edited["score"])
    yield "ablated_auc", ablated
    yield "ablation_drop", roc_auc_score(y[base], edited["before"]) - ablated
    yield from ((name, float(value)) for name, value in metrics.items())


def _on_unseen_rows(model: Model, sample: Sample | None) -> Iterator[tuple[str, float]]:
    """These are the audit's own figures."""
    if sample is None:
        return
    site, layers = sample.site, sample.layers(model)

    def linear(seen: np.ndarray, unseen: np.ndarray) -> float:
        return max(aucs[0, 0] for aucs in sample.prober.probe([LINEAR], seen, unseen).values())

    yield "linear_probe", linear(*(one.h for one in layers))
    if model.sites:
        yield "complement_auc", linear(*(outside([site], one.h) for one in layers))
        basis = site.directions(model.settings.width)
        swap = interchange(
            layers[1].tail, layers[1].h, layers[1].outputs, sample.held_out.labels, site, basis, every=sample.heads
        )
        yield "interchange", max(balanced_mean(swap.follows, sample.y), 0)
        yield "off_target_flips", balanced_mean(swap.side_effects, sample.y)
