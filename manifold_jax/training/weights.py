"""The weights that the optimiser sees, and how they fold into the model's plain dense layers."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.model import MLP

Tree = dict[str, Any]

BIAS_GAIN = 0.5  # of the code's gain


def initial_weights(key: PRNGKeyArray, model: MLP, inputs: int) -> Tree:
    """Fresh trainable weights: the model's, and each site's two adversaries."""
    layers = model.init(key, jnp.zeros(inputs))["params"]
    return {**layers, "adversaries": jnp.zeros((len(model.sites), 2, model.width + 1))} if model.sites else layers


def fold(weights: Tree, model: MLP, code_gain: float) -> Tree:
    """The dense layers among the weights, with the tail's in the model's own units.

    At its natural scale the tail cannot resolve a tube, so it trains as if the code were centred and magnified.
    """
    params = {name: layer for name, layer in weights.items() if name.startswith("dense")}
    if model.sites:
        offset, gain = jnp.zeros(model.width), jnp.ones(model.width)
        for site in model.sites:
            offset = offset.at[site.start : site.start + 3].set(site.geometry.offset)
            gain = gain.at[site.start : site.start + 3].set(code_gain)
        kernel: Array = gain[:, None] * params["dense4"]["kernel"]
        bias = BIAS_GAIN * code_gain * params["dense4"]["bias"] - jnp.dot(offset, kernel, precision="highest")
        params["dense4"] = {"kernel": kernel, "bias": bias}
    return params
