"""What differs between a real GPU and the pretend one."""

import warnings
from contextlib import contextmanager, nullcontext
from functools import wraps

import pytest
import torch

from tests.devices import pretend

ON_A_GPU = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")]


@contextmanager
def synchronisations(device):
    """Gives a list which, afterwards, has a line for each time that the CPU waited."""
    if device.type == pretend.NAME:
        with pretend.counting_waits() as waits:
            yield waits
        return
    if device.type != "cuda":
        pytest.skip("only CUDA reports its synchronisations")
    waits = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield waits
        finally:
            torch.cuda.set_sync_debug_mode("default")
    waits += [f"{w.filename}:{w.lineno}" for w in caught if "synchronizing CUDA" in str(w.message)]


def allowing(precision, device):
    """Only CUDA trains in 16 bits by default."""
    if precision != "fp32" and device.type == "mps":
        pytest.skip("Apple's GPU trains in fp32")
    return nullcontext() if precision == "fp32" else pretend.as_cuda()


def answering_on(device, answer):
    """The same function, which leaves the tensors that it returns on the device."""

    def sent(value):
        if isinstance(value, torch.Tensor):
            return (value.float() if value.dtype == torch.float64 else value).to(device)
        return type(value)(map(sent, value)) if type(value) in (list, tuple) else value

    return wraps(answer)(lambda *arguments, **options: sent(answer(*arguments, **options)))
