"""What a model's own files say to compute, and the refusal of anything else."""

from dataclasses import dataclass

from manifold_jax.encoder.files import Files
from manifold_jax.encoder.modules import Modules, read_modules

WEIGHTS, ADAPTER, CHAT_TEMPLATE = "model.safetensors", "adapter_config.json", "chat_template.jinja"
STOCK_BERT = {
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "is_causal": False,
    "transformers_weights": WEIGHTS,
    "configuration_files": None,
    "quantization_config": None,
}
# AutoTokenizer and BertConfig import PyTorch where it is installed, so the choice is made here.
WORD_PIECE = tuple(
    f"{family}Tokenizer" for family in ("Bert", "ConvBert", "DistilBert", "Electra", "MobileBert", "MPNet")
)
TOKENIZERS = (*WORD_PIECE, "RobertaTokenizer", "XLMRobertaTokenizer", "TokenizersBackend")


@dataclass(frozen=True)
class Config:
    """All that decides a vector, besides the weights and the vocabulary."""

    width: int
    layers: int
    heads: int
    epsilon: float
    limit: int  # tokens a text, special ones included
    tokenizer: str  # a class of transformers
    normalise_tokens: bool  # before pooling
    pooling: str
    normalise: bool


def read_settings(files: Files) -> Config:
    config = files.read("config.json")
    files.require("architecture", config.get("model_type"), "bert")
    for key, stock in STOCK_BERT.items():
        files.require(key, config.get(key) or stock, stock)
    if files.has(ADAPTER):
        files.refuse(f"an adapter ({ADAPTER}), which is not supported")

    tokenizer = files.optional("tokenizer_config.json")
    files.require("fast_tokenizer_files", tokenizer.get("fast_tokenizer_files"), None)
    named = tokenizer.get("tokenizer_class") or config.get("tokenizer_class") or "BertTokenizer"
    named = named.removesuffix("Fast").replace("PreTrainedTokenizer", "TokenizersBackend")

    modules = read_modules(files)
    if modules is None:  # sentence-transformers then takes the mean, unless the model looks like one that generates
        architecture = (config.get("architectures") or [""])[0]
        if architecture.endswith("ForCausalLM") and config.get("is_causal", True):
            files.refuse(f"the architecture {architecture}, whose last-token pooling is not supported")
        if tokenizer.get("chat_template") or files.has(CHAT_TEMPLATE):
            files.refuse("a chat template, which is not supported")
        modules = Modules()
    positions = config.get("max_position_embeddings", 512)
    limit = modules.limit or tokenizer.get("model_max_length", tokenizer.get("max_len")) or positions
    return Config(
        width=config.get("hidden_size", 768),
        layers=config.get("num_hidden_layers", 12),
        heads=config.get("num_attention_heads", 12),
        epsilon=config.get("layer_norm_eps", 1e-12),
        limit=int(min(limit, positions)),
        tokenizer=files.require("tokenizer", named, *TOKENIZERS),
        normalise_tokens=modules.normalise_tokens,
        pooling=modules.pooling,
        normalise=modules.normalise,
    )
