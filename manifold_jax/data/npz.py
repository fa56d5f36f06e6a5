"""`.npz` files from anyone: never unpickled, and measured before they are unpacked."""

import zipfile
import zlib
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np

from manifold_jax.errors import ManifoldError


def read_npz(
    path: Path, wanted: Collection[str | None], check: Callable[[Path, str, tuple[int, ...]], None]
) -> dict[str, np.ndarray | None]:
    """Each array by name, with None for those not wanted. `check` sees a wanted array's name and shape first."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {member.removesuffix(".npy").strip().lower(): member for member in archive.namelist()}
            for name in members.keys() & wanted:
                with archive.open(members[name]) as file:
                    old = np.lib.format.read_magic(file) == (1, 0)
                    shape, _, kind = (
                        np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
                    )(file)
                if kind.hasobject:
                    raise ManifoldError(
                        f"{path}: {name} holds Python objects, and loading those could run code. "
                        "Save it as an array of numbers, or of text with np.array(values, dtype=str)."
                    )
                check(path, name, shape)
            return {
                name: np.lib.format.read_array(archive.open(member)) if name in wanted else None
                for name, member in members.items()
            }
    except ManifoldError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ManifoldError(f"Cannot read {path} as a .npz file ({error}). Write it with np.savez.") from error
