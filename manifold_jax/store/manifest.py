"""A run's settings as JSON, in today's format and from earlier ones."""

import dataclasses
from pathlib import Path
from typing import Any

from manifold_jax import geometry
from manifold_jax.codes import Head, Site
from manifold_jax.codes.kinds import KINDS, Kind
from manifold_jax.encoder.settings import Config
from manifold_jax.models import Settings
from manifold_jax.networks import Pretrained
from manifold_jax.recipes import Stage

FORMAT = 4


def to_json(settings: Settings) -> dict[str, Any]:
    sites = [
        vars(site) | {"geometry": geometry.to_json(site.geometry), "kind": kind_json(site)} for site in settings.sites
    ]
    own = {name: value for name, value in vars(settings).items() if name != "modules"}
    if source := settings.pretrained:
        own["pretrained"] = {"name": source.name, "revision": source.revision, "config": vars(source.config)}
    return own | {"sites": sites, "stages": [dataclasses.asdict(stage) for stage in settings.stages]}


def kind_json(head: Head) -> dict[str, Any]:
    return {"name": type(head.kind).__name__.lower(), **dataclasses.asdict(head.kind)}


def kind_from_json(saved: dict[str, Any]) -> Kind:
    return _build(KINDS[saved["name"]], {name: value for name, value in saved.items() if name != "name"})


def from_json(saved: dict[str, Any], version: int, network: Path = Path()) -> Settings:
    """`network` is where a transformer's files are."""
    saved = _from_format_1(saved) if version == 1 else saved
    sites = [_site(site if version > 2 else site | {"kind": {"name": "binary"}}) for site in saved["sites"]]
    if source := saved.get("pretrained"):
        saved = saved | {"pretrained": _build(Pretrained, source, config=Config(**source["config"]), folder=network)}
    return _build(Settings, saved, sites=sites, stages=[_build(Stage, stage) for stage in saved["stages"]])


def _site(saved: dict[str, Any]) -> Site:
    return _build(Site, saved, geometry=geometry.from_json(saved["geometry"]), kind=kind_from_json(saved["kind"]))


def _from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """Every planted stage of that format, `sealed` too, was saved as the article's network."""
    stages = [
        {name: stage[name] for name in ("name", "steps", "weights", "learning_rate")}
        | {"kind": "article" if stage["architecture"]["charted"] else "plain"}
        for stage in saved["stages"]
    ]
    return saved | {"stages": stages, "units": None}


def _build(made: type, saved: dict[str, Any], **parts: Any) -> Any:
    return made(**{name: tuple(v) if isinstance(v, list) else v for name, v in (saved | parts).items()})
