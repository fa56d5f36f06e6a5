"""The evidence that a label is read from where its code lies along a shape."""

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import entr
from scipy.stats import pearsonr, spearmanr

from manifold_jax.codes import Along, Angle, Corners, Site, interventions
from manifold_jax.measure.intervals import constant
from manifold_jax.measure.layers import Layer
from manifold_jax.measure.rules import PLAIN, RULES, Evidence
from manifold_jax.measure.sample import Sample
from manifold_jax.measure.swaps import partners

NEAR = 0.1, 0.35  # a code is on the shape within a quarter of the gap between stops, but no less or more than these
ON_SHAPE = 0.8  # the least share of codes that are
WALKED = 3000  # rows times stops, on the walk of the whole shape
SHARE = "the balanced share of predictions that follow"


def reading(sample: Sample, layer: Layer, swap: np.ndarray) -> dict[str, Evidence | str]:
    """From the held-out layer, and the draws of interchange."""
    h, before = layer.h, layer.outputs
    site, kind, mean = sample.site, sample.site.kind, sample.bootstrap.balanced_mean
    encoding, z, exact = _encoding(site), layer.code, (constant(1.0), "an exact reading")
    wanted = site.values(sample.held_out.labels)[partners(sample.y)]
    steered = kind.agreement(np.asarray(site.predicted(layer.tail(_steered(site, h, wanted)))), wanted)

    believed = np.asarray(_believed(site, before))
    near = float(np.clip(encoding.gap / 4, *NEAR))
    on_shape, by_chance = (
        mean(np.linalg.norm(z - one, axis=1) < near)
        for one in (believed, np.random.default_rng(0).permutation(believed))
    )
    least = 1 - (1 - (RULES["interchange"].limit or 0)) * 2 * (1 - 1 / len(kind.stops))  # as far above chance
    return {
        "interchange": Evidence(swap, *sample.best_accuracy(before), limit=least)
        if kind.discrete
        else Evidence(swap, *exact, measure="the R² of a swapped code's prediction against its donor's"),
        "steering": Evidence(
            mean(steered).clip(0),
            *exact,
            statement="the code's position carries the label",
            measure=f"{SHARE if kind.discrete else 'the R² of the prediction under'} an exact code of another value",
        ),
        "order": "the corners of a simplex have no order"
        if isinstance(encoding, Corners)
        else Evidence(_in_order(layer), *exact),
        "on_shape": Evidence(
            on_shape,
            by_chance,
            "other rows' codes",
            limit=ON_SHAPE,
            measure=f"the share within {near:.2f} of the point that the network's own prediction names",
        ),
        "surface_coverage": Evidence(
            _evenness(sample, z),
            _evenness(sample, _believed(site, sample.plain_logits)),
            f"the predictions of {PLAIN}",
            measure="the evenness of their positions",
        ),
    }


def shape_metrics(site: Site, z: np.ndarray, labels: np.ndarray, outputs: np.ndarray) -> dict[str, float]:
    """How well the label is predicted, in its kind's usual measure, and how its codes lie."""
    true, predicted = site.values(labels), np.asarray(site.predicted(outputs))
    distance, own, decoded = jax.device_get(_located(site, z, true))
    found = {"shape_distance": np.median(distance)}
    if site.kind.discrete:
        found["target_accuracy"] = np.mean(predicted == true)
        found["anchor_error"] = np.median(np.linalg.norm(z - own, axis=1)) / _encoding(site).gap
    else:
        found["target_r2"] = site.kind.agreement(predicted, true).mean()
        if not isinstance(site.kind, Angle) and np.ptp(predicted) and np.ptp(decoded):
            found["spearman"] = spearmanr(predicted, true).statistic
            found["position_correlation"] = pearsonr(decoded, predicted).statistic
    return {name: float(value) for name, value in found.items()}


def _encoding(site: Site) -> Along:
    assert isinstance(site.encoding, Along)
    return site.encoding


def _in_order(layer: Layer) -> np.ndarray:
    """The share of rows whose predictions, as the code walks the curve, are nearest to each stop in turn."""
    site, stops = layer.site, layer.site.kind.stops
    most = WALKED // 3 if layer.model.settings.causal else WALKED
    rows = np.arange(0, len(layer.h), -(-len(layer.h) * len(stops) // most))
    outputs = layer.tail(_steered(site, layer.h[rows], np.broadcast_to(stops[:, None], (len(stops), len(rows)))), rows)
    away = np.asarray(site.kind.position(site.predicted(outputs)) - site.kind.position(jnp.asarray(stops))[:, None])
    curve = _encoding(site).shape
    away = np.abs((away + 0.5) % 1 - 0.5 if curve.closed else away)
    return constant(float((away * curve.length < _encoding(site).gap / 2).all(axis=0).mean()))


def _evenness(sample: Sample, z: np.ndarray | jax.Array) -> np.ndarray:
    """The entropy of which stop each code is nearest to, over the largest that it could have."""
    stops = np.asarray(_encoding(sample.site).point(jnp.asarray(sample.site.kind.stops)))
    nearest = np.argmin(np.sum(stops**2, axis=1) - 2 * np.asarray(z) @ stops.T, axis=1)
    counts = np.eye(len(stops))[nearest].T @ sample.bootstrap.weights
    return entr(counts / counts.sum(axis=0)).sum(axis=0) / np.log(len(stops))


_steered = jax.jit(interventions.steer)
_believed = jax.jit(lambda site, outputs: site.encoding.believed(outputs[:, site.columns]))
_located = jax.jit(lambda site, z, y: (site.geometry.locate(z)[1], site.encoding.point(y), site.encoding.decode(z)))
