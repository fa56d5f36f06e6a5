"""The article's metrics and ours, on held-out rows."""

from collections.abc import Iterable, Iterator

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from manifold_jax.codes import Site
from manifold_jax.data import Dataset
from manifold_jax.measure.effects import effects
from manifold_jax.measure.intervals import largest
from manifold_jax.measure.probes import LINEAR
from manifold_jax.measure.results import Measurement
from manifold_jax.measure.sample import HeldOut, Sample, live_channels, outside
from manifold_jax.measure.swaps import balanced_mean, balanced_pairs, interchange
from manifold_jax.models import Model, Run
from manifold_jax.precision import single_precision


def evaluate(run: Run | Model, data: Dataset, split: str = "test") -> list[Measurement]:
    """Every metric of every seed and feature, on a held-out split."""
    return measurements(Run.of(run).models(), HeldOut(run.settings, data, split))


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
    labels, h = held_out.rows.labels, np.asarray(model.hidden(held_out.rows.vectors))
    logits, y, varied = np.asarray(model.tail(h)), labels[:, site.column], np.ptp(labels, axis=0) > 0
    yield "mean_auc", roc_auc_score(labels[:, varied], logits[:, varied])
    yield "mean_accuracy", ((logits > 0) == labels).mean()
    yield "target_auc", roc_auc_score(y, logits[:, site.column])
    if not model.sites:
        return

    base, donor = balanced_pairs(y)
    metrics, edited = effects(model, site, h, y, base, donor)
    ablated = roc_auc_score(y[base], edited["ablated"])
    yield "live_channels", live_channels(outside([site], h))
    yield "geometry_probe", roc_auc_score(y, edited["score"])
    yield "ablated_auc", ablated
    yield "ablation_drop", roc_auc_score(y[base], edited["before"]) - ablated
    yield from ((name, float(value)) for name, value in metrics.items())


def _on_unseen_rows(model: Model, sample: Sample | None) -> Iterator[tuple[str, float]]:
    """These are the audit's own figures."""
    if sample is None:
        return
    site, layers = sample.site, sample.layers(model)
    yield "linear_probe", largest(*sample.probe([LINEAR], *layers).values())[0]
    if model.sites:
        yield "complement_auc", largest(*sample.probe([LINEAR], *(outside([site], h) for h in layers)).values())[0]
        basis = site.directions(model.settings.width)
        swap = interchange(model.tail, layers[1], sample.held_out.labels, site.column, basis)
        yield "interchange", balanced_mean(swap.follows, sample.y)
        yield "off_target_flips", balanced_mean(swap.side_effects, sample.y)
