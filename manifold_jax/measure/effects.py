"""What the four interventions do to one seed's logits, and how its codes lie on the shape."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from manifold_jax.codes import Site, draw_anchors, interventions
from manifold_jax.geometry import Geometry
from manifold_jax.models import Model
from manifold_jax.networks import Network, Tree

PATH_POSITION = (0.5, 0.25)  # the middle of the scaffold; on a helix, away from both its axis and its ends


@partial(jax.jit, static_argnums=0)
def shape_metrics(geometry: Geometry, z: Array, y: Array) -> dict[str, Array]:
    return {
        "coverage": geometry.coverage(z),
        "surface_coverage": geometry.surface_coverage(z, y),
        "radius_mae": jnp.abs(geometry.radius(z) - geometry.class_radius(y)).mean(),
    }


def effects(
    model: Model, site: Site, h: np.ndarray, y: np.ndarray, base: np.ndarray, donor: np.ndarray
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The metrics that need no ranking, and the arrays that the others and the figures need."""
    return _effects(model.network, site, model.params, h, y, base, donor)


@partial(jax.jit, static_argnums=(0, 1))
def _effects(
    network: Network, site: Site, params: Tree, h: Array, y: Array, base: Array, donor: Array
) -> tuple[dict[str, Array], dict[str, Array]]:
    tail, geometry, z = partial(network.above, params), site.shell, site.code(h)
    toward_donor = 2.0 * y[donor] - 1

    def specificity(shift: Array, change: Array) -> Array:
        return jnp.abs(shift) / jnp.abs(change[:, others]).mean()

    before = tail(h[base])
    others = np.arange(before.shape[1]) != site.column
    anchors = draw_anchors(jax.random.key(0), site, len(base))
    negative, positive = tail(interventions.replace(site, h[base], anchors))
    swapped = tail(interventions.swap(site, h[base], h[donor]))
    path = tail(interventions.path(site, h[base], jnp.array(PATH_POSITION)))[:, site.column]
    delta = (positive - negative)[:, site.column].mean()
    shift = (toward_donor * (swapped - before)[:, site.column]).mean()

    metrics = {
        **shape_metrics(geometry, z, y),
        "causal_delta": delta,
        "swap_shift": shift,
        "path_delta": path[0] - path[-1],
        "path_monotonic": (jnp.diff(path) < 0).mean(),
    }
    if others.any():
        metrics["specificity"] = specificity(delta, positive - negative)
        metrics["swap_specificity"] = specificity(shift, swapped - before)
    logits = {
        "score": geometry.score(z),
        "before": before[:, site.column],
        "ablated": tail(interventions.ablate(site, h[base]))[:, site.column],
        "swapped": swapped[:, site.column],
        "positive": positive[:, site.column],
        "negative": negative[:, site.column],
        "path": path,
    }
    return metrics, logits
