"""What a model's own files say to compute, and the refusal of anything else."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from manifold_jax.errors import ManifoldError

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

# AutoTokenizer and BertConfig import PyTorch where it is installed, so the choice is made here.
TOKENIZERS = {
    "BertTokenizer": "BertTokenizerFast",
    "BertTokenizerFast": "BertTokenizerFast",
    "PreTrainedTokenizerFast": "PreTrainedTokenizerFast",
    "TokenizersBackend": "PreTrainedTokenizerFast",
}
POOLING_FLAGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}


@dataclass(frozen=True)
class Settings:
    """All that decides a vector, besides the weights and the vocabulary."""

    width: int
    layers: int
    heads: int
    epsilon: float
    limit: int  # tokens a text, special ones included
    tokenizer: str  # a class of transformers
    pooling: str
    normalise: bool


def read_settings(folder: Path, name: str) -> Settings:
    """The settings of the model in `folder`, which messages call `name`."""

    def read(file: str) -> Any:
        try:
            return json.loads((folder / file).read_bytes())
        except (OSError, ValueError) as error:
            raise ManifoldError(
                f"The encoder {name!r} has no readable {file} ({error}). Download or save the whole model "
                f"again, or use a sentence-transformers model such as {DEFAULT_ENCODER}. For any other model, "
                "compute the vectors yourself and give them as a .npz file with x, labels and label_names."
            ) from error

    def require(what: str, found: Any, *supported: Any) -> Any:
        if found not in supported:
            raise ManifoldError(
                f"The encoder {name!r} has {what} {found!r}, but only {' or '.join(map(repr, supported))} "
                f"is supported. Use a model such as {DEFAULT_ENCODER}, or compute the vectors yourself and give "
                "them as a .npz file with x, labels and label_names."
            )
        return found

    config = read("config.json")
    require("architecture", config.get("model_type"), "bert")
    require("activation", config.get("hidden_act", "gelu"), "gelu")
    require("position embeddings", config.get("position_embedding_type", "absolute"), "absolute")
    require("is_decoder", config.get("is_decoder", False), False)

    modules = read("modules.json")
    kinds = [_module_kind(module.get("type", "")) for module in modules]
    require("modules", kinds, ["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
    require("module folders", [module.get("path") for module in modules[:2]], ["", "1_Pooling"])

    sentence = read("sentence_bert_config.json")
    require("task", sentence.get("transformer_task", "feature-extraction"), "feature-extraction")
    require("do_lower_case", sentence.get("do_lower_case", False), False)
    overrides = {key: value for key, value in sentence.items() if key.endswith("args") and value}
    require("overriding arguments", overrides, {})
    if (folder / "config_sentence_transformers.json").exists():
        usage = read("config_sentence_transformers.json")
        prompt = (usage.get("prompts") or {}).get(usage.get("default_prompt_name"))
        require("default prompt", prompt or None, None)
        require("truncate_dim", usage.get("truncate_dim"), None)

    tokenizer = read("tokenizer_config.json")
    tokenizer_class = require("tokenizer", tokenizer.get("tokenizer_class", "BertTokenizer"), *TOKENIZERS)
    positions = config.get("max_position_embeddings", 512)
    limit = sentence.get("max_seq_length") or tokenizer.get("model_max_length") or positions
    return Settings(
        width=config.get("hidden_size", 768),
        layers=config.get("num_hidden_layers", 12),
        heads=config.get("num_attention_heads", 12),
        epsilon=config.get("layer_norm_eps", 1e-12),
        limit=int(min(limit, positions)),
        tokenizer=TOKENIZERS[tokenizer_class],
        pooling=require("pooling", _pooling(read("1_Pooling/config.json")), *POOLING_FLAGS.values()),
        normalise="Normalize" in kinds,
    )


def _module_kind(path: str) -> str:
    """The class name of a stock module. A custom one keeps its whole path, and so matches nothing."""
    return path.rpartition(".")[2] if path.startswith("sentence_transformers.") else path


def _pooling(config: dict[str, Any]) -> str:
    """Newer files name the mode or list several. Older ones have a flag for each."""
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = config.get("pooling_mode") or [POOLING_FLAGS.get(flag, flag) for flag in flags]
    return modes if isinstance(modes, str) else "+".join(modes)
