"""What the four interventions do to one seed's logits, and how its codes lie on the shape."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from manifold_jax.codes import Site, draw_anchors, interventions
from manifold_jax.geometry import Geometry
from manifold_jax.measure.layers import Layer

PATH_POSITION = (0.5, 0.25)  # the middle of the scaffold; on a helix, away from both its axis and its ends


@partial(jax.jit, static_argnums=0)
def shape_metrics(geometry: Geometry, z: Array, y: Array) -> dict[str, Array]:
    return {
        "coverage": geometry.coverage(z),
        "surface_coverage": geometry.surface_coverage(z, y),
        "radius_mae": jnp.abs(geometry.radius(z) - geometry.class_radius(y)).mean(),
    }


@jax.jit
def _edits(site: Site, h: Array, base: Array, donor: Array) -> tuple[Array, Array, Array]:
    """The layer under a negative and a positive anchor, a swap and ablation; the path; and each code's score."""
    anchored = interventions.replace(site, h[base], draw_anchors(jax.random.key(0), site, len(base)))
    edited = [*anchored, interventions.swap(site, h[base], h[donor]), interventions.ablate(site, h[base])]
    return (
        jnp.stack(edited),
        interventions.path(site, h[base], jnp.array(PATH_POSITION)),
        site.shell.score(site.code(h)),
    )


def effects(
    layer: Layer, y: np.ndarray, base: np.ndarray, donor: np.ndarray
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The metrics that need no ranking, and the arrays that the others and the figures need."""
    site, before, toward_donor = layer.site, layer.outputs[base], 2.0 * y[donor] - 1
    edited, walk, score = _edits(site, layer.h, base, donor)
    (negative, positive, swapped, ablated), path = layer.tail(edited, base), layer.tail(walk, base[:1])[:, site.column]

    def specificity(shift: Any, change: np.ndarray) -> Any:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.abs(shift) / np.abs(change[:, others]).mean()

    others = np.arange(before.shape[1]) != site.column
    delta = (positive - negative)[:, site.column].mean()
    shift = (toward_donor * (swapped - before)[:, site.column]).mean()

    metrics = {
        **shape_metrics(site.shell, layer.code, y),
        "causal_delta": delta,
        "swap_shift": shift,
        "path_delta": path[0] - path[-1],
        "path_monotonic": (np.diff(path) < 0).mean(),
    }
    if others.any():
        metrics["specificity"] = specificity(delta, positive - negative)
        metrics["swap_specificity"] = specificity(shift, swapped - before)
    logits = {
        "score": np.asarray(score),
        "before": before[:, site.column],
        "ablated": ablated[:, site.column],
        "swapped": swapped[:, site.column],
        "positive": positive[:, site.column],
        "negative": negative[:, site.column],
        "path": path,
    }
    return metrics, logits
