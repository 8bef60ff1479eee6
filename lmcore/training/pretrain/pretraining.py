"""Pre-training, from text to a checkpoint."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import torch

from lmcore.checkpoints.checkpoint import Checkpoint, load
from lmcore.errors import InputError, require_at_least, require_choice, warn
from lmcore.hardware import Hardware, choose_hardware
from lmcore.models.architectures import LanguageModel, build_model
from lmcore.models.config import FAMILIES, SIZES, ModelConfig, preset
from lmcore.models.families import TRAITS
from lmcore.models.parameters import count_parameters
from lmcore.objectives.batches import Batch, BatchStream, Cursor, Objective
from lmcore.objectives.formats import PAIR_FORMATS
from lmcore.objectives.losses import summed_losses
from lmcore.storage import PathLike
from lmcore.text.corpus import Corpus
from lmcore.text.token_cache import tokenize_corpus
from lmcore.text.tokenized import TokenizedCorpus
from lmcore.text.tokenizers.tokenizer import Tokenizer
from lmcore.training.launch import Launcher
from lmcore.training.loop import Outcome, Row
from lmcore.training.pretrain.evaluation import (
    evaluate_language_model,
    heldout_batches,
    judge,
    warn_about,
)
from lmcore.training.pretrain.head_start import give_head_start
from lmcore.training.pretrain.recipes import Recipe, choose_recipe
from lmcore.training.runs.distributed import is_first_process
from lmcore.training.runs.folder import RunFolder, read_metrics, stored_recipe
from lmcore.training.runs.settings import given

OBJECTIVES = {
    family: Objective(format=traits.format, static_copies=traits.static_copies)
    for family, traits in TRAITS.items()
}
MAX_DEFAULT_EPOCHS = 10  # Unless more tokens are asked for, a short text is not read more often.
HELDOUT_TOKENS = 100_000


@dataclass(frozen=True, kw_only=True)
class PretrainingRun:
    """Losses are in nats for each target. The next-sentence scores are None without pairs."""

    checkpoint: Checkpoint = field(repr=False)
    history: list[Row] = field(repr=False)
    status: str  # "learning", "plateau", "overfitted" or "diverged".
    tokens: int
    heldout_loss: float
    unigram_loss: float
    next_sentence_accuracy: float | None = None
    next_sentence_majority: float | None = None
    tokens_per_second: float
    seconds: float
    hardware: str

    def summary(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("checkpoint", "history")}


def pretrain(
    family: str,
    out: PathLike | None = None,
    text: PathLike | Sequence[PathLike] | Corpus | None = None,
    *,
    size: str | ModelConfig = "tiny",
    recipe: str | Recipe = "course",
    tokens: int | None = None,
    lengths: Sequence[int] | None = None,
    batch_size: int | None = None,
    vocab_size: int | None = None,
    dropout: float | None = None,
    learning_rate: float | None = None,
    head_start: bool | None = None,
    objective: Objective | None = None,
    tokenizer: Tokenizer | str | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
    micro_batch_tokens: int | None = None,
    progress: bool = True,
    tensorboard: bool = False,
    watch: Callable[[list[Row], Checkpoint], None] | None = None,
) -> PretrainingRun:
    """Pre-train a "gpt", "bert" or "roberta". The same call resumes it, or reopens it if done.

    out: the run's folder. With none, nothing is saved.
    text: files, folders or a `Corpus`. With none, the default corpus.
    size: a named size, or a config. Its vocabulary, length and dropout come from the recipe.
    recipe: "course", a paper's ("gpt1", "bert", "roberta-base", "roberta-large") or a `Recipe`.
        The arguments from `tokens` to `head_start` each replace one of its settings.
    objective: the input format and masking, in place of the family's own.
    tokenizer: one to use, or the kind to train, in place of the family's own kind.
    watch: called at the start and about 100 times after, with the metrics so far and the model.
    """
    require_choice("model family", family, FAMILIES)
    require_at_least("The seed", seed, 0)
    shape = _shape(family, size)
    changes = given(
        tokens=tokens,
        lengths=None if lengths is None else tuple(lengths),
        batch_size=batch_size,
        vocab_size=vocab_size,
        dropout=dropout,
        learning_rate=learning_rate,
        head_start=head_start,
    )
    asked = {"recipe": recipe, **changes}
    stored = stored_recipe(out, asked, Recipe) if recipe == "course" else None
    nearest_size = min(SIZES, key=lambda name: _distance(SIZES[name], shape))
    plan = choose_recipe(stored or recipe, family, nearest_size, **changes)
    objective = objective or OBJECTIVES[family]
    config = _configure(shape, plan, objective)
    hardware = choose_hardware(device, precision)
    hardware.require_room_to_train(count_parameters(config).total)
    launcher = Launcher(hardware, out, micro_batch_tokens, progress, tensorboard)

    progress = launcher.shows_progress
    corpus = text if isinstance(text, Corpus) else Corpus(text)
    tokenized = tokenize_corpus(corpus, tokenizer or family, plan.vocab_size, progress=progress)
    training, heldout = tokenized.split()
    if tokens is None and recipe == "course" and not stored:
        plan = replace(plan, tokens=min(plan.tokens, MAX_DEFAULT_EPOCHS * training.tokens))
    config = _fit_to_tokenizer(config, training.tokenizer)
    settings = {
        "job": "pretrain",
        "text": corpus.fingerprint[0],
        "seed": seed,
        "recipe": plan,
        "model": config,
        "objective": objective,
        "tokenizer": _fingerprint(training.tokenizer),
    }
    folder = None if out is None else RunFolder(out, settings, asked)

    if folder and (result := folder.check()):
        warn(f"{folder.path} already holds this run, finished. Nothing more was trained.")
        checkpoint = load(folder.path, hardware.device)
        run = PretrainingRun(checkpoint=checkpoint, history=read_metrics(folder.path), **result)
    else:
        model = _initial_model(config, plan, training, seed)
        job = Pretraining(model, plan, objective, training, heldout, hardware, seed)
        watchers = [lambda history: watch(history, job.checkpoint)] if watch else []
        run = launcher.run(
            job, model, summed_losses, plan.optimisation, folder, job.conclude, watchers
        )
    if is_first_process():
        warn_about(run.status, run.heldout_loss, run.unigram_loss)
    return run


class Pretraining:
    """The loop's `Job` for all three objectives."""

    def __init__(
        self,
        model: LanguageModel,
        recipe: Recipe,
        objective: Objective,
        training: TokenizedCorpus,
        heldout: TokenizedCorpus,
        hardware: Hardware,
        seed: int,
    ) -> None:
        self.checkpoint = Checkpoint(model, training.tokenizer)
        self.recipe, self.hardware, self.seed, self.steps = recipe, hardware, seed, recipe.steps
        self.stream = BatchStream(training, objective, seed)
        self.unigram = training.unigram_log_probabilities()
        self.heldout = heldout_batches(heldout, objective, recipe.lengths[-1], HELDOUT_TOKENS)

    @property
    def position(self) -> dict[str, int]:
        return asdict(self.stream.cursor)

    @position.setter
    def position(self, saved: dict[str, int]) -> None:
        self.stream.cursor = Cursor(**saved)

    def batch(self, step: int) -> Batch:
        # What one batch takes beyond its share comes off the next, so the total stays exact.
        due = (step + 1) * self.recipe.tokens_per_step - self.stream.cursor.tokens
        return self.stream.take(due, self.recipe.length_at(step))

    def evaluate(self, final: bool) -> dict[str, float]:
        """Along the way, on few enough batches to cost a small share of the run."""
        affordable = max(self.recipe.tokens // 400_000, 2)
        batches = self.heldout if final else self.heldout[:affordable]
        return evaluate_language_model(self.checkpoint.model, batches, self.unigram, self.hardware)

    def export(self, folder: RunFolder) -> None:
        self.checkpoint.save(folder.path, overwrite=True)

    def conclude(self, outcome: Outcome) -> PretrainingRun:
        last = outcome.history[-1] if outcome.history and not outcome.diverged else {}
        names = ("heldout_loss", "unigram_loss", "next_sentence_accuracy", "next_sentence_majority")
        scores = {name: last[name] for name in names if name in last} or self.evaluate(final=True)
        status = "diverged"
        if not outcome.diverged:
            losses = scores["heldout_loss"], scores["unigram_loss"], last["token_loss"]
            status = judge(*losses, self.checkpoint.model.config.causal)
        self.checkpoint.model.eval()
        return PretrainingRun(
            checkpoint=self.checkpoint,
            history=outcome.history,
            status=status,
            tokens=outcome.progress.tokens,
            tokens_per_second=outcome.progress.tokens / max(outcome.progress.seconds, 1e-9),
            seconds=outcome.progress.seconds,
            hardware=self.hardware.describe(),
            **scores,
        )


def _shape(family: str, size: str | ModelConfig) -> ModelConfig:
    if isinstance(size, str):
        require_choice("size", size, list(SIZES))
        return preset(f"{family}-{size}")
    if size.family != family:
        raise InputError(f"The config is for {size.family}, not {family}. Make them agree.")
    return size


def _distance(size: dict[str, Any], config: ModelConfig) -> float:
    ratio: float = size["layers"] * size["width"] ** 2 / (config.layers * config.width**2)
    return max(ratio, 1 / ratio)


def _configure(shape: ModelConfig, recipe: Recipe, objective: Objective) -> ModelConfig:
    if not shape.traits.masked_lm and objective.format != "contiguous":
        raise InputError(f"A GPT reads contiguous text, not {objective.format}. Choose another.")
    has_pairs = objective.format in PAIR_FORMATS
    return replace(
        shape,
        vocab_size=recipe.vocab_size,
        max_length=recipe.lengths[-1],
        dropout=recipe.dropout,
        attention_dropout=recipe.dropout,
        causal=objective.format == "contiguous",
        next_sentence_head=has_pairs,
        segments=max(shape.segments, 2 * has_pairs),
    )


def _fit_to_tokenizer(config: ModelConfig, tokenizer: Tokenizer) -> ModelConfig:
    config = replace(config, vocab_size=tokenizer.vocab_size)
    if not config.traits.masked_lm or tokenizer.pad_id is None:
        return config
    first = tokenizer.pad_id + 1 if config.traits.positions_follow_padding else 0
    return replace(config, pad_id=tokenizer.pad_id, first_position=first)


def _fingerprint(tokenizer: Tokenizer) -> str:
    """Of the vocabulary, not of its file, whose layout changes with the library's version."""
    tokens = "\0".join(tokenizer.tokens(range(tokenizer.vocab_size)))
    return hashlib.sha256(tokens.encode()).hexdigest()


def _initial_model(
    config: ModelConfig, recipe: Recipe, training: TokenizedCorpus, seed: int
) -> LanguageModel:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed % 2**63)
        model = build_model(config)
    if recipe.head_start:
        give_head_start(model, training.unigram_log_probabilities())
    return model
