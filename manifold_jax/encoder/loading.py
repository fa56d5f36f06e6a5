"""Read a model's weights and tokenizer into memory."""

import logging
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy

from manifold_jax.encoder.bert import Weights
from manifold_jax.encoder.source import WEIGHTS, Source
from manifold_jax.errors import ManifoldError

# Our name for each affine map of a layer, and the checkpoint's maps that it joins side by side.
LAYER = {
    "qkv": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention_out": ("attention.output.dense",),
    "attention_norm": ("attention.output.LayerNorm",),
    "up": ("intermediate.dense",),
    "down": ("output.dense",),
    "output_norm": ("output.LayerNorm",),
}


def load_weights(source: Source) -> Weights:
    """Float32 weights on the device, with the layers stacked along a leading axis."""
    path = source.folder / WEIGHTS

    def stack(parts: tuple[str, ...], kind: str) -> np.ndarray:
        layers = [
            np.concatenate([tensors[f"encoder.layer.{layer}.{part}.{kind}"] for part in parts]).T
            for layer in range(source.settings.layers)
        ]
        return np.array(layers, order="C")

    try:
        tensors = {
            name.removeprefix("bert."): tensor.astype(np.float32, copy=False)
            for name, tensor in safetensors.numpy.load_file(path).items()
        }
        weights = {
            "words": tensors["embeddings.word_embeddings.weight"],
            "types": tensors["embeddings.token_type_embeddings.weight"],
            "positions": tensors["embeddings.position_embeddings.weight"],
            "norm": (tensors["embeddings.LayerNorm.weight"], tensors["embeddings.LayerNorm.bias"]),
            "layers": {name: (stack(parts, "weight"), stack(parts, "bias")) for name, parts in LAYER.items()},
        }
    except (OSError, KeyError, safetensors.SafetensorError) as error:
        raise ManifoldError(
            f"{path} does not hold the weights of this BERT ({error!r}). Download or save the model again."
        ) from error
    return jax.device_put(weights)


def load_tokenizer(source: Source) -> Any:
    """A `tokenizers.Tokenizer` that truncates at the model's limit and does not pad."""
    logging.getLogger("transformers").addFilter(_not_about_missing_pytorch)
    import transformers

    logging.getLogger("transformers").removeFilter(_not_about_missing_pytorch)
    tokenizer_class = getattr(transformers, source.settings.tokenizer)
    try:
        tokenizer = tokenizer_class.from_pretrained(source.folder, local_files_only=True)
    except Exception as error:  # tokenizers raises a bare Exception
        raise ManifoldError(
            f"Cannot read the tokenizer in {source.folder} ({error}). Download or save the model again."
        ) from error
    backend = tokenizer.backend_tokenizer
    backend.no_padding()
    backend.enable_truncation(source.settings.limit, direction=tokenizer.truncation_side)
    return backend


def _not_about_missing_pytorch(record: logging.LogRecord) -> bool:
    """On import, transformers warns that its models need PyTorch. None of them is used here."""
    return "PyTorch" not in record.getMessage()
