"""Runs a reader's module on its own device, and compares what comes out with what should."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from lmcore.assignments.checks.weights import Weights, count_weights
from lmcore.exercises.checking import Mistake, require, rule_out
from lmcore.messages import Message

# Of the largest value. Rounding stays well below it, and the two forms of GELU differ by more.
TOLERANCE = 2e-5


@dataclass(frozen=True)
class Case:
    module: nn.Module
    inputs: tuple[Tensor, ...]
    expected: Callable[..., Any]  # Takes the inputs, and `mistake`.
    unset: tuple[str, ...]  # The parameters that loading left as they were.
    is_real: Tensor | None = None  # Nothing is asked of the outputs at padding.


def load_weights(
    module: Any, weights: Weights, load: Callable[[], None] | None = None
) -> tuple[str, ...]:
    """Load the weights, and name the parameters that this did not change."""
    name = type(module).__name__
    require(isinstance(module, nn.Module), "{name} must be a subclass of nn.Module.", name=name)
    require(
        hasattr(module, "load"),
        "{name} needs a load method. The check gives it weights.",
        name=name,
    )
    before = {key: value.detach().clone() for key, value in module.named_parameters()}
    if load is None:
        module.load(copy.deepcopy(weights))
    else:
        load()
    yours = sum(value.numel() for value in module.parameters())
    ours = count_weights(weights)
    counts = {"name": name, "yours": yours, "ours": ours}
    require(
        yours <= ours,
        "{name} has {yours:,} parameters, and should have {ours:,}. Look for a layer too "
        "many, or an output layer that does not share the token table.",
        **counts,
    )
    require(
        yours >= ours,
        "{name} has {yours:,} parameters, and should have {ours:,}. Look for a missing "
        "bias, a list that is not an nn.ModuleList, or a tensor that is not an "
        "nn.Parameter.",
        **counts,
    )
    return tuple(
        key
        for key, value in module.named_parameters()
        if key in before and torch.equal(value.detach().cpu(), before[key].cpu())
    )


def device_of(module: nn.Module) -> torch.device:
    return next(module.parameters()).device


def outputs(module: nn.Module, inputs: Sequence[Tensor], right: list[Tensor]) -> list[Tensor]:
    """What the module gives, which must have the shapes of `right`."""
    with torch.no_grad():
        given = _listed(module.eval()(*(each.clone().to(device_of(module)) for each in inputs)))
    require(
        all(isinstance(each, Tensor) for each in given),
        "forward must return tensors. Is its `return` missing?",
    )
    found, shapes = ([list(each.shape) for each in results] for results in (given, right))
    require(
        found == shapes,
        "forward gives results of the shapes {found}, and not {shapes}.",
        found=found,
        shapes=shapes,
    )
    return [each.cpu().float() for each in given]


def compare(cases: Sequence[Case], known: Mapping[str, str], tolerance: float = TOLERANCE) -> str:
    """`known` has a hint for each mistake that the cases' `expected` can make."""

    def expected(mistake: str) -> list[list[Tensor]]:
        return [_listed(case.expected(*case.inputs, mistake=mistake)) for case in cases]

    def flat(results: list[list[Tensor]]) -> list[Tensor]:
        return [
            each[case.is_real] if _is_per_token(each, case.is_real) else each
            for case, result in zip(cases, results, strict=True)
            for each in result
        ]

    right = expected("")
    given = flat([outputs(c.module, c.inputs, each) for c, each in zip(cases, right, strict=True)])
    if (gap := largest_gap(given, flat(right))) <= tolerance:
        return Message("Correct, on all {count} cases.", count=len(cases))
    rule_out(known, lambda mistake: largest_gap(given, flat(expected(mistake))) <= tolerance)
    unset = ", ".join(cases[0].unset[:4])
    require(not unset, "Loading does not set these parameters: {unset}.", unset=unset)
    require(gap < torch.inf, "The result has NaN in it. Is there a query that may see no key?")
    raise Mistake(
        Message(
            "The shapes are right, but a value is off by {gap:.2%} of the largest. Check the "
            "earlier steps, then follow the equations line by line, and see that each weight "
            "is in its place.",
            gap=gap,
        )
    )


def require_gradient(loss: Callable[..., Any], case: tuple[Any, ...]) -> None:
    """The case's tensors of floats are the logits of two heads."""
    logits = [t.requires_grad_() for t in case if isinstance(t, Tensor) and t.is_floating_point()]
    if getattr(result := loss(*case), "requires_grad", False):
        result.backward()
    is_right = all(each.grad is not None for each in logits)
    require(is_right, "The gradient can't reach both heads. Do not call item() or detach().")


def largest_gap(given: Sequence[Tensor], right: Sequence[Tensor]) -> float:
    """As a share of the largest value. NaN agrees only with NaN."""
    gaps = [0.0]
    for yours, ours in zip(given, right, strict=True):
        if not torch.equal(yours.isnan(), ours.isnan()):
            return torch.inf
        largest = ours.nan_to_num().abs().max().clamp(min=1e-30)
        gaps.append(float((yours - ours).nan_to_num().abs().max() / largest))
    return max(gaps)


def _is_per_token(result: Tensor, is_real: Tensor | None) -> bool:
    return is_real is not None and result.ndim == is_real.ndim + 1


def _listed(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]
