"""From a model's name to a folder: a path, a bundled course model, or a Hugging Face id."""

import os
import re
from pathlib import Path

from lmcore.errors import InputError
from lmcore.storage import PathLike

BUNDLED_FOLDER = Path(__file__).parents[1] / "bundled"
BUNDLED_MODELS = ("course-gpt", "course-bert", "course-roberta")

_SMALL_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "vocab.*", "merges.txt"]
_WEIGHT_FILES = ["model.safetensors", "model-*.safetensors", "model.safetensors.index.json"]
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_CHOICES = f"Give a checkpoint folder, a Hugging Face id, or one of {', '.join(BUNDLED_MODELS)}."


def model_folder(name: PathLike, *, weights: bool = True) -> Path:
    """Find the model, and download it if need be. Pickled weights are never fetched."""
    name = os.fspath(name)
    path = Path(name).expanduser()
    if name in BUNDLED_MODELS and not (path / "config.json").is_file():
        return BUNDLED_FOLDER / name
    if name and path.is_dir():
        return path
    if path.is_file():
        raise InputError(f"{name} is a file. Give the folder that holds config.json.")
    if not _HUB_ID.fullmatch(name) or ("/" in name and path.parent.is_dir()):
        raise InputError(f"There is no folder {name!r}. {_CHOICES}")
    return _from_hub(name, weights)


def _from_hub(name: str, weights: bool) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    if isinstance(config, str) and _is_complete(Path(config).parent, weights):
        return Path(config).parent  # No request: a model that was fetched once works offline.
    try:
        patterns = _SMALL_FILES + (_WEIGHT_FILES if weights else [])
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # The hub client's errors share no base across its versions.
        raise InputError(
            f"{name!r} is not a folder here, and it could not be fetched from huggingface.co "
            f"({type(error).__name__}). Check the name and your network. {_CHOICES}"
        ) from error


def _is_complete(folder: Path, weights: bool) -> bool:
    def has(*names: str) -> bool:
        return all((folder / name).is_file() for name in names)

    has_tokenizer = has("tokenizer.json") or has("vocab.txt") or has("vocab.json", "merges.txt")
    return has_tokenizer and (has("model.safetensors") or not weights)
