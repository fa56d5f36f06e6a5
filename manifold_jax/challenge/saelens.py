"""SAELens's two formats, without PyTorch: a saved SAE, and a cache of activations to train one from."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import safetensors.numpy

from manifold_jax.challenge.dictionaries import Dictionary, check_size
from manifold_jax.errors import ManifoldError
from manifold_jax.store import reading

CONFIG, WEIGHTS = "cfg.json", "sae_weights.safetensors"
ARCHITECTURES = "standard", "topk", "jumprelu"
FOLDED = "none", "expected_average_only_in", "covariance_whitening"  # training folds these into the weights
SAVE = "Save it with SAELens 6, as sae.save_inference_model(folder), or pass the SAE itself to mj.challenge.score."


def read_sae(folder: str | os.PathLike, width: int | None = None) -> Dictionary:
    """A standard, TopK or JumpReLU SAE, whose `encode` gives the latents that SAELens would."""
    folder = Path(folder).expanduser()
    with reading(folder / CONFIG, SAVE):
        config = json.loads((folder / CONFIG).read_bytes())
        reads, count = int(config["d_in"]), int(config["d_sae"])
        kind, norm = config.get("architecture", "standard"), config.get("normalize_activations") or "none"
        _check_supported(folder, config, kind, norm)
        check_size(folder, reads, count, width)
        active, hook = int(config["k"]) if kind == "topk" else 0, config.get("metadata", config).get("hook_name")
        if kind == "topk" and not 0 < active <= count:
            raise ValueError("k is out of range")
    shapes = {"W_enc": (reads, count), "b_enc": (count,), "W_dec": (count, reads), "b_dec": (reads,)}
    shapes |= {"threshold": (count,)} if kind == "jumprelu" else {}
    with reading(folder / WEIGHTS, SAVE):
        saved = {name: a.astype(np.float32) for name, a in safetensors.numpy.load_file(folder / WEIGHTS).items()}
    if (found := {name: a.shape for name, a in saved.items()}) != shapes:
        raise ManifoldError(f"{folder / WEIGHTS} holds {found}, and its {CONFIG} calls for {shapes}. {SAVE}")
    if broken := [name for name, a in saved.items() if not np.isfinite(a).all()]:
        raise ManifoldError(f"{folder / WEIGHTS}: {broken[0]} is not finite. Train the SAE again, at a lower rate.")
    rescaled = kind == "topk" and config.get("rescale_acts_by_decoder_norm")
    sizes = np.linalg.norm(saved["W_dec"], axis=1) if rescaled else np.ones(count, np.float32)
    directions = saved["W_dec"] / np.where(sizes, sizes, 1)[:, None]

    def encode(x: np.ndarray) -> np.ndarray:
        centre, size = _normalisation(x := np.asarray(x, np.float32), norm)
        x = (x - centre) / size - saved["b_dec"] * bool(config.get("apply_b_dec_to_input", True))
        before = (x @ saved["W_enc"] + saved["b_enc"]) * sizes
        if active:
            np.put_along_axis(before, np.argpartition(before, -active, axis=1)[:, :-active], 0, axis=1)
        return before * (before > np.maximum(saved.get("threshold", 0), 0))

    def decoder(x: np.ndarray, latents: np.ndarray) -> np.ndarray:
        (centre, size), live = _normalisation(x, norm), latents.any(axis=0)
        return (latents[:, live] @ directions[live] + saved["b_dec"]) * size + centre

    return Dictionary(encode, directions, saved["b_dec"], None if norm in FOLDED else decoder, hook)


def _check_supported(folder: Path, config: dict[str, Any], kind: str, norm: str) -> None:
    activation = config.get("activation_fn_str") or config.get("activation_fn") or "relu"  # before SAELens 6
    for what, value, known in [
        ("architecture", kind, ARCHITECTURES),
        ("activation function", activation, ["relu"]),
        ("normalize_activations", norm, [*FOLDED, "constant_norm_rescale", "layer_norm"]),
        ("reshape_activations", config.get("reshape_activations", "none"), ["none"]),
    ]:
        if value not in known:
            raise ManifoldError(f"{folder} has the {what} {value!r}, and only {', '.join(known)} can be read. {SAVE}")


def _normalisation(x: np.ndarray, norm: str) -> tuple[Any, Any]:
    """What is taken from each row, and what it is then divided by."""
    if norm == "layer_norm":
        return x.mean(axis=1, keepdims=True), x.std(axis=1, keepdims=True, ddof=1) + 1e-5
    if norm == "constant_norm_rescale":
        sizes = np.sqrt(np.mean(x**2, axis=1, keepdims=True))
        return 0, np.where(sizes, sizes, 1)
    return 0, 1


def write_cache(folder: Path, hook: str, x: np.ndarray) -> None:
    """A Hugging Face dataset on disk, in which each row is a context of one token. The rows are shuffled."""
    folder.mkdir()
    shape = [1, x.shape[1]]
    features = {hook: {"_type": "Array2D", "shape": shape, "dtype": "float32"}}
    flat = pa.array(np.random.default_rng(0).permutation(x).ravel())
    tokens = pa.FixedSizeListArray.from_arrays(pa.FixedSizeListArray.from_arrays(flat, x.shape[1]), 1)
    extension = {"name": "datasets.features.features.Array2DExtensionType", "metadata": json.dumps([shape, "float32"])}
    marks = {f"ARROW:extension:{name}": value for name, value in extension.items()}
    table = pa.table({hook: tokens}, pa.schema([pa.field(hook, pa.list_(pa.list_(pa.float32())), metadata=marks)]))
    with pa.ipc.new_stream(str(folder / "data.arrow"), table.schema) as writer:
        writer.write_table(table, max_chunksize=4096)
    state: dict[str, Any] = {
        "_data_files": [{"filename": "data.arrow"}],
        "_fingerprint": os.urandom(8).hex(),
        "_split": None,
    }
    state |= {"_format_columns": None, "_format_kwargs": {}, "_format_type": None, "_output_all_columns": False}
    (folder / "state.json").write_text(json.dumps(state))
    (folder / "dataset_info.json").write_text(json.dumps({"features": features}))
