"""Runs a fine-tuned model over many examples, and turns its logits into answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from lmcore.data.items import Item, Task
from lmcore.models.architectures import evaluating
from lmcore.tasks.finetuned import FineTuned
from lmcore.tasks.inputs import Input
from lmcore.tasks.losses import TaskBatch, run_batch
from lmcore.tasks.spans import best_span

BATCH_TOKENS = {"cpu": 2048, "gpu": 16_384}


@dataclass(frozen=True)
class Guess:
    """`value` is a class's name, a score, a choice's index, an answer's text or a tag a word."""

    value: Any
    confidence: float | None = None  # The probability that the model gives it.
    truncated: bool = False
    span: tuple[int, int] | None = None  # The best span's characters, even if it is turned down.
    null_margin: float | None = None  # By how much "no answer" outscores that span.


def guess(
    finetuned: FineTuned, items: Sequence[Item], null_threshold: float = 0, progress: bool = False
) -> list[Guess]:
    """A span gives way to "no answer" when that outscores it by more than `null_threshold`."""
    task, inputs = finetuned.task, finetuned.transformation()(items)
    by_item: list[list[tuple[Input, np.ndarray]]] = [[] for _ in items]
    for each, logits in zip(inputs, input_logits(finetuned, inputs, progress), strict=True):
        by_item[each.item].append((each, logits))
    pairs = zip(items, by_item, strict=True)
    if task.kind == "span":
        threshold = null_threshold if task.unanswerable else np.inf
        return [_span(item, scored, threshold) for item, scored in pairs]
    if task.kind == "tags":
        return [_tags(task, item, scored) for item, scored in pairs]
    return [_single(task, *scored[0]) for scored in by_item]


def input_logits(finetuned: FineTuned, inputs: list[Input], progress: bool) -> list[np.ndarray]:
    model = finetuned.model
    found: dict[int, np.ndarray] = {}
    device = model.head.weight.device
    lengths = [max(len(s.ids) for s in each.sequences) * len(each.sequences) for each in inputs]
    bar = tqdm(desc="Predicting", total=sum(lengths), disable=not progress, delay=2, leave=False)
    with evaluating(model), bar:
        for numbers in similar_lengths(lengths, device):
            batch = TaskBatch([inputs[n] for n in numbers], finetuned.task.kind, device=device)
            found |= dict(zip(numbers, run_batch(model, batch)[0].cpu().numpy(), strict=True))
            bar.update(sum(lengths[n] for n in numbers))
    return [found[n] for n in range(len(inputs))]


def similar_lengths(lengths: Sequence[int], device: torch.device) -> Iterator[list[int]]:
    """Batches of indices, longest first, so that next to nothing is padding."""
    budget = BATCH_TOKENS["cpu" if device.type == "cpu" else "gpu"]
    order, start = sorted(range(len(lengths)), key=lambda n: -lengths[n]), 0
    while start < len(order):
        size = max(budget // max(lengths[order[start]], 1), 1)
        yield order[start : start + size]
        start += size


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights: np.ndarray = np.exp(logits - logits.max())
    return np.asarray(weights / weights.sum())


def _single(task: Task, given: Input, logits: np.ndarray) -> Guess:
    if task.kind == "score":
        return Guess(float(logits[0]), truncated=given.truncated)
    best = int(logits.argmax())
    value = best if task.kind == "choice" else task.labels[best]
    return Guess(value, float(_softmax(logits)[best]), given.truncated)


def _span(item: Item, scored: list[tuple[Input, np.ndarray]], threshold: float) -> Guess:
    span = best_span((given.window, logits) for given, logits in scored if given.window)
    margin = min(span.null_score - span.score, 1e9)  # An empty passage has no span at all.
    text = "" if margin > threshold else item.text[span.start : span.end].strip()
    return Guess(text, None, scored[0][0].truncated, (span.start, span.end), margin)


def _tags(task: Task, item: Item, scored: list[tuple[Input, np.ndarray]]) -> Guess:
    # A word that the tokenizer drops, such as a lone control character, is outside any entity.
    tags = ["O" if "O" in task.labels else task.labels[0]] * len(item.text.split())
    for given, logits in scored:
        for word, position in given.words.items():
            tags[word] = task.labels[logits[position].argmax()]
    return Guess(tuple(tags))
