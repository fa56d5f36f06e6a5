"""Read a model's weights and tokenizer into memory."""

import logging
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy

from manifold_jax.encoder.bert import Weights
from manifold_jax.encoder.files import Files
from manifold_jax.encoder.settings import WEIGHTS
from manifold_jax.encoder.source import Source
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
        tensors = stock_tensors(path)
        weights = {
            "words": tensors["embeddings.word_embeddings.weight"],
            "types": tensors["embeddings.token_type_embeddings.weight"],
            "positions": tensors["embeddings.position_embeddings.weight"],
            "norm": (tensors["embeddings.LayerNorm.weight"], tensors["embeddings.LayerNorm.bias"]),
            "layers": {name: (stack(parts, "weight"), stack(parts, "bias")) for name, parts in LAYER.items()},
        }
        positions, width = tensors["embeddings.position_embeddings.weight"].shape
        if positions < source.settings.limit or width != source.settings.width:
            raise ValueError(f"{positions} positions of width {width}, against its config.json")
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise ManifoldError(
            f"{path} does not hold the weights of this BERT ({error!r}). Download or save the model again."
        ) from error
    return jax.device_put(weights)


def stock_tensors(path: Path) -> dict[str, np.ndarray]:
    """Under `BertModel`'s names."""
    found = safetensors.numpy.load_file(path)
    return {_stock_name(name): tensor.astype(np.float32, copy=False) for name, tensor in found.items()}


def _stock_name(name: str) -> str:
    """A model with a head puts its BERT under a prefix, and one converted from TensorFlow has gamma and beta."""
    return name.removeprefix("bert.").replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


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
    files, limit = Files(source.folder, str(source.folder)), source.settings.limit
    if limit < backend.num_special_tokens_to_add(False):  # nothing would be truncated
        files.refuse(f"a limit of {limit}, with no room for its special tokens")
    backend.no_padding()
    backend.enable_truncation(limit, direction=tokenizer.truncation_side)
    if "token_type_ids" in tokenizer.model_input_names and any(backend.encode("a").type_ids):
        files.refuse("a tokenizer that gives token types, but only 0 is supported")
    return backend


def _not_about_missing_pytorch(record: logging.LogRecord) -> bool:
    """On import, transformers warns that its models need PyTorch. None of them is used here."""
    return "PyTorch" not in record.getMessage()
