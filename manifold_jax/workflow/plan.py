"""From what a user asks for to a run's settings. All that can be refused is refused here, before any work."""

import dataclasses
import hashlib
import json
import logging
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from manifold_jax.audit import spelled_out_by
from manifold_jax.audit.advice import NO_COMPLEMENT
from manifold_jax.data import Dataset
from manifold_jax.data.values import pick
from manifold_jax.encoder import DEFAULT_ENCODER, embed_dataset, encoder_name
from manifold_jax.errors import ManifoldError
from manifold_jax.geometry import Curve, Geometry, parse_geometry
from manifold_jax.model import Site
from manifold_jax.recipes import Stage
from manifold_jax.run import Settings
from manifold_jax.transport import ITERATIONS

log = logging.getLogger(__name__)

LIMITS = {
    "seeds": (1, 1024),
    "seed": (0, 2**31),
    "steps": (1, 10**7),
    "batch_size": (8, 8192),
    "sinkhorn_iterations": (1, 10_000),
    "width": (8, 4096),
}
FEWEST_ROWS = {"train": 10, "validation": 2, "test": 2}  # of each class of a planted label


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keyword arguments of `train` and `ladder`, and the options of their commands."""

    seeds: int = 1  # how many independent models
    seed: int = 0  # the first one's seed
    steps: int | None = None  # for every stage, in place of its own count
    batch_size: int = 256
    sinkhorn_iterations: int = ITERATIONS
    width: int | None = None  # of every hidden layer; by default 64, or more if the labels or shapes need it
    encoder: str | Path | None = None  # for texts; by default all-MiniLM-L6-v2

    @staticmethod
    def of(given: Mapping[str, Any]) -> "Options":
        """From keyword arguments, which may be NumPy's numbers."""
        return Options(**{name: v.item() if isinstance(v, np.generic) else v for name, v in given.items()})

    def __post_init__(self) -> None:
        for name, (least, most) in LIMITS.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and least <= value <= most):
                words = name.replace("_", " ")
                raise ManifoldError(f"Set {words} to a whole number from {least} to {most:,}, not {value!r}.")


def plan(
    data: Dataset, plant: Mapping[str, str | Geometry], stages: Sequence[Stage], options: Options
) -> tuple[Settings, Dataset]:
    """The settings of a run, and its data with the texts embedded."""
    if not isinstance(data, Dataset):
        raise ManifoldError(f"Cannot train on a {type(data).__name__}. Pass it through mj.load_data first.")
    if not (isinstance(plant, Mapping) and plant):
        raise ManifoldError(f"Cannot plant {plant!r}. Give each label's shape, as in {{'country': 'sphere'}}.")
    columns = pick(data.label_names, [data.label_names[data.column(label)] for label in plant])
    sites = tuple(
        Site(data.label_names[column], column, parse_geometry(shape), 3 * index)
        for index, (column, shape) in enumerate(zip(columns, plant.values(), strict=True))
    )
    for site in sites:
        _check_classes(data, site)
    if stages[-1].architecture.charted:
        _check_hideable(data, sites, gated=bool(stages[-1].architecture.gate))
    width = _width(len(data.label_names), [site.geometry for site in sites], stages, options)
    if options.encoder and data.train.x is not None and encoder_name(options.encoder) != data.encoder:
        raise ManifoldError(f"{data.source} has vectors already, so no encoder is needed. Leave it out.")
    data = embed_dataset(data, options.encoder or DEFAULT_ENCODER)
    settings = Settings(
        source=data.source,
        data_digest=_digest(data),
        encoder=data.encoder,
        inputs=data.train.vectors.shape[1],
        label_names=data.label_names,
        sites=sites,
        stages=tuple(dataclasses.replace(stage, steps=options.steps or stage.steps) for stage in stages),
        seeds=tuple(range(options.seed, options.seed + options.seeds)),
        width=width,
        batch_size=options.batch_size,
        sinkhorn_iterations=options.sinkhorn_iterations,
    )
    return settings, data


def _width(labels: int, shapes: Sequence[Geometry], stages: Sequence[Stage], options: Options) -> int:
    """A gate takes two units of the second layer for each label, and the positions are made from the rest.

    The tail needs units for each shape, and more for a long, thin tube.
    """
    sites, bends = len(shapes), sum(shape.length / shape.outer for shape in shapes if isinstance(shape, Curve))
    if options.batch_size < 4 * sites:
        raise ManifoldError(f"Planting {sites} labels needs a batch size of {4 * sites} or more. Raise it.")
    taken = 2 * labels if any(stage.architecture.gate for stage in stages) else 0
    if options.width is not None and options.width < (least := taken + 4 * sites):
        raise ManifoldError(
            f"A width of {options.width} is too small for {labels} labels with {sites} planted. "
            f"Set it to {least} or more, or keep fewer labels."
        )
    return options.width or max(64, 2 * labels + 8 * sites, labels + 14 * sites + min(int(1.25 * bends), 512))


def _check_classes(data: Dataset, site: Site) -> None:
    for name, split in data.splits.items():
        negatives, positives = np.bincount(split.labels[:, site.column], minlength=2)
        if min(negatives, positives) < FEWEST_ROWS[name]:
            raise ManifoldError(
                f"{data.source}: column {site.label!r} has {positives} positive and {negatives} negative {name} "
                f"rows, and planting needs {FEWEST_ROWS[name]} of each. Add rows, or plant another label."
            )


def _check_hideable(data: Dataset, sites: Sequence[Site], gated: bool) -> None:
    """What the labels alone say of the audit to come."""
    names = data.label_names
    for site in sites:
        if culprits := spelled_out_by(data.train, site.column):
            listed = ", ".join(names[column] for column in culprits[:8]) + ", ..." * (len(culprits) > 8)
            kept = [name for column, name in enumerate(names) if column not in culprits]
            planted = " Do not plant them either." * any(other.column in culprits for other in sites)
            alone = " Then add a label that is not planted, or the complement will be dead." * (gated and not kept[1:])
            raise ManifoldError(
                f"Other labels spell out {site.label}: {listed}. No network that predicts them can hide it, so the "
                f"audit would fail. Leave them out with --labels {shlex.quote(','.join(kept))}"
                f" (in Python, `labels=` of load_data).{planted}{alone}"
            )
    if gated and len(sites) == len(names):
        log.warning("The audit will fail. %s", NO_COMPLEMENT)


def _digest(data: Dataset) -> str:
    """Of the data as given, so that texts count as the same on a device that rounds their vectors otherwise."""
    digest = hashlib.sha256()
    for split in data.splits.values():
        digest.update(np.ascontiguousarray(split.labels).data)
        digest.update(json.dumps(split.texts).encode() if data.encoder else np.ascontiguousarray(split.vectors).data)
    return digest.hexdigest()
