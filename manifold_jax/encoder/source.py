"""Find a model's files, in a local folder or on the Hugging Face hub, and name their version."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from pathlib import Path

import huggingface_hub
from huggingface_hub import errors as hub_errors

from manifold_jax.encoder.files import Files
from manifold_jax.encoder.modules import MODULES, OPTION_FILES, USAGE
from manifold_jax.encoder.names import encoder_name
from manifold_jax.encoder.settings import ADAPTER, CHAT_TEMPLATE, WEIGHTS, WORD_PIECE, Config, read_settings
from manifold_jax.errors import ManifoldError

TOKENIZER = ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
SMALL = ("config.json", MODULES, USAGE, *OPTION_FILES, ADAPTER, CHAT_TEMPLATE, *TOKENIZER)
USUAL = ("config.json", MODULES, OPTION_FILES[0], "1_Pooling/config.json", *TOKENIZER[:2], WEIGHTS)

FORMAT = 2  # raise it when a vector or the cache's layout changes
# By format and revision. The default model's vectors have never changed, so its cache keeps its name.
KEYS = {(2, "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"): "81985a58bd458aa4f5e0f7ef"}


@dataclass(frozen=True)
class Source:
    """A supported model whose files are on disk. `revision` is a hub commit or a digest of the files."""

    folder: Path
    revision: str
    settings: Config

    @property
    def key(self) -> str:
        """Equal keys give equal vectors."""
        described = json.dumps([FORMAT, self.revision, asdict(self.settings)], sort_keys=True)
        return KEYS.get((FORMAT, self.revision), hashlib.sha256(described.encode()).hexdigest()[:24])

    @property
    def tokenizer_key(self) -> str:
        """Equal keys give equal tokens."""
        files = _digest(Files(self.folder, str(self.folder)), {*TOKENIZER, "vocab.txt", "config.json"})
        return hashlib.sha256(f"{FORMAT} {files} {self.settings}".encode()).hexdigest()[:24]


def find_source(encoder: str | Path, read: Callable[[Files], Config] = read_settings) -> Source:
    """The network is used only for a hub model that has not been downloaded yet."""
    name = encoder_name(encoder)
    local = os.path.isdir(name)
    files = Files(Path(name) if local else _hub_folder(name, str(encoder), read), str(encoder))
    settings = read(files)
    word_list = settings.tokenizer in WORD_PIECE and not files.has("tokenizer.json") and files.has("vocab.txt")
    needed = ("vocab.txt" if word_list else "tokenizer.json", WEIGHTS)
    if missing := [file for file in needed if not files.has(file)]:
        raise ManifoldError(
            f"The encoder {files.name!r} has no {' or '.join(missing)}. Save it again with a recent "
            "sentence-transformers, and pass that folder."
        )
    return Source(files.folder, _digest(files, {*TOKENIZER, *needed}) if local else files.folder.name, settings)


def _digest(files: Files, names: set[str]) -> str:
    digest = hashlib.sha256()
    for file in filter(files.has, sorted(names)):
        with (files.folder / file).open("rb") as stream:
            digest.update(file.encode() + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _hub_folder(name: str, given: str, read: Callable[[Files], Config]) -> Path:
    try:
        config = huggingface_hub.try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _is_whole(name, Path(config).parent):
            return Path(config).parent
        folder = Path(huggingface_hub.snapshot_download(name, allow_patterns=[*SMALL, "*/config.json"]))
        read(Files(folder, given))  # refuse before the large download
        huggingface_hub.snapshot_download(name, revision=folder.name, allow_patterns=_large(folder))
        if not _is_whole(name, folder):  # offline, the hub's client answers with whatever it has
            raise FileNotFoundError(folder)
        return folder
    except ManifoldError:
        raise
    except (hub_errors.HFValidationError, hub_errors.RepositoryNotFoundError) as error:
        raise ManifoldError(
            f"The encoder {given!r} is neither a folder nor a model that you can read on the Hugging Face hub. "
            "Check the path or the spelling, give the owner as in OWNER/NAME, or log in if the model is private."
        ) from error
    except Exception as error:  # the hub's transports share no base class
        raise ManifoldError(
            f"The encoder {given!r} is not a folder, and {name} could not be downloaded from the Hugging Face hub "
            f"({type(error).__name__}). Check the path or the spelling, then the network, HF_HUB_OFFLINE and the "
            "free space under HF_HOME."
        ) from error


def _large(folder: Path) -> list[str]:
    return [WEIGHTS] if (folder / "tokenizer.json").is_file() else [WEIGHTS, "vocab.txt"]


def _is_whole(name: str, folder: Path) -> bool:
    """Other programs download parts of a model, and a part without its modules.json would pass for a plain BERT."""
    try:
        listed = [file.path for file in huggingface_hub.get_cached_repo_tree(name, revision=folder.name)]
    except hub_errors.CachedRepoTreeNotFoundError:  # it was fetched file by file, as sentence-transformers does
        listed = list(USUAL)
    wanted = [file for file in listed if file in (*SMALL, *_large(folder)) or fnmatch(file, "[0-9]*/config.json")]
    return all((folder / file).is_file() for file in wanted)
