"""What a run in a pretrained transformer needs. All that can be refused is refused before any text is read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from manifold_jax.codes import Site
from manifold_jax.data import Dataset
from manifold_jax.data.values import key
from manifold_jax.encoder import DEFAULT_ENCODER, encoder_name
from manifold_jax.encoder.settings import read_network
from manifold_jax.encoder.source import find_source
from manifold_jax.errors import ManifoldError
from manifold_jax.networks import Pretrained
from manifold_jax.networks.slots import Slots
from manifold_jax.recipes import DEFAULT, STAGES, Stage, grafted, prompted

EXAMPLES = f"{DEFAULT_ENCODER} or distilbert/distilgpt2"
ABOVE = 2  # blocks over a site, by default
GAIN = 0.022  # the codes' size together, over the root of the width: a small share of the layer's variance


def opened(network: str | Path, data: Dataset) -> Pretrained:
    if not all(split.texts for split in data.splits.values()):
        raise ManifoldError(f"{data.source} has vectors and no texts, and a transformer reads texts. Add them.")
    try:
        source = find_source(network, read_network)
    except ManifoldError as error:
        cause = str(error).replace("The encoder", "The network").partition(" Use a model such as")
        raise ManifoldError(
            cause[0] + f" Plant in a stock BERT or GPT-2, such as {EXAMPLES}." * bool(cause[1])
        ) from error
    return Pretrained(encoder_name(network), source.revision, source.settings, source.folder)


def stages_for(stages: Sequence[Stage], pretrained: Pretrained) -> list[Stage]:
    own = (prompted if pretrained.config.causal else grafted).STAGE
    if list(stages) != [STAGES[DEFAULT]] and [stage.kind for stage in stages] != [own.kind]:
        raise ManifoldError(f"A transformer trains with the recipe {DEFAULT} alone. Leave out --recipe.")
    return [own if stage == STAGES[DEFAULT] else stage for stage in stages]


def layered(sites: Sequence[Site], pretrained: Pretrained, layer: Any, usual: Any) -> list[Site]:
    """`layer` is one block for all, or some labels' blocks, with any default under None. The rest get the `usual`."""
    config, named = pretrained.config, layer if isinstance(layer, Mapping) else {None: layer}
    chosen = {label and key(label): block for label, block in named.items() if block is not None}
    for label in chosen.keys() - {None, *(key(site.label) for site in sites)}:
        raise ManifoldError(f"{label!r} is given a layer, but is not planted. Plant it, or leave that out.")
    usual = chosen.get(None, usual)
    blocks = [chosen.get(key(site.label), usual if site.layer is None else site.layer) for site in sites]
    for block in blocks:
        if block is not None and not (isinstance(block, int | np.integer) and 0 <= block < config.layers):
            raise ManifoldError(f"{pretrained.name} has no layer {block!r}. Choose one from 0 to {config.layers - 1}.")
    return [
        replace(site, layer=None if block is None else int(block)) for site, block in zip(sites, blocks, strict=True)
    ]


def in_bert(sites: Sequence[Site], pretrained: Pretrained, layer: Any, columns: int) -> list[Site]:
    """With their blocks and gains."""
    config = pretrained.config
    sites = layered(sites, pretrained, layer, max(0, config.layers - 1 - ABOVE))
    if (needed := len(Slots(tuple(sites), columns))) > 3 * config.width // 4:
        raise ManifoldError(
            f"These labels' outputs and codes need {needed} directions of the stream, and {pretrained.name} can spare "
            f"{3 * config.width // 4}. Keep fewer labels with --labels, or choose a wider network."
        )
    gain = round(GAIN * (config.width / len(sites)) ** 0.5, 3)
    return [replace(site, gain=gain) if site.basis is None else site for site in sites]
