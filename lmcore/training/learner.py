"""The plain step of `step.py`, fitted to the hardware's memory, precision, cores and ranks."""

import math
from collections.abc import Generator
from contextlib import closing
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor, nn

from lmcore.hardware import Hardware
from lmcore.models.speedups.dropout import seeded_dropout
from lmcore.training.lanes import Lanes
from lmcore.training.optimisation import Optimisation
from lmcore.training.optimiser import build_optimisers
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

        return self.lanes.run(work)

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
        means = [sum(float(each[name]) for each in shares) for name in targets]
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
                    yield batch.select(slice(start, stop)).to(device)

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
