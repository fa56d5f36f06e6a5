"""From what a user asks for to a run's settings. All that can be refused is refused here, before any work."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from manifold_jax.codes import Site
from manifold_jax.data import Dataset
from manifold_jax.encoder import DEFAULT_ENCODER, embed_dataset, encoder_name
from manifold_jax.encoder.compute import keep
from manifold_jax.encoder.source import find_source
from manifold_jax.errors import ManifoldError
from manifold_jax.geometry import Curve
from manifold_jax.models import Settings
from manifold_jax.networks import GPT2, MLP, Bert, Modules, Stack
from manifold_jax.recipes import RECIPES, Stage, content, grafted
from manifold_jax.transport import ITERATIONS
from manifold_jax.workflow import pretrained as transformers
from manifold_jax.workflow import prompts
from manifold_jax.workflow.labels import check_classes, hideable
from manifold_jax.workflow.memory import check_memory
from manifold_jax.workflow.sites import placed, planted, rotated

NO_PROSE = "Ordinary text is for a language model. Name a GPT-2 with --network, or leave out --prose."
LIMITS = {
    "seeds": (1, 1024),
    "seed": (0, 2**31),
    "steps": (1, 10**7),
    "batch_size": (8, 8192),
    "sinkhorn_iterations": (1, 10_000),
    "width": (8, 4096),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keyword arguments of `train` and `ladder`, and the options of their commands."""

    seeds: int = 1  # how many independent models
    seed: int = 0  # the first one's seed
    steps: int | None = None  # for every stage, in place of its own count
    batch_size: int | None = None  # by default 256, and 64 in a transformer
    sinkhorn_iterations: int = ITERATIONS
    width: int | None = None  # of the planted layer and the tail; by default 64, or what the labels and shapes need
    encoder: str | Path | None = None  # for texts; by default all-MiniLM-L6-v2
    network: str | Path | None = None  # a pretrained BERT or GPT-2 to plant in, by name or folder
    layer: Any = None  # its block that holds the codes, or for some labels, each one's
    prose: str | Path | None = None  # a file of text on which a GPT-2 must not change; by default it writes its own
    order: Mapping[str, Any] | None = None  # for a planted label, its classes from first to last
    period: Mapping[str, Any] | None = None  # for a planted number that comes round, such as an angle

    @staticmethod
    def of(given: Mapping[str, Any], without: str = "") -> "Options":
        """From keyword arguments, which may be NumPy's numbers."""
        known = [field.name for field in dataclasses.fields(Options) if field.name != without]
        for name in given.keys() - known:
            raise ManifoldError(f"There is no option {name!r} here. Choose from: {', '.join(known)}.")
        return Options(**{name: v.item() if isinstance(v, np.generic) else v for name, v in given.items()})

    def __post_init__(self) -> None:
        for name, example in ("order", ["small", "large"]), ("period", 360):
            if not isinstance(getattr(self, name), Mapping | None):
                raise ManifoldError(f"Give `{name}` for each label that needs one, as in {{'label': {example}}}.")
        for name, (least, most) in LIMITS.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and least <= value <= most):
                words = name.replace("_", " ")
                raise ManifoldError(f"Set {words} to a whole number from {least} to {most:,}, not {value!r}.")


def plan(
    data: Dataset, plant: Any, stages: Sequence[Stage], options: Options, network: Any = None
) -> tuple[Settings, Dataset]:
    """The settings of a run, and its data with the texts embedded. `plant` gives labels' shapes, or whole sites."""
    if not isinstance(data, Dataset):
        raise ManifoldError(f"Cannot train on a {type(data).__name__}. Pass it through mj.load_data first.")
    sites, data = planted(data, plant, options.order or {}, options.period or {})
    for site in sites:
        check_classes(data, site)
    batch_size = options.batch_size or (grafted.BATCH_SIZE if options.network else 256)
    if batch_size < 4 * len(sites):
        raise ManifoldError(f"Planting {len(sites)} labels needs a batch size of {4 * len(sites)} or more. Raise it.")
    if options.network:
        return _in_transformer(data, sites, stages, dataclasses.replace(options, batch_size=batch_size))
    if options.prose:
        raise ManifoldError(NO_PROSE)
    if options.layer is not None:
        raise ManifoldError("A layer is a block of a pretrained transformer. Name one with --network, or leave it out.")
    if options.encoder and data.train.x is not None and encoder_name(options.encoder) != data.encoder:
        raise ManifoldError(f"{data.source} has vectors already, so no encoder is needed. Leave it out.")
    kinds = {stage.kind for stage in stages}
    for site in sites if "article" in kinds else ():
        if not (site.radial and site.dim == 3):
            raise ManifoldError(
                f"The article's stages plant a yes or no as a radius in three channels, so they cannot put "
                f"{site.label} on a {site.geometry.name}. Use `train` with the default recipe."
            )
    if network is None:
        data = hideable(data, sites) if kinds != {"plain"} else data
        sites = placed(sites, data)
        width = _checked(sites, data, options.width or _width(data, sites, "sealed" in kinds))
        if any(site.basis is not None for site in sites):
            raise ManifoldError("In the built-in network a code has channels of its own. Leave out `basis`.")
    elif not (isinstance(network, Sequence) and len(network) == 2) or kinds != {"sealed"} or options.width:
        raise ManifoldError(
            "Give your network as two Flax modules, (below, above), and leave out `recipe` and `width`. "
            "For the article's terms, call mj.losses in a loop of your own."
        )
    encoder, units = options.encoder or DEFAULT_ENCODER, None
    if network is None:
        inputs = find_source(encoder).settings.width if data.train.x is None else data.train.x.shape[1]
        shape, units = (
            (inputs, width, len(data.label_names)),
            max(width, 64) + 64 * len(sites) if "sealed" in kinds else None,
        )
        check_memory(Stack(*shape, sites=tuple(sites), units=units) if units else MLP(*shape), options.seeds)
    data = embed_dataset(data, encoder)
    inputs, labels = data.train.vectors.shape[1], len(data.label_names)
    if modules := network and Modules.of(network[0], network[1], inputs, labels):
        if isinstance(plant, Mapping) and modules.width >= sum(site.dim for site in sites):
            sites = rotated(sites, modules.width, options.seed)
        modules = dataclasses.replace(modules, sites=tuple(sites))
        width = _checked(sites, data, modules.width)
    sizes = {"width": width, "units": units, "batch_size": batch_size}
    return _settings(data, sites, stages, options, **sizes, modules=modules), data


def _in_transformer(
    data: Dataset, sites: Sequence[Site], stages: Sequence[Stage], options: Options
) -> tuple[Settings, Dataset]:
    """The data gets the frozen model's vectors, on which the audit trains its plain model."""
    if options.encoder or options.width:
        raise ManifoldError("A transformer has its own encoder and width. Leave out --encoder and --width.")
    pretrained = transformers.opened(options.network or "", data)
    stages, width = transformers.stages_for(stages, pretrained), pretrained.config.width
    if (options.batch_size or 0) % (group := RECIPES[stages[0].kind].rowwise):
        raise ManifoldError(f"This transformer trains on groups of {group} rows. Make the batch size a multiple.")
    if pretrained.config.causal:
        sites, data = prompts.arranged(data, sites, pretrained, options.layer)
    elif options.prose:
        raise ManifoldError(NO_PROSE)
    else:
        sites = transformers.in_bert(sites, pretrained, options.layer, len(data.label_names))
    given = [site.basis is not None for site in sites]
    sites = sites if all(given) else rotated(sites, width, options.seed)
    _checked(sites, data, width)
    check_memory((GPT2 if pretrained.config.causal else Bert)(pretrained, 1, tuple(sites)), options.seeds)
    if pretrained.config.causal:
        network = GPT2(pretrained, sites[0].kind.outputs, tuple(sites))
        data = network.with_vectors(dataclasses.replace(data, prose=prompts.ordinary(pretrained, options.prose)))
        sites = prompts.sized(data, network, given)
    elif data.encoder != pretrained.name:
        keep(pretrained.source, min(site.layer or 0 for site in sites))
        bare = {name: dataclasses.replace(split, x=None) for name, split in data.splits.items()}
        data = embed_dataset(dataclasses.replace(data, **bare), pretrained.name)  # type: ignore[arg-type]
    sizes = {"width": width, "units": None, "batch_size": options.batch_size}
    return _settings(data, sites, stages, options, **sizes, pretrained=pretrained), data


def _settings(data: Dataset, sites: Sequence[Site], stages: Sequence[Stage], options: Options, **rest: Any) -> Settings:
    return Settings(
        source=data.source,
        data_digest=_digest(data, bool(options.prose)),
        encoder=data.encoder,
        inputs=data.train.vectors.shape[1],
        label_names=data.label_names,
        sites=tuple(sites),
        stages=tuple(dataclasses.replace(stage, steps=options.steps or stage.steps) for stage in stages),
        seeds=tuple(range(options.seed, options.seed + options.seeds)),
        sinkhorn_iterations=options.sinkhorn_iterations,
        **rest,
    )


def _width(data: Dataset, sites: Sequence[Site], sealed: bool) -> int:
    """The tail needs units for each shape, and more for a long, thin tube. `sealed` needs room for content too."""
    shapes = [site.geometry for site in sites]
    labels, bends = len(data.label_names), sum(one.length / one.outer for one in shapes if isinstance(one, Curve))
    dims, tail = sum(site.dim for site in sites), 14 * len(sites) + min(int(1.25 * bends), 512)
    if sealed and (room := content.budget(sites)) < 45:  # a wider layer would be filled with functions of that content
        return max(labels + tail + 6, labels - sum(site.kind.outputs for site in sites) + dims + room)
    return max(64, labels + max(45 * sealed + dims, tail))


def _checked(sites: Sequence[Site], data: Dataset, width: int) -> int:
    """A width that has room for the codes, apart from each other, and for the other labels."""
    if width < (least := len(data.label_names) + sum(max(4, site.dim + 2 - site.kind.outputs) for site in sites)):
        raise ManifoldError(
            f"A width of {width} is too small for {len(data.label_names)} labels with {len(sites)} planted. "
            f"Make it {least} or more, or keep fewer labels."
        )
    taken = np.hstack([site.directions(width) for site in sites])
    if not np.allclose(taken.T @ taken, np.eye(taken.shape[1]), atol=1e-4):
        raise ManifoldError("The sites overlap. Give each its own channels, or bases at right angles to each other.")
    return width


def _digest(data: Dataset, prose: bool) -> str:
    """Of the data as given, so that texts count as the same on a device that rounds their vectors otherwise."""
    digest = hashlib.sha256(np.asarray(data.prose).tobytes() * prose)
    for split in data.splits.values():
        digest.update(np.ascontiguousarray(split.labels).data)
        digest.update(json.dumps(split.texts).encode() if data.encoder else np.ascontiguousarray(split.vectors).data)
    return digest.hexdigest()
