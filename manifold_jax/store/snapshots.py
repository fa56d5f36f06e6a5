"""A stage's state part-way through its training."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from manifold_jax.folders import written
from manifold_jax.store.folder import reading


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    stage: str

    @property
    def path(self) -> Path:
        return self.folder / "stages" / f"{self.stage}.npz"

    def save(self, arrays: list[np.ndarray]) -> None:
        with written(self.path) as file:
            np.savez(file, *arrays)

    def load(self) -> list[np.ndarray] | None:
        if not self.path.exists():
            return None
        with (
            reading(self.path, "Delete it, and run the same command to train the stage again."),
            np.load(self.path) as file,
        ):
            return list(file.values())

    def discard(self) -> None:
        for path in self.path.parent.glob(f"{self.path.name}*"):
            path.unlink()
