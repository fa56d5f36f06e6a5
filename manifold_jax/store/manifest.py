"""A run's settings as JSON, in today's format and from earlier ones."""

import dataclasses
from typing import Any

from manifold_jax import geometry
from manifold_jax.codes import Site
from manifold_jax.models import Settings
from manifold_jax.recipes import Stage

FORMAT = 2


def to_json(settings: Settings) -> dict[str, Any]:
    sites = [{**vars(site), "geometry": geometry.to_json(site.geometry)} for site in settings.sites]
    own = {name: value for name, value in vars(settings).items() if name != "modules"}
    return own | {"sites": sites, "stages": [dataclasses.asdict(stage) for stage in settings.stages]}


def from_json(saved: dict[str, Any], version: int) -> Settings:
    saved = _from_format_1(saved) if version == 1 else saved
    sites = [_build(Site, site, geometry=geometry.from_json(site["geometry"])) for site in saved["sites"]]
    return _build(Settings, saved, sites=sites, stages=[_build(Stage, stage) for stage in saved["stages"]])


def _from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """Every planted stage of that format, `sealed` too, was saved as the article's network."""
    stages = [
        {name: stage[name] for name in ("name", "steps", "weights", "learning_rate")}
        | {"kind": "article" if stage["architecture"]["charted"] else "plain"}
        for stage in saved["stages"]
    ]
    return saved | {"stages": stages, "units": None}


def _build(kind: type, saved: dict[str, Any], **parts: Any) -> Any:
    return kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in (saved | parts).items()})
