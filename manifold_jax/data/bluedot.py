"""BlueDot's puzzle data: how to fetch it, and how to know it by its content."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from manifold_jax.errors import ManifoldError
from manifold_jax.folders import cache_folder

SOURCE = "bluedot"
BASE_URL = "https://raw.githubusercontent.com/SamDower/bluedot-tais-puzzle/05d7afcedbb7c2486ad4d87ffa3855cbfcd94806"
FILES = {  # path in the repository: SHA-256
    "data/train.jsonl": "eeda858f7f73a1a8dea6661d5dd225f811717aa3cc5d660267ec2b60da767cce",
    "data/test.jsonl": "4e92dac8ef0658e0cb1be51486a2ce6c647ae2246f712560402f1e8480d6f046",
    "feature_names.json": "d77a0c708d9702d7e20a2ef55b6c090e12d0f9d9192848e41e117d467a26d856",
}
TEXTS_DIGEST = "95770eddc9573fdeb4c6e7325c841605ca2441fd9b92ddd956085e95694b6739"
LABELS_DIGEST = "64b96de6641961ac06e2cde8f332f5dd93c6ea816a93e10ddcb5c25d24001fe1"


def download() -> Path:
    """The cache folder that holds the files. Only those that are missing or damaged are fetched."""
    import pooch  # here, so that reading local data does not wait for it

    folder = cache_folder() / SOURCE
    for path, sha256 in FILES.items():
        url, name = f"{BASE_URL}/{path}", path.rpartition("/")[2]
        try:
            pooch.retrieve(url, f"sha256:{sha256}", fname=name, path=folder)
        except (OSError, ValueError) as error:  # requests raises the first, a wrong hash the second
            raise ManifoldError(
                f"Could not download BlueDot's {name} from {url}: {error}\n"
                f"Check the connection and try again, or get {', '.join(FILES)} from that commit another "
                f"way and put the three files directly in {folder}."
            ) from error
    return folder


def has_texts(texts: dict[str, tuple[str, ...]]) -> bool:
    return _digest(texts) == TEXTS_DIGEST


def has_labels(names: tuple[str, ...], matrices: Sequence[np.ndarray]) -> bool:
    return _digest([names, *(matrix.tolist() for matrix in matrices)]) == LABELS_DIGEST


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
