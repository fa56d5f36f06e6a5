"""Texts to vectors, with a sentence-transformers BERT run in JAX."""

from manifold_jax.encoder.embedding import embed, embed_dataset
from manifold_jax.encoder.names import DEFAULT_ENCODER, encoder_name

__all__ = ["DEFAULT_ENCODER", "embed", "embed_dataset", "encoder_name"]
