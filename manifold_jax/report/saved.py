"""A run's folder, with each part read when it is first wanted."""

import os
from functools import cached_property
from pathlib import Path

from manifold_jax.audit import Audit, current_audit
from manifold_jax.data import Split
from manifold_jax.errors import ManifoldError
from manifold_jax.evaluation import Measurement, load_metrics
from manifold_jax.run import Run, load, load_settings, load_split


class Saved(os.PathLike):
    def __init__(self, folder: str | os.PathLike) -> None:
        self.folder, self.settings = Path(folder).expanduser(), load_settings(folder)
        self._runs: dict[str, Run] = {}

    def __fspath__(self) -> str:
        return str(self.folder)

    def run(self, stage: str | None = None) -> Run:
        stage = stage or self.settings.stages[-1].name
        if stage not in self._runs:
            self._runs[stage] = load(self.folder, stage)
        return self._runs[stage]

    @cached_property
    def test(self) -> Split:
        return load_split(self.folder, "test")

    @cached_property
    def metrics(self) -> list[Measurement]:
        return load_metrics(self.folder)

    @cached_property
    def audit(self) -> Audit:
        return current_audit(self.folder, self.run())

    def feature(self, name: str | None) -> str:
        """The named feature, or the first."""
        if self.run().features:
            return self.run().site(name).label
        if name not in (None, *(site.label for site in self.settings.sites)):
            raise ManifoldError(f"{name!r} is not a target of this run. Choose {self.settings.sites[0].label}.")
        return name or self.settings.sites[0].label


def opened(folder: str | os.PathLike) -> Saved:
    return folder if isinstance(folder, Saved) else Saved(folder)
