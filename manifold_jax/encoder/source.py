"""Find a model's files, in a local folder or on the Hugging Face hub, and name their version."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import huggingface_hub
from huggingface_hub import errors as hub_errors

from manifold_jax.encoder.settings import Settings, read_settings
from manifold_jax.errors import ManifoldError

WEIGHTS = "model.safetensors"
REQUIRED = (
    "config.json",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    "tokenizer_config.json",
    "tokenizer.json",
)
OPTIONAL = ("config_sentence_transformers.json", "special_tokens_map.json", "added_tokens.json")
FORMAT = 1  # raise it when the arithmetic or the cache's layout changes


@dataclass(frozen=True)
class Source:
    """A supported model whose files are on disk. `revision` is a hub commit or a digest of the files."""

    folder: Path
    revision: str
    settings: Settings

    @property
    def key(self) -> str:
        """Equal keys give equal vectors."""
        described = json.dumps([FORMAT, self.revision, asdict(self.settings)], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:24]


def find_source(encoder: str | Path) -> Source:
    """The network is used only for a hub model that has not been downloaded yet."""
    name, folder = str(encoder), Path(encoder).expanduser()
    local = folder.is_dir()
    if not local:
        folder = _hub_folder(name)
    settings = read_settings(folder, name)
    if missing := _missing(folder):
        raise ManifoldError(
            f"The encoder {name!r} has no {' or '.join(missing)}. Save it again with a recent "
            "sentence-transformers, and pass that folder."
        )
    return Source(folder, _digest(folder) if local else folder.name, settings)


def _missing(folder: Path) -> list[str]:
    return [file for file in (*REQUIRED, WEIGHTS) if not (folder / file).is_file()]


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in (*REQUIRED, *OPTIONAL, WEIGHTS):
        if (folder / file).is_file():
            with (folder / file).open("rb") as stream:
                digest.update(file.encode() + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _hub_folder(name: str) -> Path:
    try:
        config = huggingface_hub.try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and not _missing(Path(config).parent):
            return Path(config).parent
        folder = Path(huggingface_hub.snapshot_download(name, allow_patterns=[*REQUIRED, *OPTIONAL]))
        read_settings(folder, name)  # refuse before the large download
        huggingface_hub.snapshot_download(name, revision=folder.name, allow_patterns=[WEIGHTS])
        return folder
    except ManifoldError:
        raise
    except (hub_errors.HFValidationError, hub_errors.RepositoryNotFoundError) as error:
        raise ManifoldError(
            f"The encoder {name!r} is neither a folder nor a model that you can read on the Hugging Face "
            "hub. Check the spelling, or log in if the model is private."
        ) from error
    except Exception as error:  # the hub's transports share no base class
        raise ManifoldError(
            f"The encoder {name!r} could not be downloaded from the Hugging Face hub "
            f"({type(error).__name__}). Check the network, HF_HUB_OFFLINE and the free space under HF_HOME, "
            "or pass a folder that holds the model."
        ) from error
