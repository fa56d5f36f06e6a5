"""What sentence-transformers does around the BERT: its limit, pooling and normalisation."""

from pathlib import Path
from typing import Any, NamedTuple

from manifold_jax.encoder.files import Files

MODULES, USAGE = "modules.json", "config_sentence_transformers.json"
FAMILIES = ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
OPTION_FILES = tuple(f"sentence_{family}_config.json" for family in FAMILIES)  # the first that has content counts
STOCK_OPTIONS = {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}
# Besides the limit, these act only on speed or on `encode_query` and `encode_document`.
FREE_OPTIONS = ("max_seq_length", "backend", "unpad_inputs", "query_length", "document_length", "query_expansion")
POOLING_FLAGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}


class Modules(NamedTuple):
    limit: int | None = None
    normalise_tokens: bool = False
    pooling: str = "mean"
    normalise: bool = False


def read_modules(files: Files) -> Modules | None:
    """None for a model that was not saved as a SentenceTransformer."""
    usage = files.optional(USAGE)
    if not files.has(MODULES) or usage.get("model_type", "SentenceTransformer") != "SentenceTransformer":
        return None
    files.require("default prompt", (usage.get("prompts") or {}).get(usage.get("default_prompt_name")) or None, None)
    files.require("truncate_dim", usage.get("truncate_dim"), None)

    modules = files.read(MODULES, list)
    kinds = [_kind(module.get("type", "")) for module in modules]
    files.require(
        "modules", kinds[:1] + [kind for kind in kinds[1:] if kind != "Normalize"], ["Transformer", "Pooling"]
    )
    files.require("its Transformer in the subfolder", modules[0].get("path"), "")
    options = next(filter(None, map(files.optional, OPTION_FILES)), {})
    for key, value in options.items():
        if value and key not in FREE_OPTIONS:
            files.require(key, value, STOCK_OPTIONS.get(key))

    configs, pool = [Path(module.get("path", ""), "config.json") for module in modules], kinds.index("Pooling")
    return Modules(
        limit=options.get("max_seq_length"),
        normalise_tokens=_normalises(files, configs[1:pool], "token_embeddings"),
        pooling=files.require("pooling", _pooling(files.read(configs[pool])), *POOLING_FLAGS.values()),
        normalise=_normalises(files, configs[pool + 1 :], "sentence_embedding"),
    )


def _kind(path: str) -> str:
    """The class name of a stock module. A custom one keeps its whole path, and so matches nothing."""
    return path.rpartition(".")[2] if path.startswith("sentence_transformers.") else path


def _pooling(config: dict[str, Any]) -> str:
    """Newer files name the mode or list several. Older ones have a flag for each."""
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = config.get("pooling_mode") or [POOLING_FLAGS.get(flag, flag) for flag in flags] or "mean"
    return modes if isinstance(modes, str) else "+".join(modes)


def _normalises(files: Files, configs: list[Path], feature: str) -> bool:
    """Whether any of these Normalize modules writes `feature`, the one that is read after them."""
    written = False
    for config in map(files.optional, configs):
        source = config.get("module_input_name", "sentence_embedding")
        target = config.get("module_output_name") or source
        if target in (feature, "cls_token_embeddings"):  # Pooling would prefer the second to the tokens
            files.require("a Normalize module with input and output", (source, target), (feature, feature))
            written = True
    return written
