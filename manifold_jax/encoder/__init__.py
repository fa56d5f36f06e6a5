"""Texts to vectors, with a sentence-transformers BERT run in JAX."""

from manifold_jax.encoder.embedding import embed, embed_dataset
from manifold_jax.encoder.settings import DEFAULT_ENCODER

__all__ = ["DEFAULT_ENCODER", "embed", "embed_dataset"]
