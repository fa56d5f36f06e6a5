"""The networks that a label can be planted in."""

from manifold_jax.networks.base import Network, Scaling, Tree
from manifold_jax.networks.mlp import MLP, Bottleneck
from manifold_jax.networks.modules import Modules
from manifold_jax.networks.stack import Stack

__all__ = ["MLP", "Bottleneck", "Modules", "Network", "Scaling", "Stack", "Tree"]
