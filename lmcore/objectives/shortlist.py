"""A softmax over part of the vocabulary, which the course recipe uses. None of the papers does.

Scoring every token is about half of a small GPT's work. The shortlist has each token that is a
target in the batch, and a random few of the others, which stand in for all of them.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from lmcore.models.speedups.uploads import send
from lmcore.objectives.batches import Batch
from lmcore.objectives.masking import IGNORE


@dataclass(frozen=True)
class Shortlist:
    ids: Int[Tensor, " listed"]  # In ascending order.
    # A token drawn with chance p counts 1/p times, so the softmax's sum is right on average.
    log_weights: Float[Tensor, " listed"]

    def narrow(
        self, table: Tensor, bias: Tensor | None, labels: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The output layer and the labels, as they are for the listed tokens alone."""
        ids, log_weights = send(self.ids, table.device), send(self.log_weights, table.device)
        bias = log_weights if bias is None else log_weights + bias.index_select(0, ids)
        return table.index_select(0, ids), bias, torch.searchsorted(ids, labels)


def draw_shortlist(
    labels: Tensor, counts: np.ndarray, others: int, rng: np.random.Generator
) -> Shortlist:
    """`counts` says how frequent each token is. Frequent ones are likelier rivals."""
    targets = labels[labels != IGNORE].numpy()
    appeal = np.sqrt(counts + 1.0)
    appeal[targets] = 0
    chances = np.minimum(others * appeal / max(appeal.sum(), 1), 1)
    chances[targets] = 1
    ids = np.flatnonzero(rng.random(len(chances)) < chances)
    return Shortlist(torch.from_numpy(ids), torch.from_numpy(-np.log(chances[ids])).float())


@dataclass(frozen=True)
class ListedBatch:
    """A batch with its shortlist, or None for the whole vocabulary. Its parts share the list."""

    batch: Batch
    shortlist: Shortlist | None

    def __len__(self) -> int:
        return len(self.batch)

    @property
    def tokens(self) -> int:
        return self.batch.tokens

    def target_counts(self) -> dict[str, int]:
        return self.batch.target_counts()

    def select(self, rows: slice) -> Self:
        return replace(self, batch=self.batch.select(rows))
