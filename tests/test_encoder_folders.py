"""Local model folders: a tiny BERT with each setting that its files can hold."""

import json
import string

import numpy as np
import pytest
import safetensors.numpy
import tokenizers

import manifold_jax as mj
from manifold_jax.encoder import source
from manifold_jax.encoder.settings import TOKENIZERS, WEIGHTS
from manifold_jax.encoder.source import find_source

TEXTS = ["A short One.", "", "This text has a good many more tokens than the limit."]
CONFIG, MODULES, POOLING, NORMALIZE = "config.json", "modules.json", "1_Pooling/config.json", "2_Normalize/config.json"
OPTIONS, USAGE, TOKENIZER = "sentence_bert_config.json", "config_sentence_transformers.json", "tokenizer_config.json"
LETTERS = [*string.ascii_letters, *(f"##{letter}" for letter in string.ascii_letters)]
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "<s>", "</s>", "<unk>", "<pad>", "<mask>", *LETTERS]
ON_TOKENS = {"module_input_name": "token_embeddings"}
WIDTH = 8


def modules(*kinds):
    return [
        {"name": str(i), "path": f"{i}_{kind}" if i else "", "type": f"sentence_transformers.models.{kind}"}
        for i, kind in enumerate(("Transformer", *kinds))
    ]


def edit(folder, changes):
    """For each file: None deletes it, a dict updates it, a str is its text and a list its JSON."""
    for file, change in changes.items():
        path = folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(change, dict) and path.exists():
            change = json.loads(path.read_text()) | change
        if change is None:
            path.unlink()
        else:
            path.write_text(change if isinstance(change, str) else json.dumps(change))


def write_model(folder):
    """Its tokenizer.json keeps letter case, which BertTokenizer would not."""
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 2, "num_hidden_layers": 1}
    words = tokenizers.BertWordPieceTokenizer({word: i for i, word in enumerate(VOCABULARY)}, lowercase=False)
    files = {
        CONFIG: {"model_type": "bert", "vocab_size": len(VOCABULARY), "max_position_embeddings": 32, **sizes},
        MODULES: modules("Pooling", "Normalize"),
        POOLING: {"word_embedding_dimension": WIDTH, "pooling_mode_mean_tokens": True},
        OPTIONS: {"max_seq_length": 24},
        TOKENIZER: {"pad_token": "[PAD]"},
        "tokenizer.json": words.to_str(),
    }
    edit(folder, files)
    rows = {"word": len(VOCABULARY), "position": 32, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": (count, WIDTH) for name, count in rows.items()}
    layer = "attention.self.query attention.self.key attention.self.value attention.output.dense intermediate.dense"
    layer += " output.dense attention.output.LayerNorm output.LayerNorm"
    for name in "embeddings.LayerNorm", *(f"encoder.layer.0.{part}" for part in layer.split()):
        shapes |= {f"{name}.weight": WIDTH if "Norm" in name else (WIDTH, WIDTH), f"{name}.bias": WIDTH}
    rng = np.random.default_rng(0)
    tensors = {
        name: rng.standard_normal(shape, np.float32) / (10 if "bias" in name else 2) for name, shape in shapes.items()
    }
    safetensors.numpy.save_file(tensors, folder / WEIGHTS)
    return folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MANIFOLD_JAX_CACHE", str(tmp_path / "cache"))
    return write_model(tmp_path / "model")


@pytest.fixture
def reference():
    sentence_transformers = pytest.importorskip("sentence_transformers")
    return lambda folder, **options: sentence_transformers.SentenceTransformer(str(folder), **options)


def distance(first, second):
    return np.abs(first - second).max()


CHANGES = {
    "limit": {OPTIONS: {"max_seq_length": 8}},
    "limit in another family's file": {OPTIONS: None, "sentence_roberta_config.json": {"max_seq_length": 8}},
    "limit of the tokenizer": {OPTIONS: None, TOKENIZER: {"model_max_length": 8}},
    "limit under its old name": {OPTIONS: {"max_seq_length": None}, TOKENIZER: {"max_len": 8}},
    "truncation side": {TOKENIZER: {"truncation_side": "left"}},
    "cls": {POOLING: {"pooling_mode_mean_tokens": False, "pooling_mode_cls_token": True}},
    "no Normalize": {MODULES: modules("Pooling")},
    "tokens normalised after pooling": {NORMALIZE: ON_TOKENS},
    "normalised into another feature": {NORMALIZE: {"module_output_name": "unit"}},
    "tokens normalised before pooling": {
        MODULES: modules("Normalize", "Pooling"),
        "1_Normalize/config.json": ON_TOKENS,
        "2_Pooling/config.json": {"embedding_dimension": WIDTH},
    },
    "nothing to normalise before pooling": {
        MODULES: modules("Normalize", "Pooling"),
        "2_Pooling/config.json": {"embedding_dimension": WIDTH},
    },
    "tokenizer named in config.json": {CONFIG: {"tokenizer_class": "PreTrainedTokenizerFast"}},
    "plain BERT": {MODULES: None, USAGE: {"truncate_dim": 2}},
    "plain BERT with a word list": {
        **dict.fromkeys([MODULES, OPTIONS, POOLING, TOKENIZER, "tokenizer.json"]),
        "vocab.txt": "\n".join(VOCABULARY),
    },
    "saved as another kind of model": {USAGE: {"model_type": "SparseEncoder"}},
}
NO_CHANGES = {
    "the tokenizer's own class wins": {
        CONFIG: {"tokenizer_class": "PreTrainedTokenizerFast"},
        TOKENIZER: {"tokenizer_class": "BertTokenizerFast"},
    },
    "no pooling flag": {POOLING: {"pooling_mode_mean_tokens": False}},
    "unused prompt": {USAGE: {"prompts": {"q": "Q: "}}, POOLING: {"include_prompt": False}},
    "options for queries": {OPTIONS: {"query_length": 4, "document_length": 4}},
}


@pytest.mark.parametrize("case", CHANGES | NO_CHANGES)
def test_the_files_decide_the_vectors(folder, reference, case):
    before = mj.embed(TEXTS, folder)
    edit(folder, (CHANGES | NO_CHANGES)[case])
    expected = reference(folder).encode(TEXTS)
    assert distance(mj.embed(TEXTS, folder), expected) < 1e-5
    assert (distance(before, expected) > 1e-3) == (case in CHANGES)


@pytest.mark.parametrize("name", TOKENIZERS)
def test_each_tokenizer_class_named_only_in_the_config(folder, reference, name):
    other = {
        "RobertaTokenizer": tokenizers.models.BPE({word: i for i, word in enumerate(VOCABULARY)}, []),
        "XLMRobertaTokenizer": tokenizers.models.Unigram([(word, -1.0) for word in VOCABULARY], 7),
    }
    if name in other:
        edit(folder, {"tokenizer.json": tokenizers.Tokenizer(other[name]).to_str()})
    edit(folder, {CONFIG: {"tokenizer_class": name}})
    ours, expected = mj.embed(TEXTS, folder), reference(folder).encode(TEXTS)
    assert distance(ours, expected) < 1e-5 < distance(ours, expected[::-1]) / 100


def test_weights_with_a_prefix_and_gamma_and_beta(folder, reference):
    before, tensors = mj.embed(TEXTS, folder), safetensors.numpy.load_file(folder / WEIGHTS)
    names = ["bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta") for name in tensors]
    safetensors.numpy.save_file(dict(zip(names, tensors.values(), strict=True)), folder / WEIGHTS)
    assert distance(mj.embed(TEXTS, folder), before) == 0
    assert distance(before, reference(folder).encode(TEXTS)) < 1e-5


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_folder_saved_by_the_installed_sentence_transformers(folder, reference, tmp_path, dtype):
    saved = tmp_path / "saved"
    reference(folder, model_kwargs={"dtype": dtype}).save(str(saved), create_model_card=False)
    assert find_source(saved).settings.limit == 24
    assert distance(mj.embed(TEXTS, saved), reference(saved, model_kwargs={"dtype": "float32"}).encode(TEXTS)) < 1e-5


@pytest.mark.parametrize(
    "changes",
    [{"added_tokens.json": {"<new>": len(VOCABULARY)}}, {TOKENIZER: {"mask_token": "<new>"}}],
    ids=["added", "special"],
)
def test_a_token_past_the_table_is_refused_with_remedies_that_work(folder, reference, tmp_path, changes):
    edit(folder, changes)
    texts = [*TEXTS, "a <new> word"]
    with pytest.raises(mj.ManifoldError, match=r"token '<new>' in the text 'a <new> word'.*resize_token_embeddings"):
        mj.embed(texts, folder)
    model, last = reference(folder), [*TEXTS, "aZ"]
    assert distance(mj.embed(last, folder), model.encode(last)) < 1e-5
    model[0].auto_model.resize_token_embeddings(len(model.tokenizer))
    model.save(str(tmp_path / "resized"), create_model_card=False)
    assert distance(mj.embed(texts, tmp_path / "resized"), model.encode(texts)) < 1e-5


def test_the_key_follows_content_and_format_and_not_place(folder, tmp_path, monkeypatch):
    keys = [find_source(folder).key]
    moved = folder.rename(tmp_path / "moved")
    assert find_source(moved).key == keys[0]
    for changes in (
        {WEIGHTS: "other"},
        {"tokenizer.json": None, "vocab.txt": "a"},
        {"vocab.txt": "b"},
        {TOKENIZER: {"do_lower_case": False}},
    ):
        edit(moved, changes)
        keys.append(find_source(moved).key)
    monkeypatch.setattr(source, "FORMAT", 1)
    assert len({*keys, find_source(moved).key}) == 6


TYPE_ONE = {
    "type": "TemplateProcessing",
    "single": [{"Sequence": {"id": "A", "type_id": 1}}],
    "pair": [],
    "special_tokens": {},
}
GENERIC = {"tokenizer_class": "TokenizersBackend", "model_input_names": ["input_ids", "token_type_ids"]}
FIRST_LAYER = {"text": {"method": "forward", "method_output_name": ["hidden_states", 0]}}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({CONFIG: {"model_type": "mpnet"}}, "architecture 'mpnet'"),
        ({CONFIG: {"hidden_act": "gelu_new"}}, "hidden_act"),
        ({CONFIG: {"position_embedding_type": "relative_key"}}, "position_embedding_type"),
        ({CONFIG: {"is_decoder": True}}, "is_decoder"),
        ({CONFIG: {"is_causal": True}}, "is_causal"),
        ({CONFIG: {"transformers_weights": "other.safetensors"}}, "transformers_weights"),
        ({CONFIG: {"configuration_files": ["config.4.0.0.json"]}}, "configuration_files"),
        ({CONFIG: {"quantization_config": {"load_in_8bit": True}}}, "quantization_config"),
        ({CONFIG: {"tokenizer_class": "BertJapaneseTokenizer"}}, "tokenizer 'BertJapaneseTokenizer'"),
        ({"adapter_config.json": {}}, "adapter"),
        ({POOLING: {"pooling_mode_max_tokens": True}}, "pooling"),
        ({POOLING: {"pooling_mode": "lasttoken"}}, "pooling 'lasttoken'"),
        ({NORMALIZE: ON_TOKENS | {"module_output_name": "sentence_embedding"}}, "Normalize"),
        ({MODULES: modules("Pooling", "Dense")}, "modules"),
        ({MODULES: [*modules("Pooling"), {"path": "2_Extra", "type": "custom.Normalize"}]}, "modules"),
        ({OPTIONS: {"max_seq_length": 1}}, "limit of 1"),
        ({OPTIONS: {"do_lower_case": True}}, "do_lower_case"),
        ({OPTIONS: {"tokenizer_args": {"do_lower_case": False}}}, "tokenizer_args"),
        ({OPTIONS: {"tokenizer_name_or_path": "elsewhere"}}, "tokenizer_name_or_path"),
        ({OPTIONS: {"modality_config": FIRST_LAYER}}, "modality_config"),
        ({OPTIONS: {"module_output_name": "sentence_embedding"}}, "module_output_name"),
        ({TOKENIZER: {"tokenizer_class": "BertJapaneseTokenizer"}}, "tokenizer"),
        ({TOKENIZER: {"fast_tokenizer_files": ["tokenizer.4.0.0.json"]}}, "fast_tokenizer_files"),
        ({TOKENIZER: GENERIC, "tokenizer.json": {"post_processor": TYPE_ONE}}, "token types"),
        ({USAGE: {"prompts": {"q": "Q: "}, "default_prompt_name": "q"}}, "prompt"),
        ({USAGE: {"truncate_dim": 2}}, "truncate_dim"),
        ({MODULES: None, CONFIG: {"architectures": ["BertForCausalLM"]}}, "last-token"),
        ({MODULES: None, TOKENIZER: {"chat_template": "{{ messages }}"}}, "chat template"),
        ({MODULES: None, "chat_template.jinja": "{{ messages }}"}, "chat template"),
    ],
)
def test_what_is_not_computed_is_refused(folder, changes, cause):
    edit(folder, changes)
    with pytest.raises(mj.ManifoldError, match=f"has .*{cause}.*Use a model such as"):
        mj.embed(TEXTS, folder)


@pytest.mark.parametrize("sizes", [{"max_position_embeddings": 64}, {"hidden_size": 16}, {"num_hidden_layers": 2}])
def test_weights_smaller_than_the_config_says(folder, sizes):
    edit(folder, {CONFIG: sizes, OPTIONS: None})
    with pytest.raises(mj.ManifoldError, match="does not hold the weights of this BERT"):
        mj.embed(TEXTS, folder)


@pytest.mark.parametrize("content", [None, "{ cut short", "[]"])
@pytest.mark.parametrize("file", [CONFIG, POOLING, "tokenizer.json", WEIGHTS])
def test_a_missing_or_damaged_file_is_named(folder, file, content):
    edit(folder, {file: content})
    with pytest.raises(mj.ManifoldError, match=file.partition(".")[0]):
        mj.embed(TEXTS, folder)
