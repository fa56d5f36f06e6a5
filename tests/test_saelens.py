"""SAELens's formats. The fixtures are what `save_examples` wrote with sae-lens 6.61.10."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import manifold_jax as mj
from manifold_jax.challenge import read_sae
from manifold_jax.challenge.dictionaries import wrapped
from manifold_jax.challenge.saelens import write_cache

SAVED = Path(__file__).parent / "fixtures" / "saelens"
X = np.random.default_rng(0).normal(0.5, 2, (12, 6)).astype(np.float32)
EXAMPLES = {
    "standard": ("Standard", {}),
    "uncentred": ("Standard", {"apply_b_dec_to_input": False, "normalize_activations": "constant_norm_rescale"}),
    "topk": ("TopK", {"k": 3}),
    "rescaled": ("TopK", {"k": 3, "rescale_acts_by_decoder_norm": True}),
    "jumprelu": ("JumpReLU", {}),
    "normalised": ("JumpReLU", {"normalize_activations": "layer_norm"}),
    "bfloat16": ("Standard", {"dtype": "bfloat16"}),
    "gated": ("Gated", {}),
}


def save_examples(folder):
    sae_lens, torch = pytest.importorskip("sae_lens"), pytest.importorskip("torch")
    torch.manual_seed(0)
    saes, expected = {}, {}
    for name, (kind, options) in EXAMPLES.items():
        sae = saes[name] = getattr(sae_lens, f"{kind}SAE")(getattr(sae_lens, f"{kind}SAEConfig")(6, 10, **options))
        for weight in sae.requires_grad_(False).parameters():
            weight.normal_()
        sae.save_model(folder / name)
        latents = sae.float().encode(torch.tensor(X))
        expected |= {f"{name} latents": latents.numpy(), f"{name} rebuilt": sae.decode(latents).numpy()}
    np.savez(folder / "expected.npz", **expected)
    return saes


def check(sae, name, folder):
    expected, latents = np.load(folder / "expected.npz"), sae.latents(X)
    np.testing.assert_allclose(latents.toarray(), expected[f"{name} latents"], atol=1e-4)
    np.testing.assert_allclose(sae.rebuilt(X, latents, slice(None)), expected[f"{name} rebuilt"], atol=1e-3)


@pytest.mark.parametrize("name", list(EXAMPLES)[:-1])
def test_a_saved_sae_gives_the_latents_that_saelens_gave(name):
    check(read_sae(SAVED / name), name, SAVED)
    with pytest.raises(AssertionError):
        check(read_sae(SAVED / name), "gated", SAVED)


def test_the_installed_saelens_agrees_by_folder_and_by_object(tmp_path):
    for name, sae in save_examples(tmp_path).items():
        check(wrapped(sae, X), name, tmp_path)
        if name != "gated":
            check(read_sae(tmp_path / name), name, tmp_path)


def test_what_cannot_be_read_is_refused_by_name(tmp_path):
    with pytest.raises(mj.ManifoldError, match="architecture 'gated'"):
        read_sae(SAVED / "gated")
    with pytest.raises(mj.ManifoldError, match="width 6, and this challenge's has width 64"):
        read_sae(SAVED / "topk", 64)
    folder = shutil.copytree(SAVED / "topk", tmp_path / "sae")
    config, path = json.loads((folder / "cfg.json").read_text()), folder / "sae_weights.safetensors"
    for change, message in [
        ({"architecture": "standard", "activation_fn_str": "topk"}, "activation function 'topk'"),
        ({"normalize_activations": "other"}, "normalize_activations 'other'"),
        ({"d_sae": 11}, "calls for"),
        ({"d_sae": 10**7}, "10,000,000 latents"),
        ({"k": 0}, "damaged"),
        ({"d_in": float("inf")}, "damaged"),
    ]:
        (folder / "cfg.json").write_text(json.dumps(config | change))
        with pytest.raises(mj.ManifoldError, match=message):
            read_sae(folder)
    (folder / "cfg.json").write_text(json.dumps(config))
    safetensors.numpy.save_file(safetensors.numpy.load_file(path) | {"b_dec": X[0] * np.nan}, path)
    with pytest.raises(mj.ManifoldError, match="b_dec is not finite"):
        read_sae(folder)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(mj.ManifoldError, match="damaged"):
        read_sae(folder)


def test_the_cache_opens_as_saelens_opens_it(tmp_path):
    datasets = pytest.importorskip("datasets")
    write_cache(tmp_path / "cache", "transformer.h.3", X)
    cache = datasets.load_from_disk(tmp_path / "cache")
    assert cache.features["transformer.h.3"].shape == (1, 6)
    rows = cache.with_format("numpy")[:]["transformer.h.3"][:, 0]
    assert np.array_equal(np.unique(rows, axis=0), np.unique(X, axis=0)) and not np.array_equal(rows, X)
