"""Batches of inputs, and the fine-tuning loss of each kind of task."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lmcore.data.items import Kind
from lmcore.models.task_model import TaskModel, summary_positions
from lmcore.objectives.cross_entropy import chunked_cross_entropy
from lmcore.objectives.losses import next_token_labels
from lmcore.objectives.masking import IGNORE
from lmcore.tasks.inputs import Input


@dataclass(frozen=True)
class TaskBatch:
    inputs: list[Input]
    kind: Kind
    auxiliary_weight: float = 0  # GPT-1's λ.
    device: torch.device | None = None

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def tokens(self) -> int:
        return sum(each.tokens for each in self.inputs)

    def target_counts(self) -> dict[str, int]:
        counts = {"task": len(self)}
        if self.kind == "tags":
            counts["task"] = sum(len(each.words) for each in self.inputs)
        if self.auxiliary_weight:
            counts["auxiliary"] = sum(len(each.sequences) for each in self.inputs)
        return counts

    def select(self, rows: slice) -> Self:
        return replace(self, inputs=self.inputs[rows])

    def to(self, device: torch.device) -> Self:
        return replace(self, device=device)

    def grids(self) -> tuple[Tensor, Tensor, Tensor]:
        """The ids, the attention mask and the segments, with a row for each sequence."""
        sequences = [sequence for each in self.inputs for sequence in each.sequences]
        ids = self._padded([sequence.ids for sequence in sequences], 0)
        ends = torch.tensor([[len(s.ids), s.second] for s in sequences], device=self.device)
        columns = torch.arange(ids.shape[1], device=self.device)
        is_real = columns < ends[:, :1]
        return ids, is_real, (is_real & (columns >= ends[:, 1:])).long()

    def targets(self) -> Tensor:
        targets = [each.target for each in self.inputs]
        if self.kind == "tags":
            return self._padded(targets, IGNORE)
        return torch.tensor(targets, device=self.device)

    def _padded(self, rows: list[list[int]], fill: int) -> Tensor:
        grid = np.full((len(rows), max(map(len, rows))), fill, dtype=np.int64)
        for number, row in enumerate(rows):
            grid[number, : len(row)] = row
        return torch.as_tensor(grid, device=self.device)


def run_batch(model: TaskModel, batch: TaskBatch) -> tuple[Tensor, Tensor | None]:
    """Each input's logits and, if the batch asks for it, the summed language-model loss."""
    ids, is_real, segments = batch.grids()
    if model.config.segments < 2:
        segments = torch.zeros_like(segments)
    language = None
    if batch.auxiliary_weight:
        hidden = model.transformer(ids, is_real, segments)
        language = language_loss(model, hidden, ids, is_real)
        summaries = summary_positions(model.config, is_real)
        logits = model.read(hidden if model.per_token else hidden[summaries])
    else:
        logits = model(ids, is_real, segments)

    if batch.kind == "span":
        return logits.masked_fill(~is_real[..., None], -torch.inf), language
    if batch.kind == "tags":
        return logits, language
    by_input = logits.unflatten(0, (len(batch), -1))
    # The head is linear, so adding two orders' logits is the paper's adding of their end states.
    return by_input.squeeze(2) if batch.kind == "choice" else by_input.sum(dim=1), language


def language_loss(model: TaskModel, hidden: Tensor, ids: Tensor, is_real: Tensor) -> Tensor:
    """GPT-1's L1 on the task's own text: each sequence's mean, summed over the sequences."""
    labels = next_token_labels(ids, is_real)
    scored = labels != IGNORE
    shares = (1 / scored.sum(dim=1, keepdim=True)).expand_as(scored)[scored]
    table = model.transformer.get_parameter("embeddings.token.weight")
    return chunked_cross_entropy(hidden[scored], table, None, labels[scored], shares)


def summed_task_losses(model: TaskModel, batch: TaskBatch) -> dict[str, Tensor]:
    """Divided by their counts and added, these are L3 = L2 + λ L1."""
    (logits, language), targets = run_batch(model, batch), batch.targets()
    if batch.kind == "score":
        task = F.mse_loss(logits.squeeze(1), targets, reduction="sum") / model.scale**2
    elif batch.kind == "tags":
        task = F.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="sum")
    else:  # A span is two choices among the positions, and its loss is their mean.
        task = F.cross_entropy(logits, targets, reduction="sum") / (1 + (batch.kind == "span"))
    if language is None:
        return {"task": task}
    return {"task": task, "auxiliary": batch.auxiliary_weight * language}
