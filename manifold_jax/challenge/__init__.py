"""A benchmark with a known answer: does a method find the planted subspace?"""

from manifold_jax.challenge.baselines import BASELINES
from manifold_jax.challenge.making import make
from manifold_jax.challenge.public import Public, load_public
from manifold_jax.challenge.scoring import score, true_basis
from manifold_jax.challenge.shortcuts import SHORTCUTS
from manifold_jax.challenge.steering import compare_steering

__all__ = ["BASELINES", "SHORTCUTS", "Public", "compare_steering", "load_public", "make", "score", "true_basis"]
