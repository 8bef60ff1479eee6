"""One optimiser step on one batch, however it is split over micro-batches and processes."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from lmcore.hardware import Hardware
from lmcore.training.optimiser import build_optimiser
from lmcore.training.pretrain.recipes import Optimisation
from lmcore.training.runs.distributed import Team


class TrainingBatch(Protocol):
    def __len__(self) -> int: ...
    @property
    def tokens(self) -> int: ...
    def target_counts(self) -> dict[str, int]:
        """For each loss, how many terms its mean is over."""

    def select(self, rows: slice) -> Self: ...
    def to(self, device: torch.device) -> Self: ...


SummedLosses = Callable[[Any, Any], dict[str, Tensor]]  # (model, batch) to each loss's sum.


class _ModelWithLosses(nn.Module):
    """DistributedDataParallel only follows work that is done inside `forward`."""

    def __init__(self, model: nn.Module, losses: SummedLosses) -> None:
        super().__init__()
        self.model, self.losses = model, losses

    def forward(self, batch: TrainingBatch) -> dict[str, Tensor]:
        return self.losses(self.model, batch)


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
        self.model = model.to(hardware.device).train()
        self.settings, self.hardware, self.team = settings, hardware, team or Team(hardware.device)
        self.micro_batch_tokens = micro_batch_tokens or _micro_batch_tokens(model, hardware)
        self.optimiser = build_optimiser(model, settings)
        # fp16 rounds small gradients to zero, so the loss is scaled up and the gradients back down.
        self.scaler = torch.GradScaler(hardware.device.type, enabled=hardware.precision == "fp16")
        self.runner: nn.Module = _ModelWithLosses(model, losses)
        if self.team.size > 1:
            self.runner = DistributedDataParallel(self.runner)

    def step(self, batch: TrainingBatch, rate: float, seed: tuple[int, ...]) -> dict[str, float]:
        """Returns each mean loss and the gradient's norm. A non-finite step changes nothing."""
        losses = self.accumulate_gradients(batch, seed)
        self.scaler.unscale_(self.optimiser)
        weights = [weight for weight in self.model.parameters() if weight.grad is not None]
        norm = nn.utils.get_total_norm([w.grad for w in weights if w.grad is not None])
        if self.settings.clip_norm is not None and norm > self.settings.clip_norm:
            nn.utils.clip_grads_with_norm_(weights, self.settings.clip_norm, norm)
        for group in self.optimiser.param_groups:
            group["lr"] = rate * group["rate_share"]
        if norm.isfinite():
            self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()
        return losses | {"gradient_norm": float(norm)}

    def accumulate_gradients(self, batch: TrainingBatch, seed: tuple[int, ...]) -> dict[str, float]:
        """Each part's sum is divided by the whole batch's count. A mean of means would be wrong."""
        counts = {name: max(count, 1) for name, count in batch.target_counts().items()}
        team = self.team
        rounds = math.ceil(
            min(round(batch.tokens / self.micro_batch_tokens), len(batch)) / team.size
        )
        parts = max(rounds, 1) * team.size
        totals = torch.zeros(len(counts), device=self.hardware.device)
        for part in range(team.rank, parts, team.size):
            start, stop = (len(batch) * n // parts for n in (part, part + 1))
            # A process that has no rows must still take part, so it weighs a spare row by zero.
            micro_batch = batch.select(slice(start, max(stop, start + 1))).to(self.hardware.device)
            # Dropout then depends on nothing that a checkpoint would have to hold.
            self._seed(int(np.random.SeedSequence([*seed, part]).generate_state(1)[0]))
            with self._sharing_gradients(part + team.size >= parts):
                with self.hardware.autocast():
                    sums = self.runner(micro_batch)
                means = torch.stack([sums[name].float() / counts[name] for name in counts])
                means = means * (stop > start)
                # DistributedDataParallel averages over the processes, and we want their sum.
                self.scaler.scale(means.sum() * team.size).backward()
            totals += means.detach()
        return dict(zip(counts, team.add_up(totals.tolist()), strict=True))

    def state(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for name, weight in self.model.named_parameters():
            moments = self.optimiser.state.get(weight, {})
            tensors |= {f"optimiser/{name}/{key}": value for key, value in moments.items()}
        on_cpu = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
        return on_cpu, self.scaler.state_dict()

    def restore(self, tensors: dict[str, Tensor], scaler: dict[str, Any]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

        self.model.load_state_dict(under("model/"))
        names = {weight: name for name, weight in self.model.named_parameters()}
        ordered = [weight for group in self.optimiser.param_groups for weight in group["params"]]
        moments = {n: under(f"optimiser/{names[weight]}/") for n, weight in enumerate(ordered)}
        moments = {n: found for n, found in moments.items() if found}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        if scaler:
            self.scaler.load_state_dict(scaler)

    def _seed(self, seed: int) -> None:
        if self.hardware.device.type == "cpu":  # torch.manual_seed would visit every backend.
            torch.default_generator.manual_seed(seed)
        else:
            torch.manual_seed(seed)

    def _sharing_gradients(self, is_last_part: bool) -> Any:
        if isinstance(self.runner, DistributedDataParallel) and not is_last_part:
            return self.runner.no_sync()
        return nullcontext()


def _micro_batch_tokens(model: nn.Module, hardware: Hardware) -> int:
    """As many as keep a CPU's activations near its cache, or fit a 16 GB GPU."""
    if hardware.device.type != "cuda":
        return 2048
    parameters = sum(weight.numel() for weight in model.parameters())
    return 32_768 if parameters < 3e7 else 8192 if parameters < 2e8 else 2048
