"""What the loop needs in order to fine-tune, and the report that a run ends with."""

import math
import statistics
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from lmcore.data.items import Dataset
from lmcore.errors import DivergedError
from lmcore.hardware import Hardware
from lmcore.models.architectures import evaluating
from lmcore.tasks.batches import TaskBatch
from lmcore.tasks.finetuned import FineTuned
from lmcore.tasks.kinds.base import Input
from lmcore.tasks.losses import summed_task_losses
from lmcore.tasks.prediction import guess
from lmcore.tasks.scoring import Evaluation, assess, with_unreadable_note
from lmcore.training.finetune.recipes import TaskRecipe
from lmcore.training.loop import Outcome, Row
from lmcore.training.runs.folder import RunFolder

BLOWN_UP = 10  # A run that ends with so many times its first loss has diverged.


@dataclass(frozen=True, kw_only=True)
class FineTuningRun(Evaluation):
    """The dev set's evaluation, with the model and the facts of its training.

    model: the fine-tuned model.
    history: the metrics that were recorded along the run.
    seed: the seed of this model.
    training_examples: how many examples it was trained on.
    training_truncated: how many of those were too long to be read whole.
    seconds: how long the training took.
    hardware: what it ran on.
    linear_baseline: the same metrics, for a linear model.
    linear_examples: how many of the training examples the linear model learnt from.
    linear_verdict: if the linear model won, by how much, and what to try.
    """

    model: FineTuned = field(repr=False)
    history: list[Row] = field(repr=False)
    seed: int
    training_examples: int
    training_truncated: int
    seconds: float
    hardware: str
    linear_baseline: dict[str, float] | None = None  # The same metrics, for a linear model,
    linear_examples: int = 0  # and how many of the training examples it learnt from.
    linear_verdict: str = ""  # If it won: by how much, and what to try.
    # With several seeds: each one's metrics. The rest of the report is the first seed's.
    seeds: dict[int, dict[str, float]] = field(default_factory=dict)

    def compared(self) -> dict[str, dict[str, float]]:
        """The metrics of the model, of the linear model, and of the simplest rule."""
        linear = {"linear model": self.linear_baseline} if self.linear_baseline else {}
        return {"model": self.metrics} | linear | super().compared()

    def summary(self) -> dict[str, Any]:
        """Every field but the model and the history."""
        return {k: v for k, v in vars(self).items() if k not in ("model", "history")}

    def spread(self) -> dict[str, dict[str, float]]:
        """Each metric's median, lowest, highest and standard deviation over the seeds."""
        runs = list(self.seeds.values()) or [self.metrics]
        columns = {name: [run[name] for run in runs] for name in self.metrics}
        return {
            name: {
                "median": statistics.median(values),
                "lowest": min(values),
                "highest": max(values),
                "deviation": statistics.stdev(values) if len(values) > 1 else 0.0,
            }
            for name, values in columns.items()
        }


class FineTuning:
    """The loop's `Job` for every kind of task."""

    def __init__(
        self,
        finetuned: FineTuned,
        recipe: TaskRecipe,
        training: Dataset,
        dev: Dataset,
        hardware: Hardware,
        seed: int,
    ) -> None:
        self.finetuned, self.recipe, self.hardware, self.seed = finetuned, recipe, hardware, seed
        self.training, self.dev = training, dev
        to_inputs = finetuned.transformation()
        self.inputs = to_inputs(training.items)
        self.steps = recipe.steps(len(self.inputs))
        # The curve's dev loss takes few enough examples to cost a small share of the run.
        affordable = min(max(self.steps * recipe.batch_size // 200, 8), 512)
        self.curve_inputs = to_inputs(dev.sample(affordable).items)
        self.position: dict[str, int] = {}  # The step alone decides the batch.
        self._order: tuple[int, np.ndarray] | None = None

    def batch(self, step: int) -> TaskBatch:
        size = self.recipe.batch_size
        epoch, number = divmod(step, math.ceil(len(self.inputs) / size))
        if self._order is None or self._order[0] != epoch:
            rng = np.random.default_rng([self.seed, epoch])
            self._order = epoch, rng.permutation(len(self.inputs))
        chosen = [self.inputs[n] for n in self._order[1][number * size :][:size]]
        # In order of length, so that each micro-batch needs little padding.
        chosen.sort(key=lambda each: each.tokens)
        return TaskBatch(chosen, self.finetuned.task.kind, self.recipe.auxiliary_weight)

    def evaluate(self, final: bool) -> dict[str, float]:
        return {"heldout_loss": self._loss(self.curve_inputs)}

    def _loss(self, inputs: list[Input]) -> float:
        whole = TaskBatch(inputs, self.finetuned.task.kind)
        parts = (whole.select(slice(start, start + 16)) for start in range(0, len(whole), 16))
        with evaluating(self.finetuned.model), self.hardware.autocast():
            total = sum(float(summed_task_losses(self.finetuned.model, p)["task"]) for p in parts)
        return total / max(whole.target_counts()["task"], 1)

    def export(self, folder: RunFolder) -> None:
        self.finetuned.save(folder.path, overwrite=True)

    def _blew_up(self, history: list[Row]) -> bool:
        """A loss may grow huge and stay finite. On the dev set alone, that is only overfitting."""
        limit = BLOWN_UP * max(history[0]["task_loss"], 1)
        if history[-1]["heldout_loss"] < limit:
            return False
        return not self._loss(self.inputs[:: math.ceil(len(self.inputs) / 64)]) < limit

    def conclude(self, outcome: Outcome, progress: bool) -> FineTuningRun:
        """Scored in full precision, as `evaluate` and transformers will score the saved model."""
        if outcome.diverged or self._blew_up(outcome.history):
            raise DivergedError("The run diverged. Try a lower learning rate, in a new folder.")
        model = self.finetuned.model.eval()
        guesses = guess(self.finetuned, self.dev.items, progress=progress)
        evaluation = assess(self.dev, guesses, model.config.family, self.training)
        evaluation = with_unreadable_note(evaluation, self.finetuned.tokenizer, self.dev)
        return FineTuningRun(
            **{f.name: getattr(evaluation, f.name) for f in fields(evaluation)},
            model=self.finetuned,
            history=outcome.history,
            seed=self.seed,
            training_examples=len(self.training),
            training_truncated=len({each.item for each in self.inputs if each.truncated}),
            seconds=outcome.progress.seconds,
            hardware=self.hardware.describe(),
        )
