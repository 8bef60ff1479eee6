"""Gives an arm its pre-trained model. Arms and experiments that need the same one share it."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.errors import InputError
from lmcore.experiments.design import Arm, Scale
from lmcore.experiments.language import zero_shot_scores
from lmcore.experiments.texts import Texts
from lmcore.models.architectures import build_model
from lmcore.models.config import ModelConfig, preset
from lmcore.objectives.batches import Objective
from lmcore.storage import read_json, write_json
from lmcore.text.token_cache import tokenize_corpus
from lmcore.text.tokenized import TokenizedCorpus
from lmcore.training.loop import Row
from lmcore.training.pretrain.pretraining import PretrainingRun, pretrain
from lmcore.training.pretrain.recipes import Recipe, course_recipe
from lmcore.training.runs.folder import STATE_FILE

ZERO_SHOT_POINTS = 8
ZERO_SHOT_FILE = "zero_shot.json"
TUNING_SEED = 0
MAX_DOUBLINGS = 3
LSTM_RATIO = 2048 / 768  # GPT-1's baseline's units, against its Transformer's width.


@dataclass(frozen=True)
class Pretrained:
    checkpoint: Checkpoint
    run: PretrainingRun | None = None  # None for random weights.
    config: dict[str, Any] = field(default_factory=dict)
    zero_shot_curve: dict[str, list[float]] = field(default_factory=dict)
    rates_tried: dict[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Pretrainer:
    scale: Scale
    texts: Texts
    folder: Path
    device: str
    precision: str
    progress: bool

    def __call__(self, arm: Arm, seed: int) -> Pretrained:
        if not arm.pretrained:
            tokenizer = self._tokenized(arm).tokenizer
            config = replace(self._shape(arm), vocab_size=tokenizer.vocab_size)
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)
                return Pretrained(Checkpoint(build_model(config), tokenizer))
        arm = arm.pretraining()
        if not arm.retune_rate:
            return self._train(arm, seed)
        losses = self._try_rates(replace(arm, retune_rate=False))
        best = replace(arm, retune_rate=False, rate=min(losses, key=losses.__getitem__))
        tried = {
            f"{rate * self.scale.learning_rate:g}": loss if math.isfinite(loss) else None
            for rate, loss in sorted(losses.items())
        }
        return replace(self._train(best, seed), rates_tried=tried)

    def _try_rates(self, arm: Arm) -> dict[float, float]:
        """Chosen on the validation documents, which are not those that any score is reported on."""
        losses: dict[float, float] = {}
        best = arm.rate
        for _ in range(MAX_DOUBLINGS):
            for rate in (best, best / 2, best * 2):
                if rate not in losses:
                    run = self._train(replace(arm, rate=rate), TUNING_SEED).run
                    assert run is not None
                    losses[rate] = math.inf if run.status == "diverged" else run.heldout_loss
            if best == (best := min(losses, key=losses.__getitem__)):
                break
        return losses

    def _train(self, arm: Arm, seed: int) -> Pretrained:
        identity = [arm.settings(), self.scale.settings(), seed, self.texts.sha256]
        key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
        out, recipe, whole = self.folder / key, self._recipe(arm), self._tokenized(arm)
        share = 1.0 if arm.epochs is None else self.scale.tokens / arm.epochs / whole.tokens
        if share > 1:
            raise InputError(
                f"{arm.name} reads its text {arm.epochs:g} times, which takes {share:.1f} times as "
                "much text as there is. Give more, or choose a smaller scale."
            )
        objective = Objective(
            format=arm.format, masking=arm.masking, static_copies=arm.static_copies
        )

        def watch(history: list[Row], checkpoint: Checkpoint) -> None:
            _score_along_the_way(history, checkpoint, out / ZERO_SHOT_FILE, self.scale.tested // 2)

        run = pretrain(
            arm.family,
            out,
            self.texts.training_corpus(share),
            size=self._shape(arm),
            recipe=recipe,
            objective=objective,
            tokenizer=whole.tokenizer,
            seed=seed,
            device=self.device,
            precision=self.precision,
            progress=self.progress,
            watch=watch if arm.family == "gpt" else None,
        )
        if run.status != "diverged":
            (out / STATE_FILE).unlink(missing_ok=True)
        config = {
            "model": asdict(run.checkpoint.model.config),
            "recipe": asdict(recipe),
            "objective": asdict(objective),
        }
        points = list(_saved_points(out / ZERO_SHOT_FILE).values())
        curve = {name: [point[name] for point in points] for name in (points[0] if points else ())}
        return Pretrained(run.checkpoint, run, config, curve)

    def _tokenized(self, arm: Arm) -> TokenizedCorpus:
        kind, corpus = arm.tokenizer or arm.family, self.texts.training_corpus()
        return tokenize_corpus(corpus, kind, self.scale.vocab_size, progress=self.progress)

    def _shape(self, arm: Arm) -> ModelConfig:
        width = round(self.scale.width * arm.width)
        if width % 16 or not width:
            raise InputError(f"{arm.name} would have a width of {width}. Make it a multiple of 16.")
        return preset(
            f"{arm.family}-tiny",
            layers=max(round(self.scale.layers * arm.depth), 1),
            width=width,
            heads=width // 64 if width % 64 == 0 and width > 64 else 2,
            max_length=self.scale.length,
            lstm_units=round(LSTM_RATIO * width) * arm.lstm,
        )

    def _recipe(self, arm: Arm) -> Recipe:
        scale, course = self.scale, course_recipe("bert", "tiny")
        return replace(
            course,
            optimisation=replace(course.optimisation, learning_rate=scale.learning_rate * arm.rate),
            tokens=max(round(scale.tokens * arm.duration), 1),
            batch_size=max(round(scale.batch_tokens * arm.batch / scale.length), 1),
            lengths=(scale.length,),  # A change of length would redraw static masks.
            vocab_size=scale.vocab_size,
        )


def _score_along_the_way(history: list[Row], model: Checkpoint, path: Path, count: int) -> None:
    """Each point is saved as it comes, because a resumed run does not pass it again."""
    point = history[-1]["step"] * ZERO_SHOT_POINTS // history[-1]["steps"] if history else 0
    points = _saved_points(path)
    if str(point) not in points:
        tokens = history[-1]["tokens"] if history else 0
        write_json(path, points | {str(point): {"tokens": tokens} | zero_shot_scores(model, count)})


def _saved_points(path: Path) -> dict[str, dict[str, float]]:
    return read_json(path) if path.is_file() else {}
