"""Runs a fine-tuned model over many examples, and turns its logits into answers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from lmcore.data.items import Item, Task
from lmcore.data.tables.in_memory import data_frame
from lmcore.errors import DivergedError
from lmcore.models.architectures import evaluating
from lmcore.tasks.batches import TaskBatch
from lmcore.tasks.finetuned import FineTuned
from lmcore.tasks.kinds import kind_named
from lmcore.tasks.kinds.base import Guess, Input, Scored
from lmcore.tasks.losses import run_batch

BATCH_TOKENS = {"cpu": 2048, "gpu": 16_384}


class Predictions(list[Guess]):
    """A list with a guess for each row, in order."""

    def __init__(self, guesses: list[Guess], task: Task, items: list[Item], source: Any) -> None:
        """source: the DataFrame or the Series that the items came from, or None."""
        super().__init__(guesses)
        self.task, self._items, self._source = task, items, source
        self._guesses = guesses  # They stay beside their items if the list itself is sorted.

    def columns(self) -> dict[str, list[Any]]:
        """Each row's place and texts, and then its results."""
        items = self._items
        texts = {"line": [item.line for item in items], "text": [item.text for item in items]}
        pairs = {"pair": [item.pair for item in items]} if self.task.paired else {}
        return texts | pairs | self._results()

    def to_frame(self) -> Any:
        """A pandas DataFrame. If one was given, it is a copy of that with the results added."""
        if self._source is None or len(self._source) != len(self._items):
            return data_frame(self.columns()).drop(columns="line")
        frame = self._source.copy()
        if frame.ndim == 1:
            frame = frame.to_frame("text" if frame.name is None else frame.name)
        return frame.assign(**self._results())

    def _results(self) -> dict[str, list[Any]]:
        kind, pairs = kind_named(self.task.kind), zip(self._items, self._guesses, strict=True)
        rows = [{"prediction": made.value} | kind.columns(item, made) for item, made in pairs]
        names = dict.fromkeys(["prediction", *(name for row in rows for name in row)])
        return {name: [row.get(name) for row in rows] for name in names}


def guess(
    finetuned: FineTuned, items: Sequence[Item], null_threshold: float = 0, progress: bool = False
) -> list[Guess]:
    """A span gives way to "no answer" when that outscores it by more than `null_threshold`."""
    task, inputs = finetuned.task, finetuned.transformation()(items)
    by_item: list[Scored] = [[] for _ in items]
    for each, logits in zip(inputs, input_logits(finetuned, inputs, progress), strict=True):
        if np.isnan(logits).any():
            raise DivergedError(
                "The model's outputs are not numbers: its training diverged, or its weights are "
                "damaged. Train it again at a lower learning rate, in a new folder."
            )
        by_item[each.item].append((each, logits))
    kind, pairs = kind_named(task.kind), zip(items, by_item, strict=True)
    return [kind.decode(task, item, scored, null_threshold) for item, scored in pairs]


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
