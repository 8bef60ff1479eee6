"""Scores an arm on the real labelled tasks. Nothing is selected on the examples that are scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

import numpy as np

from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.data.items import Dataset
from lmcore.data.kinds import KINDS
from lmcore.errors import DivergedError
from lmcore.experiments.design.declarations import Arm, Scale
from lmcore.experiments.design.measures import Protocol
from lmcore.experiments.design.method import Method
from lmcore.experiments.running.frozen import Vectors
from lmcore.experiments.running.labelled import Labelled, Rows, rows_of
from lmcore.experiments.running.pretrained import random_model
from lmcore.experiments.running.probe import logistic_regression
from lmcore.experiments.running.rate_search import climb
from lmcore.hardware import Hardware
from lmcore.storage import read_json, write_json
from lmcore.tasks.kinds import kind_named
from lmcore.tasks.prediction import guess
from lmcore.tasks.transfer import transfer_layers
from lmcore.training.finetune.finetuning import finetune
from lmcore.training.finetune.recipes import TaskRecipe


@dataclass(frozen=True)
class TaskScore:
    accuracy: float
    baseline: float  # Of always giving the commonest label.
    rates_tried: dict[str, float] = field(default_factory=dict)
    curve: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class TaskScorer:
    """Keeps a frozen model's vectors, so that further measures and seeds cost only their fits."""

    method: Method
    arm: Arm
    scale: Scale
    hardware: Hardware
    checkpoint: Checkpoint | None  # None for the linear model.
    _vectors: dict[tuple[str, int | None, bool], Vectors] = field(default_factory=dict)

    def __call__(
        self, protocol: Protocol, task: Labelled, seed: int, rates_file: Path
    ) -> TaskScore | None:
        """None for a layer that the model does not have.

        rates_file: where a control's search for its rate is kept, for all its seeds.
        """
        config = self.checkpoint.model.config if self.checkpoint else None
        if protocol.layer is not None and (
            config is None or config.lstm_units or protocol.layer > config.layers
        ):
            return None
        count = max(round(protocol.tested * self.scale.tested), 1)
        scores = []
        for number in range(protocol.draws):
            learnt, rest = task.draw(protocol.labels, seed, number)
            training = rows_of(task.pool, learnt)
            test = task.test.sample(count) if task.test else rows_of(task.pool, rest[:count])
            score = TaskScore(0.0, _commonest_share(training, test))
            if config is None:
                score = replace(score, accuracy=_linear_accuracy(training, test))
            elif protocol.epochs:
                recipe = self.method.real_finetuning_for(self.arm, config, protocol)
                if self.arm.is_control:
                    tried = self._rates_tried(recipe, protocol, task, rates_file)
                    recipe = _at_rate(recipe, float(max(tried, key=tried.__getitem__)))
                    score = replace(score, rates_tried=tried)
                accuracy, curve = self._finetune(
                    recipe, training, test, seed * protocol.draws + number
                )
                score = replace(score, accuracy=accuracy, curve=curve)
            else:
                accuracy = self._probe(protocol, task, learnt, rest[:count], count, seed)
                score = replace(score, accuracy=accuracy)
            scores.append(score)
        return replace(
            scores[0],
            accuracy=fmean(each.accuracy for each in scores),
            baseline=fmean(each.baseline for each in scores),
        )

    def _probe(
        self, protocol: Protocol, task: Labelled, learnt: Rows, rest: Rows, count: int, seed: int
    ) -> float:
        # Given weights are slow to run, and are read once for the measures of every layer.
        every_layer = protocol.layer is not None or bool(self.arm.weights)

        def vectors(dataset: Dataset, size: int | None) -> Vectors:
            if (key := (task.name, size, every_layer)) not in self._vectors:
                self._vectors[key] = Vectors(self._frozen_model(seed), dataset, every_layer)
            return self._vectors[key]

        pool = vectors(task.pool, None)
        known, labels = pool.of(protocol.layer, learnt)
        asked, answers = (
            vectors(task.test.sample(count), count).of(protocol.layer)
            if task.test
            else pool.of(protocol.layer, rest)
        )
        own = self.method.real_tasks
        fit = own.probe_penalty / len(labels), own.probe_steps
        logits = logistic_regression(known, labels, task.pool.task.outputs, asked, *fit)
        return float((logits.argmax(dim=1) == answers).float().mean())

    def _frozen_model(self, seed: int) -> Checkpoint:
        assert self.checkpoint
        model, layers = self.checkpoint.model, self._transferred_layers()
        if layers is not None and layers < model.config.layers:
            model = random_model(model.config, 0 if self.arm.weights else seed)
            transfer_layers(self.checkpoint.model.state_dict(), model, layers)
        return Checkpoint(model.to(self.hardware.device), self.checkpoint.tokenizer)

    def _transferred_layers(self) -> int | None:
        assert self.checkpoint
        config = self.checkpoint.model.config
        return None if config.lstm_units else round(self.arm.transferred_layers * config.layers)

    def _finetune(
        self, recipe: TaskRecipe, training: Dataset, test: Dataset, seed: int
    ) -> tuple[float, list[float]]:
        assert self.checkpoint
        run = finetune(
            self.checkpoint,
            train=training,
            dev=test.sample(1),  # A whole one would be read again and again for the run's curve.
            recipe=recipe,
            epochs=recipe.epochs,  # Or few examples would be given more.
            layers=self._transferred_layers(),
            pretrained=self.arm.pretrained,
            seed=seed,
            device=self.hardware.device.type,
            precision=self.hardware.precision,
            progress=False,
            linear_baseline=False,
        )
        said = [each.value for each in guess(run.model, test.items, progress=False)]
        return _accuracy(test, said), [round(row["task_loss"], 3) for row in run.history]

    def _rates_tried(
        self, recipe: TaskRecipe, protocol: Protocol, task: Labelled, path: Path
    ) -> dict[str, float]:
        if path.is_file():
            stored: dict[str, float] = read_json(path)
            return stored
        seed = self.method.tuning_seed
        learnt, rest = task.draw(protocol.labels, seed, protocol.draws)
        training, validation = rows_of(task.pool, learnt), task.validation
        validation = validation or rows_of(task.pool, rest)

        def accuracy(rate: float) -> float:
            try:
                return self._finetune(_at_rate(recipe, rate), training, validation, seed)[0]
            except DivergedError:
                return 0.0

        start, factor = recipe.optimisation.learning_rate, self.method.real_tasks.control_factor
        tried = climb(accuracy, start, factor, self.method.max_doublings)
        path.parent.mkdir(exist_ok=True)
        write_json(path, found := {f"{rate:.3g}": score for rate, score in tried.items()})
        return found


def _at_rate(recipe: TaskRecipe, rate: float) -> TaskRecipe:
    return replace(recipe, optimisation=replace(recipe.optimisation, learning_rate=rate))


def _linear_accuracy(training: Dataset, test: Dataset) -> float:
    said = kind_named(test.task.kind).linear_baseline(training, test.items)
    assert said is not None
    return _accuracy(test, said)


def _accuracy(test: Dataset, said: Sequence[object]) -> float:
    return kind_named(test.task.kind).metrics(test.task, test.items, said)["accuracy"]


def _commonest_share(training: Dataset, test: Dataset) -> float:
    def labels(dataset: Dataset) -> list[str]:
        per_word = KINDS[dataset.task.kind].per_word
        return [n for item in dataset.items for n in (item.label if per_word else [item.label])]

    names, counts = np.unique(labels(training), return_counts=True)
    return float(np.mean(np.equal(labels(test), names[counts.argmax()])))
