"""A transformer's own files: the copy that a run keeps, and a stock Hugging Face folder of the planted model."""

import json
import shutil
from collections.abc import Mapping
from operator import itemgetter
from pathlib import Path
from typing import Any

import jax
import jinja2
import numpy as np
import safetensors.numpy

from manifold_jax.codes import Classes
from manifold_jax.encoder.loading import GPT2_LAYER, KINDS, LAYER, stock_tensors
from manifold_jax.encoder.settings import WEIGHTS
from manifold_jax.encoder.source import TOKENIZER
from manifold_jax.folders import written
from manifold_jax.models import Model
from manifold_jax.networks import Pretrained, Transformer, Tree, prose

NETWORK = "network"
VOCABULARY = (*TOKENIZER, "vocab.txt")


def save_network(folder: Path, pretrained: Pretrained) -> None:
    """So that the run opens without the hub. Files that it already holds are kept."""
    for name in "config.json", WEIGHTS, *VOCABULARY:
        if (pretrained.folder / name).is_file() and not (folder / NETWORK / name).exists():
            with written(folder / NETWORK / name) as file, (pretrained.folder / name).open("rb") as source:
                shutil.copyfileobj(source, file)


def save_tensors(path: Path, state: Mapping[str, np.ndarray]) -> None:
    tensors = {name: np.ascontiguousarray(a, np.float32) for name, a in state.items()}
    path.write_bytes(safetensors.numpy.save(tensors, {"format": "pt"}))


def write_stock(out: Path, model: Model, network: Transformer) -> None:
    """A `GPT2LMHeadModel`, whose head is tied to its embeddings, or a `BertForSequenceClassification`."""
    save_tensors(out / WEIGHTS, (_gpt2_state if model.settings.causal else _bert_state)(model, network))
    _write_options(out, model, network)


def stock_params(network: Transformer) -> Tree:
    """The params of a network whose `pretrained` folder is from `write_stock`."""
    weights, config = network.pretrained.weights, network.pretrained.config
    if config.causal:
        return {"blocks": weights["blocks"][network.lowest :]}
    given = stock_tensors(network.pretrained.folder / WEIGHTS)
    heads = {"pooler": "pooler.dense", "classifier": "classifier"}
    blocks = [jax.tree.map(itemgetter(layer), weights["layers"]) for layer in range(network.lowest, config.layers)]
    return {"blocks": blocks} | {ours: (given[f"{it}.weight"].T, given[f"{it}.bias"]) for ours, it in heads.items()}


def _gpt2_state(model: Model, network: Transformer) -> dict[str, np.ndarray]:
    weights = network.pretrained.weights
    affines = {"wte": [weights["words"]], "wpe": [weights["positions"]], "ln_f": weights["norm"]}
    for layer, block in enumerate([*weights["blocks"][: network.lowest], *model.params["blocks"]]):
        affines |= {f"h.{layer}.{theirs}": block[ours] for ours, theirs in GPT2_LAYER.items()}
    return {
        f"transformer.{name}.{kind}": np.asarray(part)
        for name, affine in affines.items()
        for kind, part in zip(KINDS, affine, strict=False)
    }


def _bert_state(model: Model, network: Transformer) -> dict[str, np.ndarray]:
    frozen = tuple(f"encoder.layer.{layer}." for layer in range(network.lowest))
    given = stock_tensors(network.pretrained.folder / WEIGHTS)
    state = {f"bert.{name}": given[name] for name in given if name.startswith(("embeddings.", *frozen))}
    affines = {"bert.pooler.dense": model.params["pooler"], "classifier": model.params["classifier"]}
    for layer, block in enumerate(model.params["blocks"], network.lowest):
        for ours, theirs in LAYER.items():
            parts = zip(*(np.split(np.asarray(part), len(theirs), axis=-1) for part in block[ours]), strict=True)
            affines |= {f"bert.encoder.layer.{layer}.{name}": part for name, part in zip(theirs, parts, strict=True)}
    for name, (kernel, bias) in affines.items():
        state |= {f"{name}.weight": np.asarray(kernel).T, f"{name}.bias": np.asarray(bias)}
    return {name: tensor for name, tensor in state.items() if name.endswith((".weight", ".bias"))}


def _write_options(out: Path, model: Model, network: Transformer) -> None:
    """The config and the tokenizer."""
    source, causal = network.pretrained, model.settings.causal
    config = json.loads((source.folder / "config.json").read_bytes())
    config = {
        name: v for name, v in config.items() if name not in ("auto_map", "torch_dtype", "num_labels", "_num_labels")
    }
    config |= {"architectures": ["GPT2LMHeadModel"]} if causal else _classifier(model)
    (out / "config.json").write_text(json.dumps(config | {"dtype": "float32"}, indent=1))

    for name in VOCABULARY:
        if (source.folder / name).is_file():
            shutil.copyfile(source.folder / name, out / name)
    path = out / "tokenizer_config.json"
    options = json.loads(path.read_bytes()) if path.exists() else {}
    if causal and not options.get("pad_token") and source.tokenizer.token_to_id(prose.END) is not None:
        options["pad_token"] = prose.END
    path.write_text(json.dumps(options | {"model_max_length": source.config.limit}, indent=1))


def write_card(out: Path, model: Model, network: Transformer, truth: Mapping[str, Any]) -> None:
    hub, causal = not Path(network.pretrained.name).is_absolute(), model.settings.causal
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), keep_trailing_newline=True)
    card = pages.get_template("card.md").render(truth=truth, labels=model.label_names, causal=causal, hub=hub)
    (out / "README.md").write_text(card, encoding="utf-8")


def _classifier(model: Model) -> dict[str, Any]:
    heads, problem = model.settings.heads, "regression"  # under which a pipeline returns the outputs as they are
    if all(head.binary for head in heads):
        problem = "multi_label_classification"
    elif len(heads) == 1 and isinstance(heads[0].kind, Classes):
        problem = "single_label_classification"
    return {
        "architectures": ["BertForSequenceClassification"],
        "problem_type": problem,
        "id2label": dict(enumerate(model.label_names)),
        "label2id": {name: index for index, name in enumerate(model.label_names)},
    }
