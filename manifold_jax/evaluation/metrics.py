"""The article's metrics and ours, on held-out rows."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from manifold_jax.data import Dataset, Split
from manifold_jax.evaluation.effects import effects
from manifold_jax.evaluation.pairs import balanced_pairs
from manifold_jax.evaluation.table import Measurement
from manifold_jax.model import Site
from manifold_jax.precision import single_precision
from manifold_jax.run import Run

PROBED_ROWS = 10_000  # the most training rows of each class that a probe is fitted on


@single_precision()
def evaluate(run: Run, data: Dataset, split: str = "test") -> list[Measurement]:
    """Every metric of every seed and feature, on a held-out split. Probes are fitted on training rows."""
    data = data.select(run.label_names)
    with threadpool_limits(1):  # scikit-learn's threads spin when the cores are busy
        return [
            Measurement(run.stage, seed, site.label, metric, float(value))
            for site in run.settings.sites
            for train in [data.train.capped(site.column, PROBED_ROWS)]
            for seed in run.seeds
            for metric, value in _measure(run.only(seed), site, train, data.split(split))
        ]


def mean_auc(labels: np.ndarray, logits: np.ndarray) -> float:
    """The mean AUC of the labels that have both classes in these rows."""
    varied = np.ptp(labels, axis=0) > 0
    return float(roc_auc_score(labels[:, varied], logits[:, varied]))


def live_channels(channels: np.ndarray) -> int:
    """How many channels vary, leaving out each one's top and bottom 1% of rows."""
    return int((np.ptp(np.percentile(channels, [1, 99], axis=0), axis=0) > 1e-3).sum())


def _measure(run: Run, site: Site, train: Split, held_out: Split) -> Iterator[tuple[str, float]]:
    seen, h = (np.asarray(run.hidden(split.vectors))[0] for split in (train, held_out))
    logits, y = np.asarray(run.tail(h[None]))[0], held_out.labels[:, site.column]

    def probe(channels: np.ndarray) -> float:
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))
        model.fit(seen[:, channels], train.labels[:, site.column])
        auc = roc_auc_score(y, model.decision_function(h[:, channels]))
        return max(auc, 1 - auc)  # a probe that is reliably wrong has read the label too

    yield "mean_auc", mean_auc(held_out.labels, logits)
    yield "mean_accuracy", ((logits > 0) == held_out.labels).mean()
    yield "target_auc", roc_auc_score(y, logits[:, site.column])
    yield "linear_probe", probe(np.arange(h.shape[1]))
    if not run.features:
        return

    complement = np.delete(np.arange(h.shape[1]), site.channels)
    base, donor = balanced_pairs(y)
    metrics, edited = effects(run.model, site, run.seed_params(run.seeds[0]), h, y, base, donor)
    ablated = roc_auc_score(y[base], edited["ablated"])
    yield "complement_auc", probe(complement)
    yield "live_channels", live_channels(h[:, complement])
    yield "geometry_probe", roc_auc_score(y, edited["score"])
    yield "ablated_auc", ablated
    yield "ablation_drop", roc_auc_score(y[base], edited["before"]) - ablated
    yield from ((name, float(value)) for name, value in metrics.items())
