"""Judges an answer by what it computes, so that any correct way of writing it passes.

The chapters' exercises and the assignments' steps both use it. A check says what it tried, or
raises `Mistake`, and `judge` turns either into feedback.
"""

import copy
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lmcore.messages import Message, translate
from lmcore.models.custom import seeded

Function = Callable[..., Any]
Names = Mapping[str, Any]
LONGEST_QUOTE, LONGEST_ERROR = 300, 400
_PACKAGES = str(Path(torch.__file__).parent), str(Path(__file__).parents[1])


@dataclass(frozen=True)
class Feedback:
    correct: bool
    message: str

    def __bool__(self) -> bool:
        return self.correct

    def __repr__(self) -> str:
        return f"{'✓' if self.correct else '✗'} {translate(self.message)}"


class Mistake(Exception):
    """Its message is a hint."""


def require(condition: object, hint: str, /, **values: object) -> None:
    """The hint is translated, as a `Message` is, with the values in its placeholders."""
    if not condition:
        raise Mistake(Message(hint, **values))


def hints(**by_mistake: str) -> dict[str, str]:
    """A hint for each mistake that a model answer can make. They are translated."""
    return {mistake: Message(hint) for mistake, hint in by_mistake.items()}


def answer(names: Names, name: str) -> Any:
    """A step's class or function, from among the names that a reader has defined."""
    found = names.get(name)
    require(callable(found), "There is no {name} yet. Write it, save, and check again.", name=name)
    package = str(getattr(found, "__module__", "")).partition(".")[0]
    require(package != "lmcore", "{name} is imported from lmcore. Write your own.", name=name)
    return found


def rule_out(known: Mapping[str, str], agrees_with: Callable[[str], bool]) -> None:
    """A wrong answer that agrees with a known mistake on every case gets that mistake's hint."""
    for mistake, hint in known.items():
        if agrees_with(mistake):
            raise Mistake(hint)


def judge(check: Callable[..., str], *arguments: Any) -> Feedback:
    """The same answer gets the same feedback, and the reader's random numbers are left alone."""
    # The reader's notebook may have another default device, or no gradients.
    on_cpu = nullcontext() if torch.empty(0).is_cpu else torch.device("cpu")  # It slows every call.
    with seeded(0), on_cpu, torch.enable_grad():
        try:
            return Feedback(True, check(*arguments))
        except Mistake as mistake:
            return Feedback(False, mistake.args[0])
        except (Exception, SystemExit) as error:  # Whatever the reader's code raises is feedback.
            return Feedback(False, _explained(error))


def _explained(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    yours = [frame for frame in frames if not frame.filename.startswith(_PACKAGES)]
    reason = " ".join(f"{type(error).__name__}: {error}".split())[:LONGEST_ERROR].rstrip(".:")
    if not yours:
        return Message("Using it as its outline describes raises {reason}.", reason=reason)
    place = {"name": yours[-1].name, "line": yours[-1].lineno}
    if isinstance(error, NotImplementedError):
        return Message("{name}, at line {line}, is not written yet.", **place)
    return Message("{name}, at line {line}, raises {reason}.", reason=reason, **place)


@dataclass(frozen=True)
class Exercise:
    """`model(*case)` is right, and `model(*case, mistake=name)` makes the mistake of that name."""

    model: Function
    cases: Callable[[], Sequence[tuple[Any, ...]]]
    hints: dict[str, Any]
    summary: Function  # What is compared, where results are random.
    tolerance: float
    # For an answer whose results are right: it raises `Mistake` if its way of getting them is not.
    further_check: Callable[[Function], None]

    def check(self, answer: Function) -> str:
        require(callable(answer), "Pass the function itself, without calling it.")
        cases = self.cases()
        given = [self._result(answer, case) for case in cases]

        def expected(mistake: str) -> list[Any]:
            results = (self.model(*copy.deepcopy(case), mistake=mistake) for case in cases)
            return [as_plain(self.summary(result)) for result in results]

        for case, yours, ours in zip(cases, given, expected(""), strict=True):
            if not self._same(yours, ours):
                rule_out(self.hints, lambda mistake: self._same(given, expected(mistake)))
                quotes = {"case": _quote(case), "yours": _quote(yours), "ours": _quote(ours)}
                raise Mistake(Message("On {case} it gives {yours}, not {ours}.", **quotes))
        self.further_check(answer)
        return Message("Correct, on all {count} cases.", count=len(cases))

    def _result(self, answer: Function, case: tuple[Any, ...]) -> Any:
        try:
            result = answer(*copy.deepcopy(case))
            if result is not None and result is not ...:
                return as_plain(self.summary(result))
        except NotImplementedError:
            pass
        except Exception as error:
            hint = Message("On {case} it raises {error!r}.", case=_quote(case), error=error)
            raise Mistake(hint) from None
        raise Mistake(Message("It returns nothing yet. Write your answer, and rerun."))

    def _same(self, first: Any, second: Any) -> bool:
        if isinstance(first, list) and isinstance(second, list):
            return len(first) == len(second) and all(map(self._same, first, second))
        if isinstance(first, int | float) and isinstance(second, float):
            return bool(np.isclose(first, second, 1e-5, self.tolerance, equal_nan=True))
        return bool(first == second)


def exercise(
    cases: Callable[[], Sequence[tuple[Any, ...]]],
    summary: Function = lambda result: result,
    tolerance: float = 1e-4,
    further_check: Callable[[Function], None] = lambda answer: None,
    **by_mistake: str,
) -> Callable[[Function], Exercise]:
    """Makes an `Exercise` of the model answer below it. Each other keyword is a mistake's hint."""
    return lambda model: Exercise(
        model, cases, hints(**by_mistake), summary, tolerance, further_check
    )


def random_tensors(*shapes: tuple[int, ...]) -> tuple[torch.Tensor, ...]:
    generator = torch.Generator().manual_seed(0)
    return tuple(torch.randn(shape, generator=generator) for shape in shapes)


def as_plain(value: Any) -> Any:
    """Tensors, arrays, tuples and lists all count as the same."""
    if isinstance(value, torch.Tensor | np.ndarray | np.generic):
        return value.tolist()
    return list(map(as_plain, value)) if isinstance(value, list | tuple | range) else value


def _by_shape(value: Any) -> str:
    is_tensor = isinstance(value, torch.Tensor)
    return f"<tensor {list(value.shape)}>" if is_tensor else " ".join(repr(value).split())


def _quote(value: Any) -> str:
    text = " ".join(repr(value).split())
    if len(text) > LONGEST_QUOTE and isinstance(value, tuple):
        # The first tensor's numbers would crowd out the other arguments.
        text = f"({', '.join(map(_by_shape, value))})"
    return text[:LONGEST_QUOTE] + "…" * (len(text) > LONGEST_QUOTE)
