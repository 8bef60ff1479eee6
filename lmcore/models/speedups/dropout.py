"""Dropout that spends less on its random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

_generator: ContextVar[torch.Generator | None] = ContextVar("dropout", default=None)


class Dropout(nn.Dropout):
    """`nn.Dropout`, with the mask drawn from 16-bit integers on a CPU.

    PyTorch's CPU dropout draws a double for each element, which for a small model costs more
    than the matrix products. One 64-bit draw here serves four elements.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return input
        if input.device.type != "cpu":
            return F.dropout(input, self.p)
        dropped = min(round(self.p * 2**16), 2**16 - 1)
        seed = int(torch.randint(2**62, (), generator=_generator.get()))
        draws = np.random.SFC64(seed).random_raw(-(-input.numel() // 4)).view(np.uint16)
        kept = torch.from_numpy((draws[: input.numel()] >= dropped).view(np.uint8))
        return input * kept.view(input.shape).to(input.dtype).mul_(2**16 / (2**16 - dropped))


@contextmanager
def seeded_dropout(seed: int, device: torch.device) -> Iterator[None]:
    """On a CPU the seed is this thread's own. Outside, `torch.manual_seed` governs the masks."""
    if device.type != "cpu":
        torch.manual_seed(seed)
    outer = _generator.set(torch.Generator().manual_seed(seed))
    try:
        yield
    finally:
        _generator.reset(outer)
