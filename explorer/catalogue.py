"""The models that the menus offer. An address can choose among these and name no other."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from lmcore.checkpoints.hub import model_folder
from lmcore.checkpoints.hub_config import read_config
from lmcore.checkpoints.hub_download import is_downloaded
from lmcore.explorer import settings
from lmcore.models.config import BERT_BASE, GPT1, ROBERTA_BASE, Family, ModelConfig
from lmcore.models.parameters import count_parameters


@dataclass(frozen=True)
class Entry:
    family: Family
    origin: Literal["bundled", "released", "own"]
    weight_bytes: int = 0  # Of a released model, to say how large its download is.
    finetuned: bool = False


def _released(config: ModelConfig, finetuned: bool = False) -> Entry:
    return Entry(config.family, "released", 4 * count_parameters(config).total, finetuned)


MODELS: dict[str, Entry] = {
    "course-gpt": Entry("gpt", "bundled"),
    "course-bert": Entry("bert", "bundled"),
    "course-roberta": Entry("roberta", "bundled"),
    "course-gpt-zh": Entry("gpt", "bundled"),
    "course-bert-zh": Entry("bert", "bundled"),
    "openai-community/openai-gpt": _released(GPT1),
    "openai-community/gpt2": _released(replace(GPT1, vocab_size=50_257, max_length=1024)),
    "google-bert/bert-base-uncased": _released(BERT_BASE),
    "google-bert/bert-base-chinese": _released(replace(BERT_BASE, vocab_size=21_128)),
    "FacebookAI/roberta-base": _released(ROBERTA_BASE),
    "dslim/bert-base-NER": _released(replace(BERT_BASE, vocab_size=28_996), finetuned=True),
}


def add(name: str) -> Entry:
    """Raises `InputError` if it is not a model. A Hugging Face id is downloaded."""
    from lmcore.tasks.finetuned import is_finetuned

    family = read_config(model_folder(name)).family
    MODELS.setdefault(name, Entry(family, "own", finetuned=is_finetuned(name)))
    return MODELS[name]


def names(families: Iterable[str], finetuned: bool = False) -> list[str]:
    wanted, hosted = set(families), settings.current().hosted
    return [
        name
        for name, entry in list(MODELS.items())
        if entry.family in wanted and entry.finetuned == finetuned
        if not hosted or entry.origin != "released" or is_downloaded(name, weights=True)
    ]
