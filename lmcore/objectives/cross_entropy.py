"""Cross-entropy over a vocabulary: the plain form, and one that never holds all the logits."""

from typing import Any

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor

from lmcore.objectives.masking import IGNORE

# Logits held at once. On a CPU they should stay in the cache; a GPU wants few, large launches.
CPU_CHUNK_LOGITS = 2**21
GPU_CHUNK_LOGITS = 2**26
MIN_CHUNK_ROWS = 256  # Each chunk rereads the whole table, which fewer rows would not repay.
CPU_PIECE = 2**19  # The softmax takes a chunk in pieces of about this many numbers.


def token_loss(
    logits: Float[Tensor, "... vocabulary"], labels: Int[Tensor, "..."]
) -> Float[Tensor, ""]:
    """The mean of -log p(label) over the scored positions, and 0 if there are none."""
    scored = labels != IGNORE
    total = F.cross_entropy(logits[scored].float(), labels[scored], reduction="sum")
    return total / scored.sum().clamp(min=1)


def chunked_cross_entropy(
    hidden: Float[Tensor, "targets width"],
    weight: Float[Tensor, "vocabulary width"],
    bias: Float[Tensor, " vocabulary"] | None,
    labels: Int[Tensor, " targets"],
    shares: Float[Tensor, " targets"] | None = None,
) -> Float[Tensor, ""]:
    """Equals `F.cross_entropy(F.linear(hidden, weight, bias), labels, reduction="sum")`.

    With `shares`, each target's loss is multiplied by its share before the sum.
    """
    device = hidden.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype
    learning = torch.is_grad_enabled()
    with torch.autocast(device, enabled=False):
        inputs = hidden, weight, bias, labels, shares
        loss: Tensor = _ChunkedCrossEntropy.apply(*inputs, dtype, learning)  # type: ignore[no-untyped-call]
    return loss


class _ChunkedCrossEntropy(torch.autograd.Function):
    """The gradient at the logits is softmax minus one-hot, so a chunk can be finished at once."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        labels: Tensor,
        shares: Tensor | None,
        dtype: torch.dtype,
        learning: bool,
    ) -> Tensor:
        budget = CPU_CHUNK_LOGITS if hidden.device.type == "cpu" else GPU_CHUNK_LOGITS
        rows = max(min(max(MIN_CHUNK_ROWS, budget // len(weight)), len(hidden)), 1)
        inputs, table = hidden.to(dtype), weight.to(dtype)
        # Every chunk reuses these, because on a CPU fresh memory costs more than the arithmetic.
        products = inputs.new_empty(rows, len(table))
        precise = weight.new_empty(_piece_rows(products), len(table))
        chunk_grad = None if dtype == weight.dtype else torch.empty_like(table)
        hidden_grad = torch.empty_like(inputs)
        weight_grad = torch.zeros_like(weight) if learning else weight.new_empty(0)
        bias_grad = None if bias is None else torch.zeros_like(bias)
        surprises = weight.new_empty(len(inputs))

        for start in range(0, len(inputs), rows):
            chunk = inputs[start : start + rows]
            logits = torch.mm(chunk, table.T, out=products[: len(chunk)])
            for number, piece in enumerate(logits.split(len(precise))):
                first = start + number * len(precise)
                here = slice(first, first + len(piece))
                error = precise[: len(piece)]
                surprises[here] = _softmax_error(piece, bias, labels[here, None], out=error)
                if shares is not None:
                    error *= shares[here, None]
                if bias_grad is not None:
                    bias_grad += error.sum(dim=0)
                piece.copy_(error)  # From here on, `logits` holds their gradient.
            if not learning:
                continue
            torch.mm(logits, table, out=hidden_grad[start : start + rows])
            if chunk_grad is None:
                weight_grad.addmm_(logits.T, chunk)
            else:  # Half-precision products are still added up in full precision.
                _add_in_pieces(weight_grad, torch.mm(logits.T, chunk, out=chunk_grad))
        ctx.gradients = hidden_grad.to(hidden.dtype), weight_grad, bias_grad
        return (surprises if shares is None else surprises * shares).sum()

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        scaled = [None if grad is None else grad * upstream[0] for grad in ctx.gradients]
        return (*scaled, None, None, None, None)


def _softmax_error(logits: Tensor, bias: Tensor | None, wanted: Tensor, out: Tensor) -> Tensor:
    """Fill `out` with softmax minus one-hot, and return each row's loss."""
    scores = logits if logits.dtype == out.dtype else out.copy_(logits)
    scores = scores if bias is None else torch.add(scores, bias, out=out)
    if out.device.type != "cpu":  # One more pass costs a GPU less than the question below.
        log_probabilities = scores.log_softmax(dim=1)
        log_right = log_probabilities.gather(1, wanted)
        torch.exp(log_probabilities, out=out).scatter_(1, wanted, log_right.expm1())
        return -log_right[:, 0]
    torch.softmax(scores, 1, out=out)
    right = out.gather(1, wanted)
    out.scatter_(1, wanted, right - 1)
    if right.min() > 1e-30:
        return -right[:, 0].log()
    exact = logits.to(out.dtype) + (0 if bias is None else bias)  # Too small a number for a float.
    return F.cross_entropy(exact, wanted[:, 0], reduction="none")


def _piece_rows(matrix: Tensor) -> int:
    """As many rows as a CPU's cache holds in full precision. A GPU takes them all."""
    fitting = max(CPU_PIECE // matrix.shape[1], 8) if matrix.device.type == "cpu" else len(matrix)
    return min(fitting, len(matrix))


def _add_in_pieces(total: Tensor, term: Tensor) -> None:
    """On a CPU, adding across types first converts all of `term` into fresh memory."""
    rows = _piece_rows(total)
    for piece, part in zip(total.split(rows), term.split(rows), strict=True):
        piece += part
