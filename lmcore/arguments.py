"""Takes arguments as a notebook holds them, and makes them plain once, at the public boundary.

Python's own numbers are left as they are, since a stored run's settings are compared with them.
"""

import inspect
import math
import os
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import wraps
from types import NoneType, UnionType
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin

from lmcore.errors import InputError, require_at_least

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_PATH, _WHOLE_NUMBERS = os.PathLike[str], (Sequence[int], tuple[int, ...])


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Each argument that is annotated as a number, a string or a path is one when it arrives."""
    signature = inspect.signature(function)

    @wraps(function)
    def call(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            bound = signature.bind(*arguments, **named)
        except TypeError:
            return function(*arguments, **named)  # For Python's own message, which names it.
        for name, value in bound.arguments.items():
            bound.arguments[name] = _fitted(name, value, signature.parameters[name].annotation)
        return function(*bound.args, **bound.kwargs)

    return call


def check_fields(settings: Any) -> None:
    """The same, for the fields of a frozen dataclass."""
    for field in fields(settings):
        value = _fitted(field.name, getattr(settings, field.name), field.type)
        object.__setattr__(settings, field.name, value)


def _fitted(name: str, value: Any, hint: Any) -> Any:
    options = set(get_args(hint)) if get_origin(hint) in (Union, UnionType) else {hint}
    if value is None and NoneType in options:
        return None
    options.discard(NoneType)
    if options.intersection(_WHOLE_NUMBERS):
        value = plain(value)
        if is_collection(value):
            return tuple(_whole(name, each) for each in value)
        return _whole(name, value) if int in options else (_whole(name, value),)
    if options == {int}:
        return _whole(name, value)
    if options == {float}:
        return _number(name, value, "a number")
    if options == {bool}:
        return plain(value)
    if options == {str} and not isinstance(value, str):
        raise refusal(name, "one string", value)
    if options == {str, _PATH} and not is_path(value):
        raise refusal(name, "a path", value)
    return value


def _number(name: str, given: Any, wanted: str) -> float:
    value = plain(given)
    if isinstance(value, str):
        with suppress(ValueError):
            value = parse_number(value)
    if not isinstance(value, int | float):
        raise refusal(name, wanted, given)
    return value


def _whole(name: str, given: Any) -> int:
    value = _number(name, given, "a whole number")
    # A large count, such as a third of the tokens, is often the result of a division.
    if isinstance(value, float) and (not math.isfinite(value) or (value % 1 and value < 1000)):
        raise refusal(name, "a whole number", given)
    return round(value)


def seed_numbers(seeds: int | Iterable[int], first: int = 0) -> list[int]:
    """From how many seeds there are, counting up from `first`, or from the seeds themselves."""
    numbers = range(first, first + seeds) if isinstance(seeds, int) else dict.fromkeys(seeds)
    require_at_least("The number of seeds", len(numbers), 1)
    require_at_least("The seed", min(numbers), 0)
    return list(numbers)


def parse_number(text: str) -> float:
    """As it is typed on a command line: 5000, 5,000, 5k, 20M or 1e-3."""
    scale = {"k": 10**3, "m": 10**6, "b": 10**9}.get(text[-1:].lower(), 1)
    return float((text if scale == 1 else text[:-1]).replace(",", "")) * scale


def refusal(name: str, wanted: str, given: Any) -> InputError:
    is_brief = given is None or isinstance(given, str | int | float | list | tuple)
    shown = reprlib.repr(given) if is_brief else f"a {type(given).__name__}"
    return InputError(f"`{name}` takes {wanted}, but it was given {shown}.")


def plain(value: Any) -> Any:
    """Python's own number or list, for one of NumPy's, pandas' or PyTorch's."""
    if isinstance(value, str | int) or not hasattr(value, "tolist"):
        return value
    return value.tolist()


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA or NaT."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_text(name: str, value: Any) -> str:
    """One cell of a column of texts. pandas reads an empty one as NaN, and "42" as a number."""
    value = "" if is_missing(value) else plain(value)
    if not isinstance(value, str | int | float):
        raise refusal(name, "texts", value)
    return str(value)


def as_texts(name: str, given: Any) -> list[str]:
    """One text, or a list, a Series or an array of them."""
    if isinstance(given, str):
        return [given]
    if isinstance(given, Mapping) or hasattr(given, "columns") or not is_collection(given):
        raise refusal(name, "texts, such as a list or one column of a table", given)
    values = list(plain(given))
    if values and all(isinstance(value, int) for value in values):
        raise refusal(name, "texts", values)
    return [as_text(name, value) for value in values]


def require_no_text(path: Any, remedy: str) -> None:
    """Refuse a text that was given in place of a file's name."""
    if not is_path(path):
        raise InputError(f"A {type(path).__name__} is not a file's name. {remedy}")
    # Unlike Path.exists, this does not raise for a name that is too long.
    if isinstance(path, str) and not os.path.exists(os.path.expanduser(path)):  # noqa: PTH110, PTH111
        suffix = path.rpartition(".")[2] if "." in path else ""
        if len(path.encode(errors="replace")) > 255 or not (suffix.isascii() and suffix.isalnum()):
            raise InputError(f"There is no file {path[:100]!r}: check the name. {remedy}")


def model_of(given: Any) -> Any:
    """The result of `pretrain` or `finetune` stands for the model that it made."""
    if not hasattr(given, "history"):
        return given
    return given.checkpoint if hasattr(given, "checkpoint") else given.model
