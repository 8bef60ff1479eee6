"""Several CPU cores, each taking its own parts of a batch.

PyTorch shares each operation among the cores, which then wait for each other. A small model's
operations are so short that this gains little, and beside a busy process it loses nearly all. Lanes
meet only when a gradient is complete.
"""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from torch import nn

MAX_LANES = 4  # More would only queue for Python's interpreter lock.
MAX_PARAMETERS = 8_000_000  # A larger model's operations share well, and its gradients are dear.

Result = TypeVar("Result")


class Lanes:
    """`models` has one for each lane. They share their weights, and each has its own gradients."""

    def __init__(self, model: nn.Module, count: int, threads: int = 1) -> None:
        self.models = [model, *(_twin(model) for _ in range(count - 1))]
        self._workers = [_worker(threads) for _ in range(count)] if count > 1 else []

    @classmethod
    def suiting(cls, model: nn.Module, device: torch.device) -> "Lanes":
        is_small = sum(weight.numel() for weight in model.parameters()) <= MAX_PARAMETERS
        threads = torch.get_num_threads()
        count = min(threads, MAX_LANES) if device.type == "cpu" and is_small else 1
        return cls(model, count, threads // count)

    def __len__(self) -> int:
        return len(self.models)

    def run(self, work: Callable[[], Result]) -> Result:
        """Do the work in the first lane, from where it may call `map`."""
        return self._workers[0].submit(work).result() if self._workers else work()

    def map(self, work: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
        """Each lane takes a run of consecutive items. The caller is the first lane."""

        def share(lane: int) -> list[Result]:
            start, stop = (len(items) * n // len(self) for n in (lane, lane + 1))
            return [work(item) for item in items[start:stop]]

        others = [self._workers[lane].submit(share, lane) for lane in range(1, len(self))]
        return share(0) + [result for other in others for result in other.result()]

    def add_up_gradients(self) -> None:
        """Into the first model's, and always in the same order, so that a run is repeatable."""
        for twin in self.models[1:]:
            for weight, theirs in zip(self.models[0].parameters(), twin.parameters(), strict=True):
                if theirs.grad is not None:
                    ours = weight.grad
                    weight.grad = theirs.grad if ours is None else ours.add_(theirs.grad)
                    theirs.grad = None


def _twin(model: nn.Module) -> nn.Module:
    shared = {id(w): nn.Parameter(w.data, w.requires_grad) for w in model.parameters()}
    return copy.deepcopy(model, shared)


def _worker(threads: int) -> ThreadPoolExecutor:
    """A thread whose operations use only `threads` cores."""
    callers = torch.get_num_threads()
    worker = ThreadPoolExecutor(1)
    # A thread takes on the process's number at its first operation, so that must come first.
    worker.submit(torch.get_num_threads)
    worker.submit(torch.set_num_threads, threads).result()
    torch.set_num_threads(callers)
    return worker
