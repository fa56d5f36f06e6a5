"""The weights that the optimiser sees, and how they fold into the model's plain dense layers."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.model import MLP

Tree = dict[str, Any]

# At its natural scale the tail cannot resolve a tube, so it trains as if the code were centred and magnified.
CODE_GAIN = 10.0
BIAS_GAIN = 5.0


def initial_weights(key: PRNGKeyArray, model: MLP, inputs: int) -> Tree:
    """Fresh trainable weights: the model's, and each site's two adversaries."""
    layers = model.init(key, jnp.zeros(inputs))["params"]
    return {**layers, "adversaries": jnp.zeros((len(model.sites), 2, model.width + 1))} if model.sites else layers


def fold(weights: Tree, model: MLP, centre: Array, spread: Array) -> Tree:
    """The model's parameters. The first layer trains as if its input were `(x - centre) / spread`."""
    params = {name: layer for name, layer in weights.items() if name.startswith("dense")}
    params["dense1"] = _absorb(params["dense1"], centre, 1 / spread)
    if model.sites:
        offset, gain = jnp.zeros(model.width), jnp.ones(model.width)
        for site in model.sites:
            offset = offset.at[site.start : site.start + 3].set(site.geometry.offset)
            gain = gain.at[site.start : site.start + 3].set(CODE_GAIN)
        layer = params["dense4"]
        params["dense4"] = _absorb({**layer, "bias": BIAS_GAIN * layer["bias"]}, offset, gain[:, None])
    return params


def _absorb(layer: Tree, centre: Array, gain: Array) -> Tree:
    """The dense layer that does to `x` what `layer` does to `gain * (x - centre)`."""
    kernel = gain * layer["kernel"]
    return {"kernel": kernel, "bias": layer["bias"] - jnp.dot(centre, kernel, precision="highest")}
