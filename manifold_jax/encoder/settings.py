"""What a model's own files say to compute, and the refusal of anything else."""

from dataclasses import dataclass

from manifold_jax.encoder.files import Files
from manifold_jax.encoder.modules import Modules, read_modules

WEIGHTS, ADAPTER, CHAT_TEMPLATE = "model.safetensors", "adapter_config.json", "chat_template.jinja"
STOCK_FILES = {"transformers_weights": WEIGHTS, "configuration_files": None, "quantization_config": None}
STOCK_GPT2 = STOCK_FILES | {
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "add_cross_attention": False,
    "tie_word_embeddings": True,
}
STOCK_BERT = STOCK_FILES | {
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "is_causal": False,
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

    @property
    def causal(self) -> bool:
        """Whether it is a GPT-2, and not a BERT."""
        return self.pooling == "last"


def read_network(files: Files) -> Config:
    """Of a model to plant in."""
    config = files.read("config.json")
    if files.require("architecture", config.get("model_type"), "bert", "gpt2") == "bert":
        return read_settings(files)
    for key, stock in STOCK_GPT2.items():
        files.require(key, config.get(key, stock), stock)
    return Config(
        width=config.get("n_embd", 768),
        layers=config.get("n_layer", 12),
        heads=config.get("n_head", 12),
        epsilon=config.get("layer_norm_epsilon", 1e-5),
        limit=config.get("n_positions", 1024),
        tokenizer=files.require("tokenizer", _tokenizer(files, "GPT2Tokenizer"), "GPT2Tokenizer", "TokenizersBackend"),
        normalise_tokens=False,
        pooling="last",
        normalise=False,
    )


def _tokenizer(files: Files, usual: str) -> str:
    if files.has(ADAPTER):
        files.refuse(f"an adapter ({ADAPTER}), which is not supported")
    options = files.optional("tokenizer_config.json")
    files.require("fast_tokenizer_files", options.get("fast_tokenizer_files"), None)
    named = options.get("tokenizer_class") or files.read("config.json").get("tokenizer_class") or usual
    return named.removesuffix("Fast").replace("PreTrainedTokenizer", "TokenizersBackend")


def read_settings(files: Files) -> Config:
    config = files.read("config.json")
    files.require("architecture", config.get("model_type"), "bert")
    for key, stock in STOCK_BERT.items():
        files.require(key, config.get(key) or stock, stock)
    named, tokenizer = _tokenizer(files, "BertTokenizer"), files.optional("tokenizer_config.json")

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
