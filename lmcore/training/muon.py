"""Muon (Jordan and others, 2024), which the course recipe uses. It is in none of the three papers.

A matrix's gradient is dominated by a few directions. Muon gives all its directions the same
length, so that the rare ones are learnt as quickly as the common ones.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

MOMENTUM = 0.9
ITERATIONS = 4
POLYNOMIAL = 3.4445, -4.775, 2.0315  # It lifts small singular values fast, and ends near 1.

Map = Callable[[Callable[[Any], None], list[Any]], Iterable[None]]


def orthogonalise(matrices: Float[Tensor, "count rows columns"]) -> Tensor:
    """Bring every singular value near 1 by Newton-Schulz iteration, which needs only products."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    a, b, c = POLYNOMIAL
    x: Tensor = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """`torch.optim.Muon` computes in bf16, which many CPUs and the T4 only emulate, slowly.

    A group's `stacked` says how many separate matrices each of its weights holds.
    """

    def __init__(
        self, groups: list[dict[str, Any]], rate: float, weight_decay: float, map: Map = map
    ) -> None:
        super().__init__(groups, {"lr": rate, "weight_decay": weight_decay, "stacked": 1})
        self.map = map

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        weights = [(weight, group) for group in self.param_groups for weight in group["params"]]
        list(self.map(lambda pair: self._move(*pair), weights))

    @torch.no_grad()
    def _move(self, weight: Tensor, group: dict[str, Any]) -> None:
        if weight.grad is None:
            return
        state = self.state[weight]
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        ahead = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
        direction = orthogonalise(ahead.view(group["stacked"], -1, weight.shape[1]))
        tallness = max(direction.shape[1] / direction.shape[2], 1)
        weight.mul_(1 - group["lr"] * group["weight_decay"])
        weight.sub_(direction.flatten(0, 1), alpha=group["lr"] * tallness**0.5)
