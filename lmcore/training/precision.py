"""Training in 16 bits: autocast for the products, and loss scaling for fp16's gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from lmcore.hardware import Hardware
from lmcore.training.step import SummedLosses


class MixedPrecision:
    """In fp32 it changes nothing."""

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        # fp16 rounds small gradients to zero, so they are scaled up, and back down at the end.
        self.scaler = torch.GradScaler(hardware.device.type, enabled=hardware.precision == "fp16")

    def applied_to(self, losses: SummedLosses) -> SummedLosses:
        """The same losses, computed in this precision and with their gradients scaled up."""
        scale = self.scaler.scale(torch.ones((), device=self.hardware.device))

        def mixed(model: nn.Module, batch: Any) -> dict[str, Tensor]:
            with self.hardware.autocast():
                sums = {name: total.float() for name, total in losses(model, batch).items()}
            for total in sums.values():
                if self.scaler.is_enabled() and total.requires_grad:
                    total.register_hook(scale.mul)
            return sums

        return mixed

    def unscale(self, optimisers: Sequence[torch.optim.Optimizer]) -> None:
        """Scale the gradients back down. If they overflowed, the next step scales them less."""
        for optimiser in optimisers:
            self.scaler.unscale_(optimiser)
        self.scaler.update()
