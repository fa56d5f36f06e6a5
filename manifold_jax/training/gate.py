"""The sealed model's second and third layers, in the form that they train in.

The first layer drafts a logit for every label. The complement sees only the drafts of the unplanted labels, clipped,
so a confident row tells it nothing but its labels. A clip is the difference of two ReLUs, so all of this unfolds
into two ordinary dense layers.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.losses import initial_critic
from manifold_jax.model import MLP, Bottleneck
from manifold_jax.training.product import dense_product
from manifold_jax.training.weights import Tree, initial_weights

DRAFT_GAIN, SUMMARY_GAIN = 4.0, 0.33  # so that these layers reach their working size in few steps


def unplanted(model: MLP) -> np.ndarray:
    """True for each label that has no site."""
    return ~np.isin(np.arange(model.labels), [site.column for site in model.sites])


def initial_gate(key: PRNGKeyArray, model: MLP, inputs: int, prior: Array) -> Tree:
    """Fresh trainable weights of a sealed model."""
    codes, features = 3 * len(model.sites), model.width - 2 * int(unplanted(model).sum())
    shapes = {
        "drafts": (model.width, model.labels),
        "features": (model.width, features),
        "codes": (features, codes),
        "complement": (model.labels, model.width - codes),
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
        "critics": [initial_critic(k, model.labels + codes) for k in jax.random.split(critic_key, len(model.sites))],
    }


def gated(weights: Tree, model: MLP, limit: float, x: Array) -> tuple[Array, Array, Array]:
    """The planted layer; the drafts, less their priors; and their clipped summary, which is zero for planted labels."""

    def dense(name: str, rows: Array) -> Array:
        return dense_product(rows, weights[name]["kernel"]) + weights[name]["bias"]

    first = jax.nn.relu(dense("dense1", x))
    drafts = DRAFT_GAIN * dense("drafts", first)
    summary = jnp.clip(drafts, -limit, limit) * unplanted(model)
    codes = dense("codes", jax.nn.relu(dense("features", first)))
    rest = dense("complement", jax.lax.stop_gradient(summary) * SUMMARY_GAIN)
    return Bottleneck(model.sites).bind({})(jnp.concatenate([codes, rest], axis=1)), drafts, summary


def unfold(weights: Tree, model: MLP, limit: float) -> Tree:
    """The two dense layers that compute what `gated` does: clip(u) = relu(u + limit) - relu(u - limit) - limit."""
    kept, features, codes = np.flatnonzero(unplanted(model)), weights["features"], weights["codes"]
    kernel, bias = (DRAFT_GAIN * weights["drafts"][part][..., kept] for part in ("kernel", "bias"))
    spread = SUMMARY_GAIN * weights["complement"]["kernel"][kept]
    return {
        "dense2": {
            "kernel": jnp.concatenate([features["kernel"], kernel, kernel], axis=1),
            "bias": jnp.concatenate([features["bias"], bias + limit, bias - limit]),
        },
        "dense3": {
            "kernel": jax.scipy.linalg.block_diag(codes["kernel"], jnp.concatenate([spread, -spread])),
            "bias": jnp.concatenate([codes["bias"], weights["complement"]["bias"] - limit * spread.sum(axis=0)]),
        },
    }
