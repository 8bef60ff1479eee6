"""A linear classifier on a frozen model: what its last layer already knows."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lmcore.data.items import Dataset
from lmcore.models.architectures import evaluating
from lmcore.objectives.masking import IGNORE
from lmcore.tasks.batches import TaskBatch
from lmcore.tasks.finetuned import FineTuned
from lmcore.tasks.prediction import similar_lengths


def frozen_vectors(model: FineTuned, dataset: Dataset) -> tuple[Tensor, Tensor]:
    """With their labels: one for each word's first piece, or else each sentence's mean."""
    inputs, device = model.transformation()(dataset.items), model.model.head.weight.device
    vectors, labels = [], []
    with evaluating(model.model):
        for numbers in similar_lengths([each.tokens for each in inputs], device):
            batch = TaskBatch([inputs[n] for n in numbers], dataset.task.kind, device=device)
            (ids, is_real, _), targets = batch.grids(), batch.targets()
            hidden = model.model.transformer(ids, is_real)
            if model.model.per_token:
                hidden, targets = hidden[targets != IGNORE], targets[targets != IGNORE]
            else:
                hidden = hidden.sum(dim=1) / is_real.sum(dim=1, keepdim=True)
            vectors.append(hidden.cpu())
            labels.append(targets.cpu())
    return torch.cat(vectors), torch.cat(labels)


def logistic_regression(
    vectors: Tensor, labels: Tensor, classes: int, asked: Tensor, penalty: float, steps: int
) -> Tensor:
    """The logits of `asked`. The fit has one best answer, so no rate or order favours an arm."""
    mean, spread = vectors.mean(dim=0), vectors.std(dim=0).clamp(min=1e-4)
    vectors, asked = (vectors - mean) / spread, (asked - mean) / spread
    weight = torch.zeros(classes, vectors.shape[1], requires_grad=True)
    bias = torch.zeros(classes, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [weight, bias], max_iter=steps, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimiser.zero_grad()
        total = F.cross_entropy(F.linear(vectors, weight, bias), labels)
        total = total + penalty * weight.square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    return F.linear(asked, weight, bias).detach()
