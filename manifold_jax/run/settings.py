"""All that decides a run's result, and its form as JSON."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from manifold_jax import geometry
from manifold_jax.errors import ManifoldError
from manifold_jax.model import MLP, Site
from manifold_jax.recipes import Architecture, Stage


@dataclass(frozen=True)
class Settings:
    """Equal settings give equal runs."""

    source: str
    data_digest: str
    encoder: str | None  # None where the data came as vectors
    inputs: int
    label_names: tuple[str, ...]
    sites: tuple[Site, ...]
    stages: tuple[Stage, ...]
    seeds: tuple[int, ...]
    width: int
    batch_size: int
    sinkhorn_iterations: int

    def stage(self, name: str) -> Stage:
        stages = {stage.name: stage for stage in self.stages}
        if name not in stages:
            raise ManifoldError(f"This run has no stage {name!r}. Choose one of: {', '.join(stages)}.")
        return stages[name]

    def model(self, stage: str) -> MLP:
        sites = self.sites if self.stage(stage).architecture.charted else ()
        return MLP(len(self.label_names), sites, self.width)

    def to_json(self) -> dict[str, Any]:
        sites = [{**vars(site), "geometry": geometry.to_json(site.geometry)} for site in self.sites]
        return {**vars(self), "sites": sites, "stages": [dataclasses.asdict(stage) for stage in self.stages]}

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Settings":
        sites = [_build(Site, site, geometry=geometry.from_json(site["geometry"])) for site in saved["sites"]]
        stages = [
            _build(Stage, stage, architecture=_build(Architecture, stage["architecture"])) for stage in saved["stages"]
        ]
        return _build(Settings, saved, sites=sites, stages=stages)


def _build(kind: type, saved: dict[str, Any], **parts: Any) -> Any:
    return kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in (saved | parts).items()})
