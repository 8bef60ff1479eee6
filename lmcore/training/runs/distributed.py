"""The processes that `torchrun` started, or this one alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.distributed as dist
from torch import nn


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the first process writes files and reports progress."""
        return self.rank == 0

    def add_up(self, values: list[float]) -> list[float]:
        """Each value, summed over the processes. All of them must call this together."""
        if self.size == 1:
            return values
        totals = torch.tensor(values, dtype=torch.float64, device=self.device)
        dist.all_reduce(totals)
        return totals.tolist()

    def copy_weights(self, model: nn.Module) -> None:
        """Every process starts from the first one's weights."""
        for weight in model.parameters() if self.size > 1 else ():
            dist.broadcast(weight.data, src=0)

    def add_up_gradients(self, model: nn.Module) -> None:
        """Afterwards, every process has the sum of all their gradients."""
        if self.size == 1:
            return
        sums = []
        for weight in model.parameters():
            if weight.requires_grad:
                if weight.grad is None:  # This process got no rows.
                    weight.grad = torch.zeros_like(weight)
                sums.append(dist.all_reduce(weight.grad, async_op=True))
        for pending in sums:
            pending.wait()


def is_first_process() -> bool:
    return int(os.environ.get("RANK", 0)) == 0


@contextmanager
def join_team(device: torch.device) -> Iterator[Team]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Team(device)
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    ours = not dist.is_initialized()
    if ours:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(device, dist.get_rank(), dist.get_world_size())
    finally:
        if ours:
            dist.destroy_process_group()
