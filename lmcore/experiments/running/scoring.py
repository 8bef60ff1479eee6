"""Scores an arm on a labelled task or on held-out text. Nothing is chosen on the test examples."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from sklearn.metrics import average_precision_score

from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.data.items import Dataset
from lmcore.data.kinds import KINDS
from lmcore.errors import DivergedError
from lmcore.experiments.design.declarations import FEATURES, Arm, Scale
from lmcore.experiments.design.measures import Protocol, Score
from lmcore.experiments.design.method import Method, search_rates
from lmcore.experiments.running import downstream, probe
from lmcore.experiments.running.labelled import LabelledTask, Rows, rows_of
from lmcore.experiments.running.pretrained import objective_of, random_model
from lmcore.hardware import Hardware
from lmcore.models.custom import seeded
from lmcore.objectives.batches import Batch, BatchStream, Objective
from lmcore.storage import read_json, write_json
from lmcore.tasks.kinds import kind_named
from lmcore.tasks.language.zero_shot import zero_shot
from lmcore.tasks.prediction import guess, input_logits
from lmcore.tasks.transfer import Body, attach_head, transfer_layers
from lmcore.text.tokenized import TokenizedCorpus
from lmcore.training.finetune.finetuning import finetune
from lmcore.training.finetune.job import FineTuningRun
from lmcore.training.finetune.recipes import TaskRecipe
from lmcore.training.pretrain.evaluation import evaluate_language_model, heldout_batches

LogitsAndLabels = tuple[np.ndarray, np.ndarray]
LAST = FEATURES["last"]
BERT_VOCABULARY = 30_522
FEWER_FOR_BERT = 10  # It is tested on this many times fewer tokens than a small model.


@dataclass(frozen=True)
class Scorer:
    """Keeps a frozen model's features, so that further measures and seeds cost only their fits."""

    method: Method
    arm: Arm
    scale: Scale
    hardware: Hardware
    checkpoint: Checkpoint | None  # None for the linear model.
    _features: dict[tuple[str, int | None, bool], probe.Features] = field(default_factory=dict)

    def stand_in(self, measure: str, seed: int) -> Score:
        task = downstream.TASKS[measure.removesuffix("-frozen")]
        training = task("train").sample(self.scale.labelled)
        test = task("dev").sample(self.scale.tested)
        learn = self._probed_logits if measure.endswith("-frozen") else self._finetuned_logits
        logits, labels = learn(training, test, seed)
        if KINDS[test.task.kind].per_word:  # Commas are rare, so any threshold would be noisy.
            precision = average_precision_score(labels, logits[:, 1] - logits[:, 0])
            return float(precision), float(labels.mean())
        return float((logits.argmax(axis=1) == labels).mean()), _baseline(training, test)

    def real_task(
        self, protocol: Protocol, task: LabelledTask, seed: int, rate: float | None
    ) -> tuple[Score | None, list[float]]:
        """The mean over the draws of the labels, and the first draw's losses in fine-tuning.

        There is no score for a layer that the model does not have.
        """
        config = self.checkpoint.model.config if self.checkpoint else None
        layers = self._layers(protocol)
        if layers != LAST and (
            config is None or config.lstm_units or max(map(abs, layers)) > config.layers
        ):
            return None, []
        count = max(round(protocol.tested * self.scale.tested), 1)
        if not protocol.labels:
            return self._zero_shot(task, count, seed) if config and config.causal else None, []
        accuracies, baselines, curve = [], [], list[float]()
        for number in range(protocol.draws):
            learnt, rest = task.draw(protocol.labels, seed, number)
            training = rows_of(task.pool, learnt)
            test = task.test.sample(count) if task.test else rows_of(task.pool, rest[:count])
            if config is None:
                said = kind_named(test.task.kind).linear_baseline(training, test.items)
                accuracy = _accuracy(test, said or ())
            elif protocol.epochs:
                recipe = self._recipe(protocol, rate)
                run = self._finetune(recipe, training, test, seed * protocol.draws + number)
                accuracy = _finetuned_accuracy(run, test)
                curve = curve or [round(row["task_loss"], 3) for row in run.history]
            else:
                accuracy = self._probe(protocol, task, learnt, rest[:count], count, seed)
            accuracies.append(accuracy)
            baselines.append(_baseline(training, test))
        return (fmean(accuracies), fmean(baselines)), curve

    def rates_tried(self, protocol: Protocol, task: LabelledTask, path: Path) -> dict[str, float]:
        """Each rate of fine-tuning with its validation accuracy, kept in `path` for all seeds."""
        if not path.is_file():
            seed = self.method.tuning_seed
            learnt, rest = task.draw(protocol.labels, seed, protocol.draws)
            training = rows_of(task.pool, learnt)
            validation = task.validation or rows_of(task.pool, rest)

            def accuracy(rate: float) -> float:
                try:
                    run = self._finetune(self._recipe(protocol, rate), training, validation, seed)
                    return _finetuned_accuracy(run, validation)
                except DivergedError:
                    return 0.0

            start = self._recipe(protocol, None).optimisation.learning_rate
            factor = self.method.real_tasks.control_factor
            tried = search_rates(accuracy, start, factor, self.method.max_doublings)
            write_json(path, {f"{rate:.3g}": score for rate, score in tried.items()})
        return read_json(path)

    def heldout(self, measure: str, test: TokenizedCorpus, seed: int) -> Score | None:
        """On the same sequences and the same 80/10/10 masks, however the model was trained."""
        arm, causal, model = self.arm, self.arm.causal, self._model.model
        if measure.endswith("next-sentence"):
            objective, applies = Objective(format="segment-pair"), model.config.next_sentence_head
            value, baseline = "next_sentence_accuracy", "next_sentence_majority"
        else:  # Another objective or vocabulary gives a loss that can't be compared.
            objective = objective_of(arm) if causal else Objective(format="full-sentences")
            is_own_loss = causal == (measure == "next-token-loss")
            applies = is_own_loss and arm.tokenizer in (None, arm.family)
            value, baseline = "heldout_loss", "unigram_loss"
        tokens = self.method.loss_tokens_per_example * self.scale.tested
        if measure.startswith("bert-"):  # The weights are given, so a seed can only draw the test.
            applies &= self._model.has_head and model.config.vocab_size == BERT_VOCABULARY
            tokens //= FEWER_FOR_BERT
        else:
            applies, seed = applies and not arm.weights, 0
        if not applies:
            return None
        length = min(self.scale.length, model.config.max_length)
        batches = heldout_batches(test, objective, length, tokens, seed)
        unigram = test.unigram_log_probabilities()
        scores = evaluate_language_model(model, batches, unigram, self.hardware)
        return scores[value], scores[baseline]

    def context_gain(self, test: TokenizedCorpus) -> float:
        """How much the model's own loss rises when the tokens are shuffled.

        The unigram baseline would not do: what copying gains on it depends on the masking mix.
        """
        model, unigram = self._model.model, test.unigram_log_probabilities()
        stream = BatchStream(test, replace(objective_of(self.arm), static_copies=None))
        batch = stream.take(self.method.context_gain_tokens, model.config.max_length)
        ordered, shuffled = (
            evaluate_language_model(model, [each], unigram, self.hardware)["heldout_loss"]
            for each in (batch, _shuffled(batch, model.config.causal))
        )
        return shuffled - ordered

    @property
    def _model(self) -> Checkpoint:
        assert self.checkpoint
        return self.checkpoint

    @property
    def _transferred_layers(self) -> int | None:
        config = self._model.model.config
        return None if config.lstm_units else round(self.arm.transferred_layers * config.layers)

    def _layers(self, protocol: Protocol) -> tuple[int, ...]:
        if protocol.epochs or not protocol.labels:
            return LAST
        return FEATURES[self.arm.features] if protocol.layer is None else (protocol.layer,)

    def _zero_shot(self, task: LabelledTask, count: int, seed: int) -> Score:
        """The weights are the same for every seed, which draws the questions."""
        assert task.test
        test = rows_of(task.test, np.random.default_rng(seed).permutation(len(task.test))[:count])
        said = [each.value for each in zero_shot(self._frozen(seed), test)]
        return _accuracy(test, said), 1 / len(test.task.labels)

    def _probe(
        self, protocol: Protocol, task: LabelledTask, learnt: Rows, rest: Rows, size: int, seed: int
    ) -> float:
        # Given weights are slow to run, and are read once for the measures of every layer.
        layers = self._layers(protocol)
        every_layer = layers != LAST or bool(self.arm.weights)

        def features(dataset: Dataset, size: int | None) -> probe.Features:
            if (key := (task.name, size, every_layer)) not in self._features:
                self._features[key] = probe.mean_features(self._frozen(seed), dataset, every_layer)
            return self._features[key]

        pool = features(task.pool, None)
        known, labels = pool.of(layers, learnt)
        asked, answers = (
            features(task.test.sample(size), size).of(layers)
            if task.test
            else pool.of(layers, rest)
        )
        own = self.method.real_tasks
        fit = own.probe_penalty / len(labels), own.probe_steps
        logits = probe.logistic_regression(known, labels, task.pool.task.outputs, asked, *fit)
        return float((logits.argmax(dim=1) == answers).float().mean())

    def _frozen(self, seed: int) -> Checkpoint:
        model, layers = self._model.model, self._transferred_layers
        if layers is not None and layers < model.config.layers:
            model = random_model(self.arm, model.config, 0 if self.arm.weights else seed)
            transfer_layers(self._model.model.state_dict(), model, layers)
        return Checkpoint(model.to(self.hardware.device), self._model.tokenizer)

    def _probed_logits(self, training: Dataset, test: Dataset, seed: int) -> LogitsAndLabels:
        with seeded(seed):
            model = attach_head(Body.of(self._model), training.task, 0.0, self._transferred_layers)
        model.model.to(self.hardware.device)
        known = probe.head_features(model, training).of(LAST)
        asked, labels = probe.head_features(model, test).of(LAST)
        fit = self.method.probe_penalty, self.method.probe_steps
        logits = probe.logistic_regression(*known, test.task.outputs, asked, *fit)
        return logits.numpy(), labels.numpy()

    def _finetuned_logits(self, training: Dataset, test: Dataset, seed: int) -> LogitsAndLabels:
        recipe = self.method.finetuning_for(self.arm, self.scale)
        model = self._finetune(recipe, training, test, seed).model
        inputs = model.transformation()(test.items)
        scored = zip(inputs, input_logits(model, inputs), strict=True)
        if model.model.per_token:
            rows = [(out[n], each.target[n]) for each, out in scored for n in each.words.values()]
        else:
            rows = [(out, each.target) for each, out in scored]
        logits, labels = zip(*rows, strict=True)
        return np.array(logits), np.array(labels)

    def _recipe(self, protocol: Protocol, rate: float | None) -> TaskRecipe:
        recipe = self.method.real_finetuning_for(self.arm, self._model.model.config, protocol)
        rate = rate or recipe.optimisation.learning_rate
        return replace(recipe, optimisation=replace(recipe.optimisation, learning_rate=rate))

    def _finetune(
        self, recipe: TaskRecipe, training: Dataset, test: Dataset, seed: int
    ) -> FineTuningRun:
        return finetune(
            self._model,
            train=training,
            dev=test.sample(1),  # A whole one would be read again and again for the run's curve.
            recipe=recipe,
            epochs=recipe.epochs,  # Or few examples would be given more.
            layers=self._transferred_layers,
            pretrained=self.arm.pretrained,
            seed=seed,
            device=self.hardware.device.type,
            precision=self.hardware.precision,
            progress=False,
            windows=False,
            linear_baseline=False,
        )


def _accuracy(test: Dataset, said: Sequence[object]) -> float:
    return kind_named(test.task.kind).metrics(test.task, test.items, said)["accuracy"]


def _finetuned_accuracy(run: FineTuningRun, test: Dataset) -> float:
    return _accuracy(test, [each.value for each in guess(run.model, test.items)])


def _baseline(training: Dataset, test: Dataset) -> float:
    """The accuracy of always giving the commonest label."""
    return _accuracy(test, kind_named(test.task.kind).baseline(training, test.items)[1])


def _shuffled(batch: Batch, causal: bool) -> Batch:
    noise = torch.rand(batch.ids.shape, generator=torch.Generator().manual_seed(0))
    order = (noise + ~batch.attention_mask).argsort(dim=1)  # Padding stays last.
    # A masked token takes its label with it. A next-token label stays, and loses its context.
    labels = batch.labels if causal else batch.labels.gather(1, order)
    return replace(batch, ids=batch.ids.gather(1, order), labels=labels)
