"""Adam as each paper's code computed it, and PyTorch's fused form for everything else."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from lmcore.training.muon import Map, Muon
from lmcore.training.optimisation import Optimisation


class PaperAdam(torch.optim.Optimizer):
    """All three add ε before any bias correction, where PyTorch adds it after.

    BERT skips the correction, and GPT-1 applies it to the weight decay as well.
    """

    def __init__(self, groups: list[dict[str, Any]], settings: Optimisation) -> None:
        super().__init__(groups, {"lr": settings.learning_rate})
        self.settings = settings

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        beta1, beta2 = self.settings.betas
        for group in self.param_groups:
            weights = [weight for weight in group["params"] if weight.grad is not None]
            if not weights:
                continue
            states = [self._advance(weight) for weight in weights]
            step, rate = int(states[0]["step"]), group["lr"]
            correction = math.sqrt(1 - beta2**step) / (1 - beta1**step)
            correction = 1.0 if self.settings.adam == "bert" else correction
            decay = group["weight_decay"] / (1.0 if self.settings.adam == "gpt1" else correction)
            # Told that the step is very late, PyTorch's fused kernel corrects nothing itself.
            late = list(torch.full((len(weights),), 1e7, device=weights[0].device).unbind())
            adamw(
                weights,
                [weight.grad for weight in weights],
                [state["mean"] for state in states],
                [state["mean_square"] for state in states],
                [],
                late,
                fused=True,
                amsgrad=False,
                beta1=beta1,
                beta2=beta2,
                lr=rate * correction,
                weight_decay=decay,
                eps=self.settings.eps,
                maximize=False,
            )

    def _advance(self, weight: Tensor) -> dict[str, Tensor]:
        state: dict[str, Tensor] = self.state[weight]
        if not state:
            state["step"] = torch.zeros((), dtype=torch.int64)
            state["mean"], state["mean_square"] = torch.zeros_like(weight), torch.zeros_like(weight)
        state["step"] += 1
        return state


def build_optimisers(
    model: nn.Module, settings: Optimisation, map: Map = map
) -> list[torch.optim.Optimizer]:
    """Adam, and Muon if the settings give it any weights. `map` shares out Muon's work."""
    groups = [
        {"params": [weight], "rate_share": settings.muon_rate, "stacked": _stacked(name)}
        for name, weight in model.named_parameters()
        if weight.requires_grad and _is_muons(name, weight, settings)
    ]
    muon = [Muon(groups, settings.learning_rate, settings.weight_decay, map)] if groups else []
    return [build_optimiser(model, settings), *muon]


def _is_muons(name: str, weight: Tensor, settings: Optimisation) -> bool:
    """The matrices between hidden vectors. A table's rows are separate, so they stay with Adam."""
    is_inner = name.startswith(("transformer.blocks.", "transform."))
    return settings.muon_rate > 0 and is_inner and weight.ndim == 2


def _stacked(name: str) -> int:
    return 3 if "query_key_value" in name else 1


def build_optimiser(model: nn.Module, settings: Optimisation) -> torch.optim.Optimizer:
    """Adam. Each group's `rate_share` is for whoever sets its learning rate to apply."""
    alike: dict[tuple[float, float], list[Tensor]] = {}
    for name, weight in model.named_parameters():
        decay = settings.weight_decay if weight.ndim > 1 or settings.decay_vectors else 0.0
        share = settings.pooler_rate if name.startswith(("pooler.", "next_sentence.")) else 1.0
        share = settings.head_rate if name.startswith("head.") else share
        if weight.requires_grad and not _is_muons(name, weight, settings):
            alike.setdefault((decay, share), []).append(weight)
    groups = [
        {"params": weights, "weight_decay": decay, "rate_share": share}
        for (decay, share), weights in alike.items()
    ]
    if settings.adam != "pytorch":
        return PaperAdam(groups, settings)
    return torch.optim.AdamW(
        groups, settings.learning_rate, settings.betas, settings.eps, fused=True
    )
