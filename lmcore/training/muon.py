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
        together: dict[object, list[tuple[Tensor, dict[str, Any]]]] = {}
        for number, (weight, group) in enumerate(weights):
            # A GPU's time goes on starting operations, so it takes all matrices of a shape at once.
            shape = len(weight) // group["stacked"], weight.shape[1]
            if weight.grad is not None:
                key = number if weight.device.type == "cpu" else shape
                together.setdefault(key, []).append((weight, group))
        list(self.map(self._move, list(together.values())))

    @torch.no_grad()
    def _move(self, alike: list[tuple[Tensor, dict[str, Any]]]) -> None:
        aheads = [self._ahead(w).view(group["stacked"], -1, w.shape[1]) for w, group in alike]
        directions = orthogonalise(torch.cat(aheads)).split([len(ahead) for ahead in aheads])
        for (weight, group), direction in zip(alike, directions, strict=True):
            tallness = max(direction.shape[1] / direction.shape[2], 1)
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(direction.flatten(0, 1), alpha=group["lr"] * tallness**0.5)

    def _ahead(self, weight: Tensor) -> Tensor:
        """Update the momentum, and look one step further along it."""
        assert weight.grad is not None
        state = self.state[weight]
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        return weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
