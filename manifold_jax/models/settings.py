"""All that decides a run's result."""

from dataclasses import dataclass

from manifold_jax.codes import Head, Site, heads
from manifold_jax.errors import ManifoldError
from manifold_jax.networks import GPT2, MLP, Bert, Modules, Network, Pretrained, Stack
from manifold_jax.recipes import Stage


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
    units: int | None  # of a `Stack`, where a stage has one
    batch_size: int
    sinkhorn_iterations: int
    modules: Modules | None = None  # a user's network, which no folder can hold
    pretrained: Pretrained | None = None  # the transformer that is planted in

    @property
    def heads(self) -> list[Head]:
        """Every label that has outputs, planted or not."""
        return [self.sites[0]] if self.causal else heads(self.label_names, self.sites)

    def heads_beside(self, site: Site) -> list[Head]:
        """The labels that are measured with a site's. A language model's fact is measured alone, by its answer."""
        return [site] if self.causal else self.heads

    @property
    def causal(self) -> bool:
        """Whether the network is a language model. Its one output is then the first site's label."""
        return bool(self.pretrained and self.pretrained.config.causal)

    def stage(self, name: str | None) -> Stage:
        """None means the last."""
        stages = {stage.name: stage for stage in self.stages}
        if name is not None and name not in stages:
            raise ManifoldError(f"This run has no stage {name!r}. Choose one of: {', '.join(stages)}.")
        return stages[name or self.stages[-1].name]

    def network(self, stage: Stage) -> Network:
        if self.pretrained and stage.kind == "grafted":
            return Bert(self.pretrained, len(self.label_names), self.sites)
        if self.pretrained and stage.kind == "prompted":
            return GPT2(self.pretrained, self.sites[0].kind.outputs, self.sites)
        shape = self.inputs, self.width, len(self.label_names)
        if stage.kind != "sealed":
            return MLP(*shape, self.sites) if stage.kind == "article" else MLP(*shape, sites=self.sites)
        return self.modules or Stack(*shape, sites=self.sites, units=self.units or self.width)
