"""Keeps a GPU busy. Whatever decides a shape is worked out on the CPU, and then sent over.

A GPU runs behind the program, working through a queue. To ask it how many tokens are real is to
wait until that queue is empty, and so is an ordinary copy to it.
"""

import torch
from jaxtyping import Bool
from torch import Tensor


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """`tensor.to(device)`, which joins the queue and does not wait for it."""
    if tensor.device.type != "cpu" or device.type in ("cpu", "mps"):
        return tensor.to(device)  # Apple's GPU might read the tensor after it has been freed.
    staged = tensor.contiguous().pin_memory() if device.type == "cuda" else tensor
    return staged.to(device, non_blocking=True)


def pick(values: Tensor, chosen: Bool[Tensor, "..."]) -> Tensor:
    """`values[chosen]`, with the counting done where `chosen` is."""
    rows = send(chosen.flatten().nonzero().squeeze(1), values.device)
    return values.flatten(0, chosen.ndim - 1).index_select(0, rows)
