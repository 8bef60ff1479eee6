"""Weights in PyTorch's older format, a pickle, are fetched and opened only when the user asks.

Importing this does not import PyTorch.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from lmcore.errors import InputError

_allowed = ContextVar("pickles_allowed", default=False)


@contextmanager
def allowing_pickles(allow: bool) -> Iterator[None]:
    """The user's consent, for whatever is opened meanwhile. False leaves things as they are."""
    before = _allowed.set(allow or _allowed.get())
    try:
        yield
    finally:
        _allowed.reset(before)


def require_consent(source: object) -> None:
    if not _allowed.get():
        raise InputError(
            f"{source} has no model.safetensors, only pytorch_model.bin. A pickle can run code, so "
            "it is never opened unasked. If you trust its source, add --allow-pickle, or pass "
            "allow_pickle=True to lmcore.load or lmcore.load_finetuned."
        )
