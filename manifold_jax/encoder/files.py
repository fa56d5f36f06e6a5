"""Read a model's JSON files, and refuse what they ask for that is not computed here."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from manifold_jax.encoder.names import DEFAULT_ENCODER
from manifold_jax.errors import ManifoldError


@dataclass(frozen=True)
class Files:
    """The model in `folder`, which messages call `name`."""

    folder: Path
    name: str

    def has(self, file: str | Path) -> bool:
        return (self.folder / file).is_file()

    def read(self, file: str | Path, kind: type = dict) -> Any:
        try:
            content = json.loads((self.folder / file).read_bytes())
            if not isinstance(content, kind):
                raise ValueError(f"it holds a {type(content).__name__}")
        except (OSError, ValueError) as error:
            raise ManifoldError(
                f"The encoder {self.name!r} has no readable {file} ({error}). Name a model's top folder, "
                "or download or save the whole model again."
            ) from error
        return content

    def optional(self, file: str | Path) -> dict[str, Any]:
        return self.read(file) if self.has(file) else {}

    def require(self, what: str, found: Any, *supported: Any) -> Any:
        if found not in supported:
            self.refuse(f"{what} {found!r}, but only {' or '.join(map(repr, supported))} is supported")
        return found

    def refuse(self, cause: str) -> NoReturn:
        raise ManifoldError(
            f"The encoder {self.name!r} has {cause}. Use a model such as {DEFAULT_ENCODER}, or compute the vectors "
            "yourself and give them as a .npz file with x, labels and label_names."
        )
