"""All that is known of an experiment, whether it is in a folder or in memory."""

import logging
import os
from functools import cached_property
from pathlib import Path

from manifold_jax import measure
from manifold_jax.data import Dataset, Split
from manifold_jax.errors import ManifoldError
from manifold_jax.measure import Audit, Measurement
from manifold_jax.models import Model, Run, Settings
from manifold_jax.store.checkpoint import load
from manifold_jax.store.folder import load_settings, load_split, load_splits
from manifold_jax.store.results import load_metrics, saved_audit

log = logging.getLogger(__name__)


class Record:
    """Each part is read, or else measured, when it is first wanted. Nothing is written."""

    def __init__(self, settings: Settings, folder: Path | None = None, data: Dataset | None = None) -> None:
        self.settings, self.folder, self._data = settings, folder, data
        self.runs: dict[str, Run] = {}
        self._audits: dict[str, Audit] = {}

    @staticmethod
    def of(source: "Source") -> "Record":
        if isinstance(source, Record):
            return source
        if isinstance(source, str | os.PathLike):
            return Record(load_settings(source), Path(source).expanduser())
        if not isinstance(source, Model) or source.data is None:
            raise ManifoldError(
                f"This {type(source).__name__} holds no rows. Pass a run's folder, or a model from mj.plant."
            )
        record = Record(source.settings, data=source.data)
        record.runs[source.stage] = Run.of(source)
        return record

    def run(self, stage: str | None = None) -> Run:
        name = self.settings.stage(stage).name
        if name not in self.runs and self.folder:
            self.runs[name] = load(self.folder, name)
        return self.runs[name]

    @cached_property
    def data(self) -> Dataset:
        return self._data or load_splits(self.folder or "")

    @cached_property
    def test(self) -> Split:
        return self._data.test if self._data else load_split(self.folder or "", "test")

    @cached_property
    def held_out(self) -> "measure.HeldOut":
        return measure.HeldOut(self.settings, self.data)

    @cached_property
    def metrics(self) -> list[Measurement]:
        """With the one figure that only the audit has."""
        if self._data is None:
            return load_metrics(self.folder or "")
        models = (model for run in self.runs.values() for model in run.models())
        rows = (
            measure.audited(self.audit()) if self.settings.pretrained else measure.measurements(models, self.held_out)
        )
        return rows + [
            Measurement(self.run().stage, result["seed"], result["feature"], check["name"], check["figure"]["value"])
            for result in (self.audit()["results"] if self.run().sites else ())
            for check in result["checks"]
            if check["name"] == "complement_probe" and check["figure"]
        ]

    def audit(self, stage: str | None = None) -> Audit:
        """The saved audit if it counts, or else a fresh one."""
        run = self.run(stage)
        if run.stage not in self._audits:
            saved = saved_audit(self.folder, run) if self.folder else None
            if not (saved or self._data):
                log.info(
                    "%s has no audit of stage %s under today's rules, so it is audited now.", self.folder, run.stage
                )
            self._audits[run.stage] = saved or measure.audit_models(run, self.held_out)
        return self._audits[run.stage]

    def feature(self, name: str | None) -> str:
        """The named feature, or the first."""
        if self.run().features:
            return self.run().site(name).label
        if name not in (None, *(site.label for site in self.settings.sites)):
            raise ManifoldError(f"{name!r} is not a target of this run. Choose {self.settings.sites[0].label}.")
        return name or self.settings.sites[0].label


Source = str | os.PathLike | Model | Record


def audit_run(run: Source | Run, data: Dataset | None = None, split: str = "test") -> Audit:
    """Audit a run's folder or a planted model afresh, with `split` as the held-out rows. A `Run` needs its `data`."""
    if data and isinstance(run, Run | Model) and not getattr(run, "data", None):
        return measure.audit_models(Run.of(run), measure.HeldOut(run.settings, data, split))
    if isinstance(run, Run):
        raise ManifoldError("A Run holds no rows. Pass its folder in its place, or add mj.load_splits(folder).")
    record = Record.of(run)
    held_out = measure.HeldOut(record.settings, data or record.data, split, [record.data] * bool(data))
    return measure.audit_models(record.run(), held_out)
