"""A model with its tokenizer, loaded from and saved to a Hugging Face folder."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from lmcore.checkpoints.hub import model_folder
from lmcore.checkpoints.hub_config import read_config, to_hub_config
from lmcore.checkpoints.hub_weights import from_hub_weights, hub_names, read_weights, to_hub_weights
from lmcore.checkpoints.tokenizer_files import load_tokenizer, save_tokenizer
from lmcore.errors import InputError
from lmcore.models.architectures import LanguageModel, build_model
from lmcore.models.config import ModelConfig
from lmcore.storage import PathLike, write_atomically, write_json
from lmcore.text.tokenizers.tokenizer import Tokenizer


@dataclass(frozen=True)
class Checkpoint:
    model: LanguageModel
    tokenizer: Tokenizer

    def save(self, folder: PathLike, *, overwrite: bool = False, half: bool = False) -> None:
        """Write a folder that transformers opens. `half` stores the weights in 16 bits."""
        folder = Path(folder)
        if not overwrite:
            require_empty(folder)
        config = self.model.config
        write_weights(folder, to_hub_weights(config, self.model.state_dict()), half)
        save_tokenizer(self.tokenizer, folder, config)
        write_json(folder / "config.json", to_hub_config(config))


def load(name: PathLike, device: str | torch.device = "cpu") -> Checkpoint:
    """Open a folder, a bundled model or a Hugging Face id, ready to predict (dropout is off)."""
    model = load_model(name, device)
    return Checkpoint(model, tokenizer_for(model.config, name))


def load_model(name: PathLike, device: str | torch.device = "cpu") -> LanguageModel:
    """The model alone, for a folder that has no tokenizer."""
    folder = model_folder(name)
    config, stored = read_config(folder), read_weights(folder)
    if config.next_sentence_head and hub_names(config, "next_sentence.weight")[0] not in stored:
        config = replace(config, next_sentence_head=False)
    with torch.device("meta"):  # Nothing is allocated or initialised, only to be overwritten.
        model = build_model(config)
    fill_weights(model, config, stored, name)
    return model.to(device).eval()


def tokenizer_for(config: ModelConfig, name: PathLike) -> Tokenizer:
    tokenizer = load_tokenizer(name)
    if tokenizer.vocab_size > config.vocab_size:
        raise InputError(
            f"In {name}, the tokenizer has {tokenizer.vocab_size:,} tokens but the model only "
            f"{config.vocab_size:,}. Restore the tokenizer that it was trained with."
        )
    return tokenizer


def fill_weights(
    model: nn.Module, config: ModelConfig, stored: dict[str, Tensor], source: PathLike
) -> None:
    """Give `model` all of its weights from `stored`. None is ever left random in silence."""
    shapes = {name: weight.shape for name, weight in model.state_dict().items()}
    weights = from_hub_weights(config, stored, shapes)
    for name, shape in shapes.items():
        theirs = hub_names(config, name)[0]
        if name not in weights:
            raise InputError(
                f"{source} has no weights for {theirs}. It may be a fine-tuned or a bare model: "
                "choose one that has the head you need."
            )
        if weights[name].shape != shape:
            raise InputError(
                f"In {source}, {theirs} has the shape {list(weights[name].shape)}, but config.json "
                f"implies {list(shape)}. The two files are from different models: copy them again."
            )
    if hub_names(config, f"blocks.{config.layers}.attention_norm.weight")[0] in stored:
        raise InputError(f"{source} has more layers than its config.json says. Copy both again.")
    model.load_state_dict(weights, assign=True)


def require_empty(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Choose a new folder or pass overwrite=True.")


def write_weights(folder: Path, weights: dict[str, Tensor], half: bool = False) -> None:
    if half:
        weights = {name: weight.half() for name, weight in weights.items()}
    write_atomically(
        folder / "model.safetensors", safetensors.torch.save(weights, {"format": "pt"})
    )


def weights_fingerprint(weights: dict[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(weights[name].cpu().contiguous().numpy().data)
    return digest.hexdigest()
