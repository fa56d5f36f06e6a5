"""Read a model's weights and tokenizer into memory."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy
import tokenizers

from manifold_jax.encoder.files import Files
from manifold_jax.encoder.layers import Weights
from manifold_jax.encoder.settings import WEIGHTS
from manifold_jax.encoder.source import Source
from manifold_jax.errors import ManifoldError
from manifold_jax.folders import cache_folder, written

# Our name for each affine map of a layer, and the checkpoint's maps that it joins side by side.
LAYER = {
    "qkv": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention_out": ("attention.output.dense",),
    "attention_norm": ("attention.output.LayerNorm",),
    "up": ("intermediate.dense",),
    "down": ("output.dense",),
    "output_norm": ("output.LayerNorm",),
}
GPT2_LAYER = {
    "qkv": "attn.c_attn",
    "attention_out": "attn.c_proj",
    "attention_norm": "ln_1",
    "up": "mlp.c_fc",
    "down": "mlp.c_proj",
    "output_norm": "ln_2",
}
KINDS = "weight", "bias"


def load_weights(source: Source) -> Weights:
    """Float32 weights on the device."""
    path, config = source.folder / WEIGHTS, source.settings
    try:
        weights = (_gpt2 if config.causal else _bert)(stock_tensors(path), range(config.layers))
        positions, width = weights["positions"].shape
        if positions < config.limit or width != config.width:
            raise ValueError(f"{positions} positions of width {width}, against its config.json")
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise ManifoldError(
            f"{path} does not hold the weights of this {'GPT-2' if config.causal else 'BERT'} ({error!r}). "
            "Download or save the model again."
        ) from error
    return jax.device_put(weights)


def _bert(tensors: dict[str, np.ndarray], layers: range) -> Weights:
    """With the layers stacked along a leading axis."""

    def stack(parts: tuple[str, ...], kind: str) -> np.ndarray:
        joined = [np.concatenate([tensors[f"encoder.layer.{i}.{part}.{kind}"] for part in parts]).T for i in layers]
        return np.array(joined, order="C")

    return {
        "words": tensors["embeddings.word_embeddings.weight"],
        "types": tensors["embeddings.token_type_embeddings.weight"],
        "positions": tensors["embeddings.position_embeddings.weight"],
        "norm": (tensors["embeddings.LayerNorm.weight"], tensors["embeddings.LayerNorm.bias"]),
        "layers": {name: (stack(parts, "weight"), stack(parts, "bias")) for name, parts in LAYER.items()},
    }


def _gpt2(tensors: dict[str, np.ndarray], layers: range) -> Weights:
    def affine(name: str) -> list[np.ndarray]:
        return [tensors[f"{name}.{kind}"] for kind in KINDS]

    return {
        "words": tensors["wte.weight"],
        "positions": tensors["wpe.weight"],
        "norm": affine("ln_f"),
        "blocks": [{ours: affine(f"h.{i}.{theirs}") for ours, theirs in GPT2_LAYER.items()} for i in layers],
    }


def stock_tensors(path: Path) -> dict[str, np.ndarray]:
    """Under the names of `BertModel` or `GPT2Model`."""
    found = safetensors.numpy.load_file(path)
    return {_stock_name(name): tensor.astype(np.float32, copy=False) for name, tensor in found.items()}


def _stock_name(name: str) -> str:
    """A model with a head puts its body under a prefix, and one converted from TensorFlow has gamma and beta."""
    name = name.removeprefix("bert.").removeprefix("transformer.")
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


def load_tokenizer(source: Source) -> Any:
    """A `tokenizers.Tokenizer` that truncates at the model's limit and does not pad.

    It is kept in the cache, since importing transformers takes longer than all else that `predict` does.
    """
    path = cache_folder() / f"tokenizer-{source.tokenizer_key}.json"
    with suppress(Exception):  # tokenizers raises a bare Exception for a file that is missing or damaged
        return tokenizers.Tokenizer.from_file(str(path))
    backend = _built_tokenizer(source)
    if not backend.encode_special_tokens:  # which is not saved
        with suppress(OSError), written(path) as file:
            file.write(backend.to_str().encode())
    return backend


def _built_tokenizer(source: Source) -> Any:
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
    backend.enable_truncation(limit, direction="left" if source.settings.causal else tokenizer.truncation_side)
    if "token_type_ids" in tokenizer.model_input_names and any(backend.encode("a").type_ids):
        files.refuse("a tokenizer that gives token types, but only 0 is supported")
    return backend


def _not_about_missing_pytorch(record: logging.LogRecord) -> bool:
    """On import, transformers warns that its models need PyTorch. None of them is used here."""
    return "PyTorch" not in record.getMessage()
