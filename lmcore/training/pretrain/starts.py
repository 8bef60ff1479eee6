"""Where pre-training starts: from a new tokenizer and new weights, or from a checkpoint."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from lmcore.checkpoints.checkpoint import Checkpoint, load, weights_fingerprint
from lmcore.checkpoints.hub import Origin, model_folder, pinned
from lmcore.errors import InputError, require_choice, warn
from lmcore.models.architectures import LanguageModel
from lmcore.models.changes import changed_code
from lmcore.models.config import SIZES, ModelConfig, preset
from lmcore.models.custom import Architecture, build, copy_with, seeded
from lmcore.models.families import TRAITS
from lmcore.models.meta_device import without_weights
from lmcore.objectives.batches import Objective
from lmcore.objectives.formats import PAIR_FORMATS
from lmcore.storage import PathLike
from lmcore.text.tokenized import TokenizedCorpus
from lmcore.text.tokenizers.tokenizer import Tokenizer
from lmcore.training.pretrain import recipes
from lmcore.training.pretrain.head_start import give_head_start, head_start_problem, word_vectors
from lmcore.training.pretrain.recipes import Recipe
from lmcore.training.runs.folder import stored_origin, stored_settings
from lmcore.training.runs.settings import from_json

OBJECTIVES = {
    family: Objective(format=traits.format, static_copies=traits.static_copies)
    for family, traits in TRAITS.items()
}


@dataclass(frozen=True)
class FromScratch:
    shape: ModelConfig
    tokenizer: Tokenizer | str  # One to use, or the kind to train.
    objective: Objective
    architecture: Architecture | None = None
    max_epochs: int = 10

    @classmethod
    def of(
        cls,
        family: str,
        size: str | ModelConfig,
        tokenizer: Tokenizer | str | None,
        architecture: Architecture | None = None,
    ) -> "FromScratch":
        if isinstance(size, str):
            require_choice("size", size, list(SIZES))
            size = preset(f"{family}-{size}")
        if size.family != family:
            raise InputError(f"The config is for {size.family}, not {family}. Make them agree.")
        if isinstance(architecture, torch.nn.Module):
            raise InputError(
                "To train a model that is built already, pass Checkpoint(model, tokenizer) in "
                "place of the family. `architecture` takes its class."
            )
        return cls(size, tokenizer or family, OBJECTIVES[family], architecture)

    def course_recipe(self) -> Recipe:
        """That of the named size that is nearest to the shape."""

        def distance(name: str) -> float:
            size, shape = SIZES[name], self.shape
            ratio: float = size["layers"] * size["width"] ** 2 / (shape.layers * shape.width**2)
            return max(ratio, 1 / ratio)

        return recipes.course_recipe(self.shape.family, min(SIZES, key=distance))

    def config(
        self, recipe: Recipe, objective: Objective, tokenizer: Tokenizer | None = None
    ) -> ModelConfig:
        """Until there is a tokenizer, the vocabulary is the most that the recipe allows."""
        has_pairs = objective.format in PAIR_FORMATS
        config = replace(
            self.shape,
            vocab_size=tokenizer.vocab_size if tokenizer else recipe.vocab_size,
            max_length=recipe.lengths[-1],
            dropout=recipe.dropout,
            attention_dropout=recipe.dropout,
            causal=objective.causal,
            next_sentence_head=has_pairs,
            segments=max(self.shape.segments, 2 * has_pairs),
        )
        if tokenizer is None or tokenizer.pad_id is None or not config.traits.masked_lm:
            return config
        first = tokenizer.pad_id + 1 if config.traits.positions_follow_padding else 0
        return replace(config, pad_id=tokenizer.pad_id, first_position=first)

    def fitted(self, recipe: Recipe, config: ModelConfig, may_change: bool) -> Recipe:
        """Without the head start, if a reader's model can't have it."""
        if not (recipe.head_start and (problem := head_start_problem(self.template(config)))):
            return recipe
        if not may_change:
            raise InputError(f"{problem} Set head_start to False.")
        warn(f"{problem} It starts at random, so compare it with a run that has head_start=False.")
        return replace(recipe, head_start=False)

    def template(self, config: ModelConfig) -> LanguageModel:
        """A model with the code that will be trained. Its weights are not used."""
        is_usual = self.architecture is None and not changed_code()
        place = without_weights() if is_usual else torch.device("cpu")
        with torch.random.fork_rng(devices=[]), place:
            return build(self.architecture, config)

    def model(
        self, config: ModelConfig, recipe: Recipe, training: TokenizedCorpus, seed: int
    ) -> LanguageModel:
        with seeded(seed):
            model = build(self.architecture, config)
            if recipe.head_start:
                vectors = partial(word_vectors, training) if recipe.word_vectors else None
                give_head_start(model, training.unigram_log_probabilities(), vectors)
        return model

    def settings(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class FromCheckpoint:
    source: LanguageModel
    tokenizer: Tokenizer
    objective: Objective
    origin: Origin | None
    max_epochs: int = 3  # A trained model learns a short text by heart sooner than a new one.

    @classmethod
    def of(
        cls,
        model: PathLike | Checkpoint,
        out: PathLike | None,
        architecture: Architecture | None = None,
        objective: Objective | None = None,
    ) -> "FromCheckpoint":
        if not isinstance(model, Checkpoint):
            name = pinned(model, stored_origin(out))
            folder = _source_folder(name, out)
            model = load(name, architecture=architecture)
            objective = objective or _recorded_objective(folder)
        elif architecture is not None:
            raise InputError("A Checkpoint has its own architecture. Leave that argument out.")
        if not model.has_head:
            raise InputError(
                "This model has no language-model head, which pre-training needs. Fine-tune it, or "
                "go on from one that has the head, such as google-bert/bert-base-uncased."
            )
        objective = objective or _implied_objective(model.model.config)
        return cls(model.model, model.tokenizer, objective, model.origin)

    @property
    def architecture(self) -> Architecture:
        return self.source

    def template(self, config: ModelConfig) -> LanguageModel:
        return self.source

    def course_recipe(self) -> Recipe:
        return recipes.continuing_recipe(self.source.config)

    def config(
        self, recipe: Recipe, objective: Objective, tokenizer: Tokenizer | None = None
    ) -> ModelConfig:
        config = self.source.config
        if recipe.lengths[-1] > config.max_length:
            raise InputError(
                f"This model has positions for {config.max_length:,} tokens, not "
                f"{recipe.lengths[-1]:,}. Give shorter lengths."
            )
        if config.causal != objective.causal:
            raise InputError(f"This model can't read {objective.format} text. Keep its objective.")
        has_pairs = objective.format in PAIR_FORMATS
        if has_pairs and not config.next_sentence_head:
            raise InputError("This model has no next-sentence head. Choose a format without pairs.")
        rate = recipe.dropout
        return replace(config, next_sentence_head=has_pairs, dropout=rate, attention_dropout=rate)

    def model(
        self, config: ModelConfig, recipe: Recipe, training: TokenizedCorpus, seed: int
    ) -> LanguageModel:
        """A copy, so that a checkpoint in the caller's hands stays as it is."""
        model = copy_with(self.source, config)
        if not config.next_sentence_head:
            model.pooler = model.next_sentence = None
        return model

    def settings(self) -> dict[str, Any]:
        return {"source": weights_fingerprint(self.source.state_dict())}


def _source_folder(name: PathLike, out: PathLike | None) -> Path:
    try:
        folder = model_folder(name)
    except InputError as error:
        raise InputError(f"{error} To start from nothing, say gpt, bert or roberta.") from error
    if out is not None and Path(out).expanduser().resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{out} is in the folder of {name}. Choose a new folder elsewhere.")
    return folder


def _recorded_objective(folder: Path) -> Objective | None:
    """A model that lmcore pre-trained says how."""
    stored = {}
    with suppress(InputError, KeyError):  # Another program may keep a file of the same name.
        stored = stored_settings(folder)["objective"]
        if not stored["masking"].get("rule"):
            return from_json(Objective, stored)
    if stored:
        raise InputError(f"{folder} was trained with an objective of your own. Pass objective=.")
    return None


def _implied_objective(config: ModelConfig) -> Objective:
    if config.causal:
        return Objective(format="contiguous")
    return Objective(format="segment-pair" if config.next_sentence_head else "full-sentences")
