"""The one rule that turns seeds into a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, variance

CONFIDENCE = 0.95
MIN_SEEDS = 3
# Identifiers, as in JSON. `wording.VERDICT_LABELS` has what is shown.
AGREES, DISAGREES, UNRESOLVED = "agrees", "disagrees", "not resolved at this scale"


@dataclass(frozen=True)
class Interval:
    """It covers the luck of the seed, and not that of the test examples."""

    mean: float
    low: float
    high: float


def mean_interval(values: Sequence[float]) -> Interval:
    """Student's. One value has no spread to go by."""
    if len(values) < 2:
        return Interval(values[0], -math.inf, math.inf)
    return _interval(fmean(values), variance(values) / len(values), len(values) - 1)


def gap_interval(first: Sequence[float], second: Sequence[float]) -> Interval:
    """Welch's, for the first mean less the second. It does not assume equal spreads."""
    gap = fmean(first) - fmean(second)
    if min(len(first), len(second)) < 2:
        return Interval(gap, -math.inf, math.inf)
    a, b = variance(first) / len(first), variance(second) / len(second)
    if a + b == 0:
        return Interval(gap, gap, gap)
    share = a / (a + b)
    freedom = 1 / (share**2 / (len(first) - 1) + (1 - share) ** 2 / (len(second) - 1))
    return _interval(gap, a + b, freedom)


def verdict(gap: Interval) -> str:
    """The gap is positive where it points the paper's way."""
    return AGREES if gap.low > 0 else DISAGREES if gap.high < 0 else UNRESOLVED


def _interval(mean: float, squared_error: float, freedom: float) -> Interval:
    from scipy.special import (
        stdtrit,
    )  # Slow to import, and a list of experiments has no use for it.

    reach = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * math.sqrt(squared_error)
    return Interval(mean, mean - reach, mean + reach)
