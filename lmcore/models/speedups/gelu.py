"""GPT-1's form of GELU, written with a sigmoid. On a CPU, PyTorch's tanh is four times slower."""

import math
from typing import Any

import torch
from torch import Tensor, nn

# (1 + tanh(u)) / 2 is sigmoid(2u), and here 2u is LINEAR x + CUBIC x³.
LINEAR = 2 * math.sqrt(2 / math.pi)
CUBIC = 0.044715 * LINEAR


class TanhGELU(nn.GELU):
    def __init__(self) -> None:
        super().__init__(approximate="tanh")

    def forward(self, input: Tensor) -> Tensor:
        if input.device.type != "cpu" or input.dtype != torch.float32 or input.numel() < 2**14:
            return super().forward(input)  # One operation rounds less, and starts sooner.
        output: Tensor = _BySigmoid.apply(input)  # type: ignore[no-untyped-call]
        return output


class _BySigmoid(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        gate = torch.addcmul(x.new_tensor(LINEAR), x, x, value=CUBIC).mul_(x).sigmoid_()
        output = gate * x
        if ctx.needs_input_grad[0]:  # The slope is all that the backward pass needs.
            inner = torch.addcmul(x.new_tensor(LINEAR), x, x, value=3 * CUBIC).mul_(output)
            ctx.save_for_backward(gate.lerp_(x.new_ones(()), inner))
        return output

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> Tensor:
        gradient: Tensor = upstream[0] * ctx.saved_tensors[0]
        return gradient
