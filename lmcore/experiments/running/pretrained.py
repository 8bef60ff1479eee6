"""Gives an arm its pre-trained model. Arms and experiments that need the same one share it."""

import math
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from lmcore.checkpoints.changed import using_architecture
from lmcore.checkpoints.checkpoint import Checkpoint, load_body, weights_fingerprint
from lmcore.errors import InputError
from lmcore.experiments.design.declarations import Arm, Scale
from lmcore.experiments.design.method import Method, search_rates
from lmcore.experiments.records import environment, method_settings, model_key
from lmcore.experiments.running.downstream import zero_shot_scores
from lmcore.experiments.running.texts import Texts
from lmcore.hardware import Hardware
from lmcore.models.architectures import LanguageModel
from lmcore.models.config import ModelConfig, preset
from lmcore.models.custom import build, copy_with, seeded
from lmcore.objectives.batches import Objective
from lmcore.storage import locked, read_json, write_json
from lmcore.text.token_cache import tokenize_corpus
from lmcore.text.tokenized import TokenizedCorpus
from lmcore.training.loop import Row
from lmcore.training.pretrain.job import PretrainingRun
from lmcore.training.pretrain.pretraining import pretrain
from lmcore.training.runs.folder import STATE_FILE
from lmcore.training.runs.settings import as_json

ZERO_SHOT_FILE = "zero_shot.json"


@dataclass(frozen=True)
class Pretrained:
    checkpoint: Checkpoint | None  # None for the linear model.
    run: PretrainingRun | None = None  # None for random or given weights.
    config: dict[str, Any] = field(default_factory=dict)
    zero_shot_curve: dict[str, list[float]] = field(default_factory=dict)
    rates_tried: dict[str, float | None] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # The fingerprint of given weights.
    environment: str = ""  # The code and the hardware that its pre-training began with.


@dataclass(frozen=True)
class Pretrainer:
    method: Method
    scale: Scale
    texts: Texts
    folder: Path  # The experiments' own. The models go in a folder inside it.
    hardware: Hardware
    progress: bool

    def __call__(self, arm: Arm, seed: int) -> Pretrained:
        if arm.linear:
            return Pretrained(None)
        if arm.weights:
            return _given_weights(arm, arm.weights)
        if not arm.pretrained:
            tokenizer = self._tokenized(arm).tokenizer
            config = replace(self._shape(arm), vocab_size=tokenizer.vocab_size)
            return Pretrained(Checkpoint(random_model(arm, config, seed), tokenizer))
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

        def negated_loss(rate: float) -> float:
            run = self._train(replace(arm, rate=rate), self.method.tuning_seed).run
            assert run is not None
            return -math.inf if run.status == "diverged" else -run.heldout_loss

        tried = search_rates(negated_loss, arm.rate, 2, self.method.max_doublings)
        return {rate: -score for rate, score in tried.items()}

    def _train(self, arm: Arm, seed: int) -> Pretrained:
        method = method_settings(self.method)
        key = model_key(arm.settings(), self.scale.settings(), seed, self.texts.sha256, method)
        out, whole = self.folder / "models" / key, self._tokenized(arm)
        recipe = self.method.pretraining.recipe_for(arm, self.scale)
        share = 1.0 if arm.epochs is None else self.scale.tokens / arm.epochs / whole.tokens
        if share > 1:
            raise InputError(
                f"{arm.name} reads its text {arm.epochs:g} times, which takes {share:.1f} times as "
                "much text as there is. Give more, or choose a smaller scale."
            )
        objective = objective_of(arm)
        watch = partial(self._score_along_the_way, out / ZERO_SHOT_FILE)
        began_with = self._environment_of(out)
        run = pretrain(
            arm.family,
            out,
            self.texts.training_corpus(share),
            size=self._shape(arm),
            recipe=recipe,
            objective=objective,
            tokenizer=whole.tokenizer,
            architecture=arm.architecture,
            loss=arm.loss,
            seed=seed,
            device=self.hardware.device.type,
            precision=self.hardware.precision,
            progress=self.progress,
            watch=None if arm.traits.masked_lm else watch,
        )
        if run.status != "diverged":
            (out / STATE_FILE).unlink(missing_ok=True)
        config = {
            "model": asdict(run.checkpoint.model.config),
            "recipe": asdict(recipe),
            "objective": as_json(objective),
        }
        points = list(_saved_points(out / ZERO_SHOT_FILE).values())
        curve = {name: [point[name] for point in points] for name in (points[0] if points else ())}
        return Pretrained(run.checkpoint, run, config, curve, environment=began_with)

    def _environment_of(self, out: Path) -> str:
        """Noted when a model is begun, because a later record may reuse the model."""
        path = self.folder / "environments" / f"{out.name}.json"
        with locked(self.folder / "locks" / path.name):
            if not out.exists():
                write_json(path, {"environment": environment(self.hardware)})
        return str(read_json(path)["environment"]) if path.is_file() else "unknown"

    def _tokenized(self, arm: Arm) -> TokenizedCorpus:
        kind, corpus = arm.tokenizer or arm.family, self.texts.training_corpus()
        return tokenize_corpus(corpus, kind, self.scale.vocab_size, progress=self.progress)

    def _shape(self, arm: Arm) -> ModelConfig:
        width = round(self.scale.width * arm.width)
        if width % 16 or not width:
            raise InputError(f"{arm.name} would have a width of {width}. Make it a multiple of 16.")
        return preset(
            f"{arm.family}-tiny",
            layers=max(round(self.scale.layers * arm.depth), arm.min_layers or 1, 1),
            causal=arm.causal,
            width=width,
            heads=width // 64 if width % 64 == 0 and width > 64 else 2,
            max_length=self.scale.length,
            lstm_units=round(self.method.pretraining.lstm_ratio * width) * arm.lstm,
        )

    def _score_along_the_way(self, path: Path, history: list[Row], model: Checkpoint) -> None:
        """Each point is saved as it comes, because a resumed run does not pass it again."""
        last = history[-1] if history else {"step": 0, "steps": 1, "tokens": 0}
        point = str(last["step"] * self.method.pretraining.zero_shot_points // last["steps"])
        if point not in (points := _saved_points(path)):
            scores = zero_shot_scores(model, self.scale.tested // 2)
            write_json(path, points | {point: {"tokens": last["tokens"]} | scores})


def objective_of(arm: Arm) -> Objective:
    return Objective(
        format=arm.format,
        masking=arm.masking,
        static_copies=arm.static_copies,
        left_to_right=arm.left_to_right,
    )


def _given_weights(arm: Arm, name: str) -> Pretrained:
    """The same for every seed. So is the random control of that shape: the seeds draw labels."""
    with using_architecture(arm.architecture):
        checkpoint = load_body(name)
    config = checkpoint.model.config
    if arm.left_to_right:
        config = replace(config, causal=True)
        checkpoint = Checkpoint(copy_with(checkpoint.model, config), checkpoint.tokenizer)
    if not arm.pretrained:  # It has no fingerprint, since random weights differ by processor.
        checkpoint, sources = Checkpoint(random_model(arm, config, 0), checkpoint.tokenizer), {}
    else:
        sources = {name: weights_fingerprint(checkpoint.model.state_dict())}
    return Pretrained(checkpoint, config={"model": asdict(config)}, sources=sources)


def random_model(arm: Arm, config: ModelConfig, seed: int) -> LanguageModel:
    with seeded(seed):
        return build(arm.architecture, config)


def _saved_points(path: Path) -> dict[str, dict[str, float]]:
    return read_json(path) if path.is_file() else {}
