"""From inputs to the tensors of one batch."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from lmcore.tasks.kinds import kind_named
from lmcore.tasks.kinds.base import Input
from lmcore.tasks.layouts import padded


@dataclass(frozen=True)
class TaskBatch:
    inputs: list[Input]
    kind: str
    auxiliary_weight: float = 0  # GPT-1's λ.
    device: torch.device | None = None  # A model on any device reads them best from the CPU.

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def tokens(self) -> int:
        return sum(each.tokens for each in self.inputs)

    def target_counts(self) -> dict[str, int]:
        counts = {"task": kind_named(self.kind).target_count(self.inputs)}
        if self.auxiliary_weight:
            counts["auxiliary"] = sum(len(each.sequences) for each in self.inputs)
        return counts

    def select(self, rows: slice) -> Self:
        return replace(self, inputs=self.inputs[rows])

    def grids(self) -> tuple[Tensor, Tensor, Tensor]:
        """The ids, the attention mask and the segments, with a row for each sequence."""
        sequences = [sequence for each in self.inputs for sequence in each.sequences]
        ids = padded([sequence.ids for sequence in sequences], 0).to(self.device)
        lengths = [[len(s.ids), s.second if s.segmented else len(s.ids)] for s in sequences]
        ends = torch.tensor(lengths, device=self.device)
        columns = torch.arange(ids.shape[1], device=self.device)
        is_real = columns < ends[:, :1]
        return ids, is_real, (is_real & (columns >= ends[:, 1:])).long()

    def targets(self) -> Tensor:
        return kind_named(self.kind).targets(self.inputs).to(self.device)
