"""Reads the tokenizer files of a release, and writes ones that transformers opens."""

from pathlib import Path
from typing import Any

import tokenizers

from lmcore.checkpoints.hub import model_folder
from lmcore.errors import InputError
from lmcore.storage import PathLike, read_json, write_atomically, write_json
from lmcore.text.tokenizers import gpt1_words, pipelines
from lmcore.text.tokenizers.tokenizer import Tokenizer

# Hugging Face's names, then those of OpenAI's original release.
_BPE_FILES = [("vocab.json", "merges.txt"), ("encoder_bpe_40000.json", "vocab_40000.bpe")]


def load_tokenizer(name: PathLike) -> Tokenizer:
    """The tokenizer of a folder, a bundled model or a Hugging Face id. No weights are fetched."""
    folder = model_folder(name, weights=False)
    settings_file = folder / "tokenizer_config.json"
    settings = read_json(settings_file) if settings_file.is_file() else {}
    try:
        backend = _read_backend(folder)
    except InputError:
        raise
    except Exception as error:  # The tokenizers library raises nothing more specific.
        raise InputError(
            f"The tokenizer in {folder} is damaged ({error}). Copy it again."
        ) from error
    # As in transformers, the settings file has the last word on case.
    if "do_lower_case" in settings and isinstance(backend.model, tokenizers.models.WordPiece):
        backend.normalizer = tokenizers.normalizers.BertNormalizer(
            lowercase=settings["do_lower_case"],
            strip_accents=settings.get("strip_accents"),
            handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
        )
    # Whatever lmcore or transformers saves names a class, and keeps the tokens that it has.
    if "tokenizer_class" not in settings and gpt1_words.is_gpt1_vocabulary(backend):
        backend = gpt1_words.with_gpt1_words(backend)
    return Tokenizer(backend)


def tokenizer_of_run(folder: PathLike | None, tokenizer: Tokenizer) -> Tokenizer:
    """A run that has begun keeps the tokens that it began with, however its source is read now."""
    if folder is None or not (Path(folder).expanduser() / "tokenizer.json").is_file():
        return tokenizer
    stored = load_tokenizer(Path(folder).expanduser().absolute())
    ours, theirs = (each.backend.get_vocab(with_added_tokens=False) for each in (stored, tokenizer))
    return stored if ours == theirs else tokenizer  # Another model's run, which will be refused.


def _read_backend(folder: Path) -> tokenizers.Tokenizer:
    if (folder / "tokenizer.json").is_file():
        return tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    if (folder / "vocab.txt").is_file():
        return pipelines.wordpiece(tokenizers.models.WordPiece.read_file(str(folder / "vocab.txt")))
    for names in _BPE_FILES:
        if all((folder / name).is_file() for name in names):
            vocabulary, merges = tokenizers.models.BPE.read_file(*(str(folder / n) for n in names))
            is_gpt1 = "a" + pipelines.END_OF_WORD in vocabulary
            return (pipelines.gpt1_bpe if is_gpt1 else pipelines.byte_bpe)(vocabulary, merges)
    raise InputError(
        f"{folder} has no tokenizer. It needs tokenizer.json, or vocab.txt, or vocab.json with "
        "merges.txt."
    )


def save_tokenizer(tokenizer: Tokenizer, folder: Path, max_length: int, **more: Any) -> None:
    """`more` goes into tokenizer_config.json."""
    inputs = ["input_ids", "attention_mask"]
    if tokenizer.kind == "wordpiece":
        inputs.insert(1, "token_type_ids")
    settings: dict[str, Any] = {
        # The generic class takes tokenizer.json as it is; the named ones rebuild parts of it.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": inputs,
        "model_max_length": max_length,
    }
    roles = {
        "pad_token": tokenizer.pad_id,
        "unk_token": tokenizer.unknown_id,
        "cls_token": tokenizer.start_id,
        "sep_token": tokenizer.separator_id,
        "mask_token": tokenizer.mask_id,
        "eos_token": tokenizer.end_of_text_id,
    }
    settings |= {role: tokenizer.tokens([id])[0] for role, id in roles.items() if id is not None}
    write_atomically(folder / "tokenizer.json", tokenizer.backend.to_str().encode())
    write_json(folder / "tokenizer_config.json", settings | more)
