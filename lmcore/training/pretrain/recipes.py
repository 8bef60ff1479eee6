"""Training settings: the papers' own, and the course's. Importing this does not import PyTorch."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, Literal

from lmcore.errors import InputError, require_at_least, require_choice

SCHEDULES = ("gpt1-cosine", "gpt1-linear", "bert-linear", "linear", "course")
ADAM_VARIANTS = ("pytorch", "gpt1", "bert", "fairseq")


@dataclass(frozen=True, kw_only=True)
class Optimisation:
    """Adam with decoupled weight decay, and how its rate moves over a run."""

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

    def __post_init__(self) -> None:
        require_choice("schedule", self.schedule, SCHEDULES)
        require_choice("variant of Adam", self.adam, ADAM_VARIANTS)
        if not 0 < self.learning_rate < math.inf:
            raise InputError(f"The learning rate must be above 0, but it is {self.learning_rate}.")
        if not 0 <= self.warmup < 1:
            raise InputError(f"warmup is a share of the run, from 0 to below 1, not {self.warmup}.")

    def rate(self, step: int, steps: int) -> float:
        """The learning rate after `step` of `steps` steps are complete."""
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
        }
        return self.learning_rate * factors[self.schedule]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a model is pre-trained."""

    optimisation: Optimisation
    tokens: int
    batch_size: int  # Sequences of the last length. Shorter ones come in greater numbers.
    lengths: tuple[int, ...]
    length_shares: tuple[float, ...] | None = None  # Of the run. None gives each the same.
    vocab_size: int
    dropout: float
    head_start: bool = False  # See `lmcore.training.pretrain.head_start`.

    def __post_init__(self) -> None:
        require_at_least("The number of tokens", self.tokens, 1)
        require_at_least("The batch size", self.batch_size, 1)
        if not self.lengths or any(a >= b for a, b in pairwise(self.lengths)):
            raise InputError(f"The lengths must grow, as in 32,128, but they are {self.lengths}.")
        require_at_least("The sequence length", self.lengths[0], 8)
        shares = self.length_shares
        if shares and (len(shares) != len(self.lengths) or not math.isclose(sum(shares), 1)):
            raise InputError("length_shares needs one share for each length, adding up to 1.")

    @property
    def tokens_per_step(self) -> int:
        return self.batch_size * self.lengths[-1]

    @property
    def steps(self) -> int:
        return math.ceil(self.tokens / self.tokens_per_step)

    def length_at(self, step: int) -> int:
        shares = self.length_shares or [1 / len(self.lengths)] * len(self.lengths)
        passed = sum(step >= round(end * self.steps) for end in accumulate(shares[:-1]))
        return self.lengths[-1] if step == self.steps - 1 else self.lengths[passed]


_ROBERTA = Recipe(
    optimisation=Optimisation(
        learning_rate=6e-4,
        warmup=24_000 / 500_000,
        betas=(0.9, 0.98),
        decay_vectors=True,
        clip_norm=None,
        adam="fairseq",
    ),
    tokens=500_000 * 8192 * 512,
    batch_size=8192,
    lengths=(512,),
    vocab_size=50_265,
    dropout=0.1,
)
_GPT1_TOKENS = 100 * 1_000_000_000  # 100 epochs; the paper gives no token count for one of them.
PAPER_RECIPES = {
    "gpt1": Recipe(
        optimisation=Optimisation(
            learning_rate=2.5e-4,
            warmup=2_000 * 64 * 512 / _GPT1_TOKENS,
            schedule="gpt1-cosine",
            eps=1e-8,
            adam="gpt1",
        ),
        tokens=_GPT1_TOKENS,
        batch_size=64,
        lengths=(512,),
        vocab_size=40_478,
        dropout=0.1,
    ),
    "bert": Recipe(
        optimisation=Optimisation(
            learning_rate=1e-4, warmup=10_000 / 1_000_000, schedule="bert-linear", adam="bert"
        ),
        tokens=1_000_000 * 256 * 512,
        batch_size=256,
        lengths=(128, 512),
        length_shares=(0.9, 0.1),
        vocab_size=30_522,
        dropout=0.1,
    ),
    "roberta-base": _ROBERTA,
    "roberta-large": replace(
        _ROBERTA,
        optimisation=replace(_ROBERTA.optimisation, learning_rate=4e-4, warmup=30_000 / 500_000),
    ),
}
RECIPE_NAMES = ("course", *PAPER_RECIPES)

# Peak rate, tokens, batch size and vocabulary. The two large rows are untuned starting points.
_COURSE_SIZES = {
    "tiny": (3e-3, 6_000_000, 16, 4096),
    "mini": (2e-3, 20_000_000, 32, 8192),
    "small": (1.5e-3, 50_000_000, 32, 8192),
    "base": (3e-4, 500_000_000, 128, 32_768),
    "large": (1.5e-4, 1_000_000_000, 256, 32_768),
}


def course_recipe(family: str, size: str) -> Recipe:
    """Settings that make a small model learn context in minutes."""
    require_choice("size", size, list(_COURSE_SIZES))
    rate, tokens, batch_size, vocab_size = _COURSE_SIZES[size]
    recipe = Recipe(
        optimisation=Optimisation(
            learning_rate=rate, warmup=0.04, schedule="course", betas=(0.9, 0.98)
        ),
        # Every token is a target for a GPT, so it needs fewer, and each costs more.
        tokens=max(tokens // 2, 4_500_000) if family == "gpt" else tokens,
        batch_size=batch_size,
        lengths=(32, 64, 128),
        vocab_size=vocab_size,
        dropout=0.0,  # A run this short has no time to overfit.
        head_start=True,
    )
    if family != "bert":
        return recipe
    # Next-sentence prediction has one noisy target in a whole sequence, and two short spans say
    # little about each other. At the full rate its head learns only to ignore its input.
    return replace(
        recipe,
        optimisation=replace(recipe.optimisation, pooler_rate=0.1),
        tokens=max(tokens, 14_000_000),
        batch_size=max(batch_size, 32),
        lengths=(128,),
    )


def choose_recipe(recipe: str | Recipe, family: str, size: str, **changes: Any) -> Recipe:
    """A named recipe, with each of the `changes` that is not None."""
    if isinstance(recipe, str):
        require_choice("recipe", recipe, RECIPE_NAMES)
        recipe = course_recipe(family, size) if recipe == "course" else PAPER_RECIPES[recipe]
    changes = {name: value for name, value in changes.items() if value is not None}
    if "learning_rate" in changes:
        rate = changes.pop("learning_rate")
        changes["optimisation"] = replace(recipe.optimisation, learning_rate=rate)
    if "lengths" in changes:
        changes["lengths"] = tuple(changes["lengths"])
        if len(changes["lengths"]) != len(recipe.lengths):
            changes["length_shares"] = None
    return replace(recipe, **changes)
