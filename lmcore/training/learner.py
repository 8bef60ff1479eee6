"""The plain step of `step.py`, fitted to the hardware: its memory, precision and processes."""

import math
from collections.abc import Iterator
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor, nn

from lmcore.hardware import Hardware
from lmcore.training.optimisation import Optimisation
from lmcore.training.optimiser import build_optimiser
from lmcore.training.precision import MixedPrecision
from lmcore.training.runs.distributed import Team
from lmcore.training.step import SummedLosses, accumulate_gradients, descend


class TrainingBatch(Protocol):
    def __len__(self) -> int: ...
    @property
    def tokens(self) -> int: ...
    def target_counts(self) -> dict[str, int]:
        """For each loss, how many terms its mean is over."""

    def select(self, rows: slice) -> Self: ...
    def to(self, device: torch.device) -> Self: ...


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
        self.optimisers = [build_optimiser(model, settings)]
        self.precision = MixedPrecision(hardware)
        self.team.copy_weights(model)

    def step(self, batch: TrainingBatch, rate: float, seed: tuple[int, ...]) -> dict[str, float]:
        """Returns each mean loss and the gradient's norm. A non-finite step changes nothing."""
        losses = self.accumulate_gradients(batch, seed)
        self.precision.unscale(self.optimisers)
        norm = descend(self.model, self.optimisers, rate, self.settings.clip_norm)
        return losses | {"gradient_norm": norm}

    def accumulate_gradients(self, batch: TrainingBatch, seed: tuple[int, ...]) -> dict[str, float]:
        """Each process takes its share of the parts, and all end with the whole gradient."""
        losses, parts = self.precision.applied_to(self.losses), self._parts(batch, seed)
        means = accumulate_gradients(self.model, losses, parts, batch.target_counts())
        self.team.add_up_gradients(self.model)
        return dict(zip(means, self.team.add_up(list(map(float, means.values()))), strict=True))

    def _parts(self, batch: TrainingBatch, seed: tuple[int, ...]) -> Iterator[TrainingBatch]:
        team, wanted = self.team, min(round(batch.tokens / self.micro_batch_tokens), len(batch))
        parts = max(math.ceil(wanted / team.size), 1) * team.size
        for part in range(team.rank, parts, team.size):
            start, stop = (len(batch) * n // parts for n in (part, part + 1))
            if stop > start:
                # Dropout then depends on nothing that a checkpoint would have to hold.
                self._seed(int(np.random.SeedSequence([*seed, part]).generate_state(1)[0]))
                yield batch.select(slice(start, stop)).to(self.hardware.device)

    def _seed(self, seed: int) -> None:
        if self.hardware.device.type == "cpu":  # torch.manual_seed would visit every backend.
            torch.default_generator.manual_seed(seed)
        else:
            torch.manual_seed(seed)

    def state(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for name, weight in self.model.named_parameters():
            for optimiser in self.optimisers:
                moments = optimiser.state.get(weight, {})
                tensors |= {f"optimiser/{name}/{key}": value for key, value in moments.items()}
        on_cpu = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
        return on_cpu, self.precision.scaler.state_dict()

    def restore(self, tensors: dict[str, Tensor], scaler: dict[str, Any]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

        self.model.load_state_dict(under("model/"))
        names = {weight: name for name, weight in self.model.named_parameters()}
        for optimiser in self.optimisers:
            ordered = [weight for group in optimiser.param_groups for weight in group["params"]]
            moments = {n: under(f"optimiser/{names[weight]}/") for n, weight in enumerate(ordered)}
            moments = {n: found for n, found in moments.items() if found}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        if scaler:
            self.precision.scaler.load_state_dict(scaler)


def _micro_batch_tokens(model: nn.Module, hardware: Hardware) -> int:
    """As many as keep a CPU's activations near its cache, or fit a 16 GB GPU."""
    if hardware.device.type != "cuda":
        return 2048
    parameters = sum(weight.numel() for weight in model.parameters())
    return 32_768 if parameters < 3e7 else 8192 if parameters < 2e8 else 2048
