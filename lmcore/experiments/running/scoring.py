"""Scores one arm's model on the measures that need nothing but the text."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import fmean

import numpy as np
import torch

from lmcore.data.items import Dataset
from lmcore.data.kinds import KINDS
from lmcore.experiments.design.declarations import Arm, Scale
from lmcore.experiments.design.method import Method
from lmcore.experiments.running import downstream
from lmcore.experiments.running.language import common_scores, context_gain
from lmcore.experiments.running.pretrained import Pretrained
from lmcore.experiments.running.probe import frozen_vectors, logistic_regression
from lmcore.experiments.running.texts import Texts
from lmcore.hardware import Hardware
from lmcore.objectives.batches import Objective
from lmcore.objectives.formats import PAIR_FORMATS
from lmcore.tasks.metrics import average_precision
from lmcore.tasks.prediction import input_logits
from lmcore.tasks.transfer import Body, attach_head
from lmcore.text.token_cache import tokenize_corpus
from lmcore.text.tokenized import TokenizedCorpus
from lmcore.training.finetune.finetuning import finetune

Score = tuple[float, float | None]  # With what a trivial method scores, if there is one.
Predictions = tuple[np.ndarray, np.ndarray]  # Logits and labels.


@dataclass(frozen=True)
class Scorer:
    method: Method
    arm: Arm
    scale: Scale
    seed: int
    texts: Texts
    pretrained: Pretrained
    hardware: Hardware

    def __call__(self, measure: str) -> Score | None:
        """None where the measure means nothing for this arm."""
        if (task := measure.removesuffix("-frozen")) in downstream.TASKS:
            return self._transfer(task, frozen=task != measure)
        if self.pretrained.run is None:
            return None
        if measure.startswith("zero-shot"):
            return self._zero_shot(measure)
        if measure == "next-sentence":
            if self.arm.format not in PAIR_FORMATS:
                return None
            scores = self._common("segment-pair")
            return scores["next_sentence_accuracy"], scores["next_sentence_majority"]
        causal = self.arm.format == "contiguous"
        if causal != (measure == "next-token-loss") or self.arm.tokenizer not in (
            None,
            self.arm.family,
        ):
            return None  # Another objective or vocabulary gives a loss that can't be compared.
        scores = self._common("contiguous" if causal else "full-sentences")
        return scores["heldout_loss"], scores["unigram_loss"]

    def context_gain(self) -> float:
        own = Objective(format=self.arm.format, masking=self.arm.masking)
        tokens = self.method.context_gain_tokens
        return context_gain(self.pretrained.checkpoint, self._test, own, tokens, self.hardware)

    @cached_property
    def _test(self) -> TokenizedCorpus:
        return tokenize_corpus(self.texts.test_corpus(), self.pretrained.checkpoint.tokenizer)

    def _common(self, format: str) -> dict[str, float]:
        tokens = self.method.loss_tokens_per_example * self.scale.tested
        return common_scores(self.pretrained.checkpoint, self._test, format, tokens, self.hardware)

    def _zero_shot(self, measure: str) -> Score | None:
        tasks = [v for name, v in self.pretrained.zero_shot_curve.items() if name != "tokens"]
        if not tasks:
            return None
        if measure == "zero-shot":
            return fmean(scores[-1] for scores in tasks), 0.5
        return fmean(sum(max(a - b, 0) for a, b in pairwise(scores)) for scores in tasks), None

    def _transfer(self, name: str, frozen: bool) -> Score:
        task = downstream.TASKS[name]
        training = task("train").sample(self.scale.labelled)
        test = task("dev").sample(self.scale.tested)
        config = self.pretrained.checkpoint.model.config
        layers = None if config.lstm_units else round(self.arm.transferred_layers * config.layers)
        logits, labels = (self._probe if frozen else self._finetune)(training, test, layers)
        if KINDS[test.task.kind].per_word:  # Commas are rare, so any threshold would be noisy.
            return average_precision(labels, logits[:, 1] - logits[:, 0]), float(labels.mean())
        counts = training.label_counts()
        commonest = test.task.labels.index(max(counts, key=counts.__getitem__))
        return float((logits.argmax(axis=1) == labels).mean()), float((labels == commonest).mean())

    def _probe(self, training: Dataset, test: Dataset, layers: int | None) -> Predictions:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            model = attach_head(Body.of(self.pretrained.checkpoint), training.task, 0.0, layers)
        model.model.to(self.hardware.device)
        asked, labels = frozen_vectors(model, test)
        fit = self.method.probe_penalty, self.method.probe_steps
        logits = logistic_regression(
            *frozen_vectors(model, training), test.task.outputs, asked, *fit
        )
        return logits.numpy(), labels.numpy()

    def _finetune(self, training: Dataset, test: Dataset, layers: int | None) -> Predictions:
        recipe = self.method.finetuning_for(self.arm, self.scale)
        model = finetune(
            self.pretrained.checkpoint,
            train=training,
            dev=test.sample(1),  # The report is not used: it has no logits.
            recipe=recipe,
            epochs=recipe.epochs,  # Or few examples would be given more.
            layers=layers,
            pretrained=self.arm.pretrained,
            seed=self.seed,
            device=self.hardware.device.type,
            precision=self.hardware.precision,
            progress=False,
            linear_baseline=False,
        ).model
        inputs = model.transformation()(test.items)
        scored = list(zip(inputs, input_logits(model, inputs, progress=False), strict=True))
        if model.model.per_token:
            rows = [
                (out[at], each.target[at]) for each, out in scored for at in each.words.values()
            ]
        else:
            rows = [(out, each.target) for each, out in scored]
        logits, labels = zip(*rows, strict=True)
        return np.array(logits), np.array(labels)
