"""The sealed model's second and third layers, in the form that they train in.

The first layer drafts a logit for every label, and the drafts are clipped, so a confident row's drafts tell nothing
but its labels. A planted label's draft sets its code's radius, and the complement is made from the other drafts alone.
A clip is the difference of two ReLUs, so all of this unfolds into two ordinary dense layers.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.losses import initial_critic
from manifold_jax.model import MLP, Bottleneck
from manifold_jax.training.product import dense_product
from manifold_jax.training.weights import Tree, initial_weights

DRAFT_GAIN, SUMMARY_GAIN = 4.0, 0.33  # so that these layers reach their working size in few steps
PLACING = 6  # first-layer units for each site
PLANTED_REACH = 1.25  # a planted label's draft is clipped this much further out than the others


class Gate(NamedTuple):
    """Constants: the bounds of each draft, and the affine map from the clipped drafts to each site's radius channel."""

    unplanted: np.ndarray
    low: np.ndarray
    high: np.ndarray
    slopes: np.ndarray  # [label, site]
    middles: np.ndarray  # [site]

    @staticmethod
    def of(model: MLP, limit: float) -> "Gate":
        """A planted label's bounds give the two classes' radii, and a draft of zero the radius halfway between."""
        low, high = np.full(model.labels, -limit), np.full(model.labels, limit)
        slopes, middles = np.zeros((model.labels, len(model.sites))), np.zeros(len(model.sites))
        for index, site in enumerate(model.sites):
            inner, outer = site.geometry.inner, site.geometry.outer
            near, middles[index], far = map(site.geometry.preactivation, (inner, (inner + outer) / 2, outer))
            slopes[site.column, index] = slope = (near - far) / (2 * PLANTED_REACH * limit)
            low[site.column], high[site.column] = (far - middles[index]) / slope, (near - middles[index]) / slope
        return Gate(np.count_nonzero(slopes, axis=1) == 0, low, high, slopes, middles)


def placing(model: MLP) -> int:
    """How many of the first layer's units make the codes' positions. The rest make the drafts."""
    return min(PLACING * len(model.sites), model.width // 2)


def initial_gate(key: PRNGKeyArray, model: MLP, inputs: int, prior: Array) -> Tree:
    """Fresh trainable weights of a sealed model."""
    sites, features = len(model.sites), model.width - 2 * model.labels
    shapes = {
        "drafts": (model.width - placing(model), model.labels),
        "features": (placing(model), features),
        "positions": (features, 2 * sites),
        "complement": (model.labels, model.width - 3 * sites),
    }
    plain_key, critic_key, *keys = jax.random.split(key, 2 + len(shapes))
    plain = initial_weights(plain_key, model, inputs)
    return {
        **{name: plain[name] for name in ("dense1", "dense4")},
        "dense5": {**plain["dense5"], "bias": prior},
        **{
            name: {"kernel": jax.random.normal(k, shape) / shape[0] ** 0.5, "bias": jnp.zeros(shape[1])}
            for k, (name, shape) in zip(keys, shapes.items(), strict=True)
        },
        "critics": [initial_critic(k, model.labels + 3 * sites) for k in jax.random.split(critic_key, sites)],
    }


def _third(positions: Array, radii: Array | np.ndarray, rest: Array) -> Array:
    """The third layer's channels in their order: each site's position and radius, then the complement."""
    pairs = [
        part
        for site in range(radii.shape[-1])
        for part in (positions[..., 2 * site : 2 * site + 2], radii[..., site, None])
    ]
    return jnp.concatenate([*pairs, rest], axis=-1)


def gated(weights: Tree, model: MLP, gate: Gate, x: Array) -> tuple[Array, Array, Array]:
    """The planted layer; the drafts, less their priors; and those drafts clipped."""

    def dense(name: str, rows: Array) -> Array:
        return dense_product(rows, weights[name]["kernel"]) + weights[name]["bias"]

    first = jax.nn.relu(dense("dense1", x))
    drafts = DRAFT_GAIN * dense("drafts", first[:, placing(model) :])
    summary = jnp.clip(drafts, gate.low, gate.high)
    held = jax.lax.stop_gradient(summary)
    third = _third(
        dense("positions", jax.nn.relu(dense("features", first[:, : placing(model)]))),
        jnp.sum(held[..., None] * gate.slopes, axis=-2) + gate.middles,
        dense("complement", held * gate.unplanted * SUMMARY_GAIN),
    )
    return Bottleneck(model.sites).bind({})(third), drafts, summary


def unfold(weights: Tree, gate: Gate) -> Tree:
    """The two dense layers that compute what `gated` does: clip(u) = low + relu(u - low) - relu(u - high)."""
    features, positions, complement = weights["features"], weights["positions"], weights["complement"]
    kernel, bias = (DRAFT_GAIN * weights["drafts"][part] for part in ("kernel", "bias"))
    spread = SUMMARY_GAIN * gate.unplanted[:, None] * complement["kernel"]
    from_drafts = _third(jnp.zeros((len(spread), len(positions["bias"]))), gate.slopes, spread)
    nothing = (jnp.zeros((len(features["bias"]), size)) for size in (len(gate.middles), spread.shape[1]))
    return {
        "dense2": {
            "kernel": jax.scipy.linalg.block_diag(features["kernel"], jnp.tile(kernel, 2)),
            "bias": jnp.concatenate([features["bias"], bias - gate.low, bias - gate.high]),
        },
        "dense3": {
            "kernel": jnp.concatenate([_third(positions["kernel"], *nothing), from_drafts, -from_drafts]),
            "bias": _third(positions["bias"], gate.middles, complement["bias"])
            + jnp.sum(gate.low[:, None] * from_drafts, axis=0),
        },
    }
