"""The optimiser's settings, and how its rate moves. Importing this does not import PyTorch."""

import math
from dataclasses import dataclass
from typing import Literal

from lmcore.arguments import check_fields
from lmcore.errors import InputError, require_at_least, require_choice

SCHEDULES = ("gpt1-cosine", "gpt1-linear", "bert-linear", "linear", "course", "triangle")
ADAM_VARIANTS = ("pytorch", "gpt1", "bert", "fairseq")


@dataclass(frozen=True, kw_only=True)
class Optimisation:
    """Adam with decoupled weight decay, and how its rate moves over a run.

    learning_rate: the rate at the peak of the schedule.
    warmup: the share of the run in which the rate rises, so that a short run keeps the shape.
    schedule: "linear", a paper's ("gpt1-cosine", "gpt1-linear", "bert-linear"), "course" (rise,
        hold and fall) or "triangle" (a short rise and a long fall).
    betas: how slowly Adam's averages of the gradient and of its square change.
    eps: what Adam adds to its denominator.
    weight_decay: the share of each weight that a step removes, before the rate multiplies it.
    clip_norm: a gradient with a larger norm is scaled down to this. None never clips.
    adam: PyTorch's AdamW, or Adam as one of the papers' programs computed it.
    """

    learning_rate: float
    warmup: float  # As a share of the run, so that a shorter run keeps the schedule's shape.
    schedule: str = "linear"
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-6
    weight_decay: float = 0.01
    decay_vectors: bool = False  # Whether biases and LayerNorm gains are decayed too.
    clip_norm: float | None = 1.0
    adam: Literal["pytorch", "gpt1", "bert", "fairseq"] = "pytorch"
    pooler_rate: float = 1.0  # The share of the rate that the pooler and next-sentence head get.
    muon_rate: float = 0.0  # Above 0, Muon moves the inner matrices, at this multiple of the rate.
    head_rate: float = 1.0  # The multiple of the rate that a task's new head gets.

    def __post_init__(self) -> None:
        check_fields(self)
        require_choice("schedule", self.schedule, SCHEDULES)
        require_choice("variant of Adam", self.adam, ADAM_VARIANTS)
        if not 0 < self.learning_rate < math.inf:
            raise InputError(f"The learning rate must be above 0, but it is {self.learning_rate}.")
        require_at_least("muon_rate", self.muon_rate, 0)
        require_at_least("head_rate", self.head_rate, 0)
        if not 0 <= self.warmup < 1:
            raise InputError(f"warmup is a share of the run, from 0 to below 1, not {self.warmup}.")

    def rate(self, step: int, steps: int) -> float:
        """The learning rate after `step` of `steps` steps are complete.

        step: how many steps are complete.
        steps: how many the run has.
        """
        if steps == 1:  # The papers' schedules start from 0, and this run would learn nothing.
            return self.learning_rate
        x, w = step / steps, self.warmup
        rising = x / w if x < w else 1.0
        factors = {
            "gpt1-cosine": rising if x < w else 0.5 * (1 + math.cos(math.pi * x)),
            "gpt1-linear": rising * (1 - x),
            "bert-linear": rising if x < w else 1 - x,
            "linear": rising if x < w else (1 - x) / (1 - w),
            # Rise, hold, and fall over the last 60%. A post-norm model that is warmed up in under
            # 100 steps tends to collapse, so a short run gives a larger share to the rise.
            "course": min(1.0, (step + 1) / max(w * steps, min(100, 0.3 * steps)), (1 - x) / 0.6),
            # Muon, or a model that is trained already, is safe after a short rise.
            "triangle": min(1.0, (step + 1) / max(w * steps, min(30, 0.3 * steps)), (1 - x) / 0.9),
        }
        return self.learning_rate * factors[self.schedule]
