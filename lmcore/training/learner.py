"""The plain step of `step.py`, fitted to the hardware's memory, precision, cores and ranks."""

import math
from collections.abc import Generator
from contextlib import closing
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor, nn

from lmcore.errors import InputError
from lmcore.hardware import BYTES_PER_WEIGHT, Hardware
from lmcore.models.speedups.dropout import seeded_dropout
from lmcore.training.lanes import Lanes
from lmcore.training.optimisation import Optimisation
from lmcore.training.optimiser import build_optimisers
from lmcore.training.precision import MixedPrecision
from lmcore.training.runs.distributed import Team
from lmcore.training.step import SummedLosses, accumulate_gradients, descend

CPU_MICRO_BATCH = 2048  # So many tokens keep the activations near the cache.
GPU_MICRO_BATCHES = 512, 65_536  # The fewest tokens and the most.
# What a token leaves for the backward pass, for each output of a linear layer. fp32 needs about 8.
BYTES_PER_OUTPUT = 9


class TrainingBatch(Protocol):
    """It stays on the CPU, where counting costs a GPU nothing. The losses send what they need."""

    def __len__(self) -> int: ...
    @property
    def tokens(self) -> int: ...
    def target_counts(self) -> dict[str, int]:
        """For each loss, how many terms its mean is over."""

    def select(self, rows: slice) -> Self: ...


class Learner:
    def __init__(
        self,
        model: nn.Module,
        losses: SummedLosses,
        settings: Optimisation,
        hardware: Hardware,
        team: Team | None = None,
        micro_batch_tokens: int | None = None,
    ) -> None:
        self.model, self.losses = model.to(hardware.device).train(), losses
        self.settings, self.hardware, self.team = settings, hardware, team or Team(hardware.device)
        self.micro_batch_tokens = micro_batch_tokens or _micro_batch_tokens(model, hardware)
        self.team.copy_weights(model)
        self.lanes = Lanes.suiting(model, hardware.device)
        self.optimisers = build_optimisers(model, settings, self.lanes.map)
        self.precision = MixedPrecision(hardware)

    def step(self, batch: TrainingBatch, rate: float, seed: tuple[int, ...]) -> dict[str, float]:
        """Returns each mean loss and the gradient's norm. A non-finite step changes nothing."""

        def work() -> dict[str, float]:
            losses = self.accumulate_gradients(batch, seed)
            self.precision.unscale(self.optimisers)
            norm = descend(self.model, self.optimisers, rate, self.settings.clip_norm)
            return losses | {"gradient_norm": norm}

        try:
            return self.lanes.run(work)
        except torch.OutOfMemoryError as error:
            lower = max(min(self.micro_batch_tokens, batch.tokens) // 2, 1)
            raise InputError(
                "The GPU ran out of memory. Free what else is on it, or run this again with "
                f"--micro-batch-tokens {lower} (in Python, micro_batch_tokens={lower})."
            ) from error

    def accumulate_gradients(self, batch: TrainingBatch, seed: tuple[int, ...]) -> dict[str, float]:
        """Each lane of each process takes its share of the parts. All end with the whole sum."""
        losses, targets = self.precision.applied_to(self.losses), batch.target_counts()

        def share(lane: int) -> dict[str, Tensor]:
            parts = self._parts(batch, seed, self.team.rank * len(self.lanes) + lane)
            with closing(parts):
                return accumulate_gradients(self.lanes.models[lane], losses, parts, targets)

        shares = self.lanes.map(share, range(len(self.lanes)))
        self.lanes.add_up_gradients()
        self.team.add_up_gradients(self.model)
        read = [torch.stack([each[name] for name in targets]).tolist() for each in shares]
        means = [sum(column) for column in zip(*read, strict=True)]
        return dict(zip(targets, self.team.add_up(means), strict=True))

    def _parts(
        self, batch: TrainingBatch, seed: tuple[int, ...], worker: int
    ) -> Generator[TrainingBatch, None, None]:
        workers, device = self.team.size * len(self.lanes), self.hardware.device
        # The lanes share one memory, so together they hold one micro-batch.
        wanted = min(round(batch.tokens * len(self.lanes) / self.micro_batch_tokens), len(batch))
        parts = max(math.ceil(wanted / workers), 1) * workers
        for part in range(worker, parts, workers):
            start, stop = (len(batch) * n // parts for n in (part, part + 1))
            # Dropout then depends on nothing that a checkpoint would have to hold.
            own_seed = int(np.random.SeedSequence([*seed, part]).generate_state(1)[0])
            if stop > start:
                with seeded_dropout(own_seed, device):
                    yield batch.select(slice(start, stop))

    def state(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        """The tensors themselves, where they are, and not copies."""
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for name, weight in self.model.named_parameters():
            for optimiser in self.optimisers:
                moments = optimiser.state.get(weight, {})
                tensors |= {f"optimiser/{name}/{key}": value for key, value in moments.items()}
        return tensors, self.precision.scaler.state_dict()

    def restore(self, tensors: dict[str, Tensor], scaler: dict[str, Any]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

        def copies(prefix: str) -> dict[str, Tensor]:
            """Not tied to their file, which will be replaced. PyTorch decides where "step" goes."""
            return {
                key: value.to("cpu" if key == "step" else self.hardware.device, copy=True)
                for key, value in under(prefix).items()
            }

        self.model.load_state_dict(under("model/"))
        names = {weight: name for name, weight in self.model.named_parameters()}
        for optimiser in self.optimisers:
            ordered = [weight for group in optimiser.param_groups for weight in group["params"]]
            moments = {n: copies(f"optimiser/{names[weight]}/") for n, weight in enumerate(ordered)}
            moments = {n: found for n, found in moments.items() if found}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        if scaler:
            self.precision.scaler.load_state_dict(scaler)


def _micro_batch_tokens(model: nn.Module, hardware: Hardware) -> int:
    """On a GPU, the largest power of two that fits beside the weights."""
    if hardware.device.type == "cpu":
        return CPU_MICRO_BATCH
    parameters = sum(weight.numel() for weight in model.parameters())
    outputs = sum(part.out_features for part in model.modules() if isinstance(part, nn.Linear))
    room = 0.8 * hardware.memory() - BYTES_PER_WEIGHT * parameters
    fitting = int(room / (1.5 * BYTES_PER_OUTPUT * outputs))  # A part may be half as large again.
    fewest, most = GPU_MICRO_BATCHES
    return 1 << (min(max(fitting, fewest), most).bit_length() - 1)
