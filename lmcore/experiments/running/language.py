"""Scores that ask the pre-trained language model itself, with no fine-tuning."""

from dataclasses import replace

import torch

from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.experiments.running.downstream import zero_shot_tasks
from lmcore.hardware import Hardware
from lmcore.objectives.batches import Batch, BatchStream, Objective
from lmcore.tasks.zero_shot import zero_shot
from lmcore.text.tokenized import TokenizedCorpus
from lmcore.training.pretrain.evaluation import evaluate_language_model, heldout_batches


def common_scores(
    checkpoint: Checkpoint, test: TokenizedCorpus, format: str, tokens: int, hardware: Hardware
) -> dict[str, float]:
    """The same sequences and the same 80/10/10 masks, however the model was trained."""
    length = checkpoint.model.config.max_length
    batches = heldout_batches(test, Objective(format=format), length, tokens)
    unigram = test.unigram_log_probabilities()
    return evaluate_language_model(checkpoint.model, batches, unigram, hardware)


def context_gain(
    checkpoint: Checkpoint,
    test: TokenizedCorpus,
    objective: Objective,
    tokens: int,
    hardware: Hardware,
) -> float:
    """How much the model's own loss rises when the tokens are shuffled.

    The unigram baseline would not do, because what copying gains on it depends on the masking mix.
    """
    model = checkpoint.model
    batch = BatchStream(test, objective).take(tokens, model.config.max_length)
    unigram = test.unigram_log_probabilities()
    ordered, shuffled = (
        evaluate_language_model(model, [each], unigram, hardware)["heldout_loss"]
        for each in (batch, _shuffled(batch, model.config.causal))
    )
    return shuffled - ordered


def _shuffled(batch: Batch, causal: bool) -> Batch:
    noise = torch.rand(batch.ids.shape, generator=torch.Generator().manual_seed(0))
    order = (noise + ~batch.attention_mask).argsort(dim=1)  # Padding stays last.
    # A masked token takes its label with it. A next-token label stays, and loses its context.
    labels = batch.labels if causal else batch.labels.gather(1, order)
    return replace(batch, ids=batch.ids.gather(1, order), labels=labels)


def zero_shot_scores(checkpoint: Checkpoint, count: int) -> dict[str, float]:
    scores = {}
    for name, dataset in zero_shot_tasks(count).items():
        pairs = zip(dataset.items, zero_shot(checkpoint, dataset), strict=True)
        scores[name] = sum(item.label == guess.value for item, guess in pairs) / len(dataset)
    return scores
