"""One training step in its plain form: find the gradient, then move the weights against it."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

SummedLosses = Callable[[Any, Any], dict[str, Tensor]]  # (model, batch) to each loss's sum.


def accumulate_gradients(
    model: nn.Module, losses: SummedLosses, parts: Iterable[Any], targets: dict[str, int]
) -> dict[str, Tensor]:
    """Add up a batch's gradient a part at a time. `targets` are the whole batch's counts."""
    means = {name: torch.zeros(()) for name in targets}
    for part in parts:
        sums = losses(model, part)
        # Each part's sum is divided by the whole batch's count. A mean of means would be wrong.
        shares = {name: sums[name] / max(count, 1) for name, count in targets.items()}
        torch.stack(list(shares.values())).sum().backward()  # This adds to each weight's `grad`.
        means = {name: means[name] + shares[name].detach() for name in means}
    return means


def descend(
    model: nn.Module, optimisers: Sequence[torch.optim.Optimizer], rate: float, clip: float | None
) -> float:
    """Move the weights, and return the norm that their gradient had before it was clipped."""
    weights = [weight for weight in model.parameters() if weight.grad is not None]
    norm = nn.utils.get_total_norm([weight.grad for weight in weights if weight.grad is not None])
    size = float(norm)  # Read once, because each reading waits for a GPU to catch up.
    if clip is not None and size > clip:
        nn.utils.clip_grads_with_norm_(weights, clip, norm)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = rate * group["rate_share"]
        if math.isfinite(size):  # One step on such a gradient would ruin every weight.
            optimiser.step()
        optimiser.zero_grad()
    return size
