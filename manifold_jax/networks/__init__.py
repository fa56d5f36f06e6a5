"""The networks that a label can be planted in."""

from manifold_jax.networks.base import Fresh, Network, Scaling, Tree
from manifold_jax.networks.bert import Bert
from manifold_jax.networks.gpt2 import GPT2
from manifold_jax.networks.mlp import MLP, Bottleneck
from manifold_jax.networks.modules import Modules
from manifold_jax.networks.stack import Stack
from manifold_jax.networks.transformer import Pretrained, Transformer

__all__ = [
    "GPT2",
    "MLP",
    "Bert",
    "Bottleneck",
    "Fresh",
    "Modules",
    "Network",
    "Pretrained",
    "Scaling",
    "Stack",
    "Transformer",
    "Tree",
]
