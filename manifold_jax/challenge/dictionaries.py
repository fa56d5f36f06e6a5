"""An autoencoder as scores need it, from weights or from any object with `encode` and `decode`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from manifold_jax.errors import ManifoldError

MOST, MOST_ACTIVE = 262_144, 16_384  # latents; and those in a row that are not zero, on average
CHUNK = 2**24  # the most latents, over all rows, that are computed at once


@dataclass(frozen=True, eq=False)
class Dictionary:
    encode: Callable[[np.ndarray], np.ndarray]  # [row, width] to [row, latent]
    directions: np.ndarray  # [latent, width]: the decoder's rows
    offset: Any = 0.0  # the decoder's bias
    decoder: Callable | None = None  # from rows and their latents, where that is not the affine map of those two
    hook: str | None = None  # where it says that it was trained

    def _chunks(self, x: np.ndarray) -> list[np.ndarray]:
        return np.array_split(x, min(len(x), 1 + len(x) * len(self.directions) // CHUNK))

    def latents(self, x: np.ndarray) -> sparse.csc_array:
        parts = []
        for rows in self._chunks(x):
            parts.append(sparse.csr_array(self.encode(rows), dtype=np.float32))
            if (active := parts[-1].nnz // len(rows)) > MOST_ACTIVE:
                raise ManifoldError(
                    f"The autoencoder has {active:,} active latents in a row, and the limit is {MOST_ACTIVE:,}. "
                    "Train it with a stronger sparsity penalty."
                )
        found = sparse.vstack(parts, "csc")
        if not np.isfinite(found.data).all():
            raise ManifoldError("The autoencoder gives latents that are not finite. Check its weights for NaN.")
        return found

    def rebuilt(self, x: np.ndarray, latents: sparse.csc_array, chosen: np.ndarray | slice) -> np.ndarray:
        """The decoder's output from these latents of the rows, with the others at zero."""
        if self.decoder is None:
            return latents[:, chosen] @ self.directions[chosen] + self.offset
        mask, found = np.zeros(latents.shape[1], np.float32), []
        mask[chosen] = 1
        for rows in self._chunks(np.arange(len(x))):
            found.append(self.decoder(x[rows], latents[rows[0] : rows[-1] + 1].toarray() * mask))
        return np.concatenate(found)


def wrapped(sae: Any, x: np.ndarray) -> Dictionary:
    """Its decoder's rows are found by turning on one latent at a time. A PyTorch module is given tensors."""
    like = next(iter(sae.parameters()), None) if callable(getattr(sae, "parameters", None)) else None

    def called(method: Callable, rows: np.ndarray) -> np.ndarray:
        found = method(like.new_tensor(rows) if hasattr(like, "new_tensor") else np.array(rows, np.float32))  # type: ignore[union-attr]
        found = found.detach().to_dense().float().cpu() if hasattr(found, "detach") else found
        if len(getattr(found, "shape", ())) != 2 or len(found) != len(rows):
            raise ManifoldError(
                f"The autoencoder's encode or decode gave {getattr(found, 'shape', type(found).__name__)} for "
                f"{len(rows)} rows. Each must return one matrix, with a row for each that it is given."
            )
        return np.asarray(found, np.float32)

    def decoder(rows: np.ndarray, latents: np.ndarray) -> np.ndarray:
        called(sae.encode, rows)  # an SAE that normalises its input keeps each row's size for `decode`
        return called(sae.decode, latents)

    try:
        some = called(sae.encode, x := x[:: 1 + len(x) // 64])
        check_size("The autoencoder", decoder(x, some).shape[1], some.shape[1], x.shape[1])
    except ManifoldError:
        raise
    except (ValueError, TypeError, RuntimeError) as error:
        raise ManifoldError(
            f"The autoencoder failed on rows of width {x.shape[1]} ({error}). Train it on this challenge's activations."
        ) from error
    count, size = some.shape[1], float(np.abs(some).max()) or 1.0
    offset, step, rows = decoder(x[:1], 0 * some[:1])[0], max(1, CHUNK // max(count, 4096)), []
    for start in range(0, count, step):
        singles = size * np.eye(min(step, count - start), count, start, np.float32)
        rows.append((decoder(x[[0] * len(singles)], singles) - offset) / size)
    directions, whole = np.concatenate(rows), decoder(x, some)
    affine = np.abs(some @ directions + offset - whole).max() <= 1e-3 * whole.std(axis=0).max()
    return Dictionary(lambda rows: called(sae.encode, rows), directions, offset, None if affine else decoder)


def check_size(name: object, reads: int, latents: int, width: int | None) -> None:
    if width not in (None, reads):
        raise ManifoldError(
            f"{name} is for a layer of width {reads}, and this challenge's has width {width}. "
            "Train it on this challenge's activations."
        )
    if not 0 < latents <= MOST:
        raise ManifoldError(f"{name} has {latents:,} latents. Submit one with 1 to {MOST:,}.")
