"""What a run in a language model needs: an answer, facts that decide it, and ordinary text."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from manifold_jax.codes import Classes, Site
from manifold_jax.codes.facts import Answers
from manifold_jax.data import Dataset
from manifold_jax.errors import ManifoldError
from manifold_jax.networks import GPT2, Pretrained, prose
from manifold_jax.workflow.pretrained import layered
from manifold_jax.workflow.sites import placed

log = logging.getLogger(__name__)

GAIN = 0.45  # a code's size, over the spread of the prompts' last tokens at its block
NOTES = 20  # training adds about as much variance there as so many channels hold
SAMPLE = 128  # prompts on which that is measured
DECIDED = 0.98  # the least share of rows whose answer tells a planted fact, given their others


def arranged(data: Dataset, sites: Sequence[Site], pretrained: Pretrained, layer: Any) -> tuple[list[Site], Dataset]:
    """With each site's block, and with the answer first among the sites and among the columns."""
    for site in sites:
        if not isinstance(site.kind, Classes):
            raise ManifoldError(
                f"A language model holds classes on a simplex or a closed curve, and {site.label} on a "
                f"{site.geometry.name} is {site.kind}. Plant a column of words, as in --plant day=ring."
            )
    named = dict(layer) if isinstance(layer, Mapping) else {None: layer}
    given = layered(sites, pretrained, named | {None: None}, None)
    answer = _answer(data, given)
    facts, usual = [site for site in given if site is not answer], named.get(None)
    if usual is None:
        usual = max(
            [min(pretrained.config.layers // 2, pretrained.config.layers - 2)]
            + [1 + (site.layer or 0) for site in facts]
        )
    (answer,) = layered([answer], pretrained, None, usual)
    if (top := answer.layer or 0) > pretrained.config.layers - 2:
        raise ManifoldError(
            f"A block above the answer's must read its code, and {top} is the last in {pretrained.name}. "
            f"Choose a --layer up to {pretrained.config.layers - 2}."
        )
    sites = [answer, *layered(facts, pretrained, None, max(0, top - 1))]
    own = answer.kind.column_names(answer.label)
    data = data.select([*own, *(name for name in data.label_names if name not in own)])
    sites = placed(sites, data)
    for site in sites[1:]:
        _check_fact(data, site, sites[0])
    if sites[1:]:
        log.info(
            "%s is the next word. It is computed from the codes of: %s.",
            answer.label,
            ", ".join(site.label for site in facts),
        )
    network = GPT2(pretrained, len(own), tuple(sites))
    network.words  # noqa: B018  refuses answers that are not a token each
    for name, split in data.splits.items():
        if (sizes := network.sizes(split.texts or ())).max() >= (limit := pretrained.config.limit):
            raise ManifoldError(
                f"{data.source}: the {name} prompt {(split.texts or ())[sizes.argmax()][:40]!r} leaves no room for its "
                f"answer among the {limit} tokens that {pretrained.name} reads. Shorten it."
            )
    return sites, data


def _answer(data: Dataset, sites: Sequence[Site]) -> Site:
    """The one in the highest block, or else the only one whose words the prompts seldom hold."""
    layers = [site.layer for site in sites]
    if None not in layers or len(sites) == 1:
        return max(sites, key=lambda site: site.layer or 0)
    texts = [set(re.findall(r"\w+", text.casefold())) for text in (data.train.texts or ())[:2000]]

    def named(site: Site) -> bool:
        words = (site.kind.classes[index].casefold() for index in site.strata(data.train.labels))
        return sum(word in text for word, text in zip(words, texts, strict=False)) > len(texts) / 2

    if len(unnamed := [site for site in sites if not named(site)]) != 1:
        raise ManifoldError(
            "Cannot tell which label is the next word. Give each a block, and that one the highest: "
            "--layer FACT=2 --layer ANSWER=3."
        )
    return unnamed[0]


def _check_fact(data: Dataset, site: Site, answer: Site) -> None:
    if (site.layer or 0) >= (answer.layer or 0):
        raise ManifoldError(
            f"{answer.label} is computed from {site.label}, so it needs a higher block. Give each its own, as in "
            f"--layer {site.label}=2 --layer {answer.label}=3."
        )
    answers, labels = Answers(answer, data.train.labels), data.train.labels[:20_000]
    implied = answers.under(site, labels)
    alone = (implied >= 0) & ((implied[:, :, None] == implied[:, None]).sum(axis=2) == 1)
    if min(alone.mean(), np.mean(answers.of(labels) == answer.strata(labels))) < DECIDED:
        raise ManifoldError(
            f"The other columns do not show how {answer.label} follows from {site.label}: with them fixed, each "
            f"{site.label} must occur in the training rows, and give one answer of its own. Add rows, leave out "
            f"columns that do not matter with --labels, or do not plant {site.label}."
        )


def sized(data: Dataset, network: GPT2, kept: Sequence[bool]) -> list[Site]:
    """With gains that make each code a small share of its layer, but for those that are `kept`."""
    texts, blocks = (data.train.texts or ()), network.pretrained.weights["blocks"][network.lowest :]
    found = []
    for site, keeps in zip(network.sites, kept, strict=True):
        streams = network.at(site).streams({"blocks": blocks}, texts[:: 1 + len(texts) // SAMPLE])
        h = network.layer(streams)
        spread = (h.var(axis=0).sum() + NOTES * h.var(axis=1).mean()) ** 0.5
        found.append(site if keeps else replace(site, gain=float(f"{GAIN * spread:.2g}") or 1.0))
    return found


def ordinary(pretrained: Pretrained, path: str | Path | None) -> np.ndarray:
    return prose.from_file(pretrained, Path(path).expanduser()) if path else prose.self_written(pretrained)
