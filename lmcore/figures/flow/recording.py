"""What each module took and gave in a real forward pass, and which arithmetic explains it.

A reader may have changed any module. So a call is never known by its class alone: it is worked out
again from its input, and it is the reader's own unless that gives the output that it really gave.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lmcore.figures.inside.attention import rounded
from lmcore.models.config import ModelConfig

NUMBERS = 6  # The page gets only the first few numbers of each vector, however wide it is.
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": F.gelu,
    "tanh-gelu": partial(F.gelu, approximate="tanh"),
    "tanh": torch.tanh,
}


@dataclass
class Call:
    name: str
    module: nn.Module
    input: Tensor  # [tokens, width], or the ids for a table.
    output: Tensor = field(default_factory=lambda: torch.empty(0))
    given: Any = ()  # The arguments and the result themselves, not copies, for their gradients.
    returned: Any = None
    calls: list["Call"] = field(default_factory=list)  # Those that it made, in order.
    weights: Tensor | None = None  # Attention's, as [head, query, key].


@contextmanager
def recording(model: nn.Module) -> Iterator[list[Call]]:
    """The list fills with the calls of the model's modules, but for those that changed nothing."""
    running = [Call("", model, torch.empty(0))]

    def enter(name: str, module: nn.Module, given: Any, named: dict[str, Any]) -> None:
        running.append(Call(name, module, _by_token([*given, *named.values()]), given=given))

    def leave(module: nn.Module, given: Any, returned: Any) -> None:
        call = running.pop()
        call.returned = returned
        call.output = _by_token(returned if isinstance(returned, tuple) else [returned])
        if call.calls or not call.input.equal(call.output):
            running[-1].calls.append(call)

    with ExitStack() as hooks:
        for path, module in model.named_modules():
            begin = partial(enter, path.rpartition(".")[2])
            add = partial(module.register_forward_pre_hook, prepend=True, with_kwargs=True)
            hooks.enter_context(add(begin))
            hooks.enter_context(module.register_forward_hook(leave, always_call=True))
        yield running[0].calls


def body_of(call: Call) -> list[Call]:
    """The embeddings, the blocks and what follows them, however a reader has nested them."""
    blocks = list(call.module.get_submodule("blocks").children())

    def opened(each: Call) -> list[Call]:
        if each.module in blocks or blocks[0] not in each.module.modules():
            return [each]
        return [part for inner in each.calls for part in opened(inner)]

    calls = opened(call)
    first = next(n for n, each in enumerate(calls) if each.module in blocks)
    if first == 1 and calls[0].output.equal(calls[1].input):
        return calls
    owner, block = call.calls[0].module, calls[first]
    return [Call("embeddings", owner, call.input, block.input, (), block.given[0]), *calls[first:]]


def summary(call: Call, config: ModelConfig) -> dict[str, Any]:
    """What the page shows of a call. `Part` in view.js describes each key."""
    module, kind = call.module, kind_of(call, config)
    has_input = call.input.is_floating_point() and len(call.input) == len(call.output)
    inputs = call.input if has_input else call.output[:, :0]
    # Where the heads lie side by side in a vector, the first numbers of each are kept.
    before = _places(inputs, config.heads if call.name == "output" else 1)
    after = _places(call.output, 3 * config.heads if call.name == "query_key_value" else 1)
    is_block = call.name.isdigit()
    inner = [each for each in call.calls if len(each.output) == len(call.output)]
    part: dict[str, Any] = {
        "name": call.name,
        "kind": kind,
        "sizes": [inputs.shape[1], call.output.shape[1]],
        "input": inputs[:, before],
        "output": call.output[:, after],
        "parts": [summary(each, config) for each in inner if kind != "own" or is_block],
        "weights": call.weights,
    }
    if kind == "own":
        part["type"] = type(module).__name__
    elif kind == "table":
        part["rows"] = call.input.tolist()
    elif kind == "attention":
        part["scores"] = _scores(call, config)
    elif kind in ("linear", "norm"):
        weight, bias = module.get_parameter("weight")[after], getattr(module, "bias", None)
        part["bias"] = None if bias is None else bias[after]
        if kind == "linear":
            part["matrix"] = weight[:, :NUMBERS]
        else:
            moments = torch.stack([inputs.mean(dim=1), inputs.var(dim=1, correction=0)], dim=1)
            part |= {"gain": weight, "eps": module.eps, "moments": moments.tolist()}
    shown = {key: value for key, value in part.items() if value is not None}
    return {key: rounded(v) if isinstance(v, Tensor) else v for key, v in shown.items()}


def kind_of(call: Call, config: ModelConfig) -> str:
    """The arithmetic that gives this call's output, or "own" if none of ours does."""
    module, given = call.module, call.input
    ways: dict[str, Tensor] = {}
    if isinstance(module, nn.Embedding):
        ways["table"] = module.weight[given]
    elif isinstance(module, nn.Linear):
        ways["linear"] = F.linear(given, module.weight, module.bias)
    elif isinstance(module, nn.LayerNorm) and module.weight is not None:
        ways["norm"] = F.layer_norm(given, given.shape[1:], module.weight, module.bias, module.eps)
    elif call.calls:
        return _kind_of_whole(call, config)
    elif given.is_floating_point():
        ways = {kind: function(given) for kind, function in _ACTIVATIONS.items()}
    errors = {
        kind: float((way - call.output).abs().max())
        for kind, way in ways.items()
        if agree(way, call.output)
    }
    return min(errors, key=errors.__getitem__, default="own")  # The two forms of GELU are close.


def _kind_of_whole(call: Call, config: ModelConfig) -> str:
    """For a module that is made of others: whether it joins them up as ours does."""
    given, result, inner = call.input, call.output, call.calls
    match [each.name for each in inner]:
        case ["token", "position", *_]:
            tables = [each.output for each in inner if isinstance(each.module, nn.Embedding)]
            kind, links = (
                "embeddings",
                _links(sum(tables[1:], tables[0]), inner[len(tables) :], result),
            )
        case ["widen", "activation", "narrow"]:
            kind, links = "feed-forward", _links(given, inner, result)
        case ["dense", *_]:
            kind, links = "sequence", _links(given, inner, result)
        case ["query_key_value", "output"] if inner[0].output.shape[1] == 3 * config.width:
            scores = _scores(call, config)
            later = torch.ones_like(scores, dtype=torch.bool).triu(1) & config.causal
            weights = scores.masked_fill(later, -torch.inf).softmax(dim=-1)
            mixed = (weights @ _by_head(call, config)[2]).transpose(0, 1).flatten(1)
            kind, links = "attention", [(given, inner[0].input), *_links(mixed, inner[1:], result)]
            links.append((weights, torch.empty(0) if call.weights is None else call.weights))
        case ["attention", "attention_norm", "feed_forward", "feed_forward_norm"]:
            kind, links = "block", [(given, inner[0].input)]
            links += _links(inner[0].input + inner[0].output, inner[1:3], inner[2].output)
            links += _links(inner[2].input + inner[2].output, inner[3:], result)
        case ["attention_norm", "attention", "feed_forward_norm", "feed_forward"]:
            kind, links = "pre-norm-block", _links(given, inner[:2], inner[1].output)
            links += _links(given + inner[1].output, inner[2:], inner[3].output)
            links.append((inner[2].input + inner[3].output, result))
        case _:
            return "own"
    return kind if all(agree(*link) for link in links) else "own"


def agree(ours: Tensor, real: Tensor) -> bool:
    """Whether they differ by no more than rounding does."""
    return ours.shape == real.shape and bool((ours - real).abs().max() <= 1e-4 * real.abs().max())


def _links(first: Tensor, calls: list[Call], last: Tensor) -> list[tuple[Tensor, Tensor]]:
    """The pairs that are equal if `first` goes through the calls in turn, and becomes `last`."""
    ends = [first, *(end for call in calls for end in (call.input, call.output)), last]
    return list(zip(ends[::2], ends[1::2], strict=True))


def _by_head(attention: Call, config: ModelConfig) -> Tensor:
    """The queries, keys and values, as [3, head, token, head_width]."""
    projected = attention.calls[0].output
    return projected.reshape(len(projected), 3, config.heads, -1).permute(1, 2, 0, 3)


def _scores(attention: Call, config: ModelConfig) -> Tensor:
    query, key, _ = _by_head(attention, config)
    scores: Tensor = query @ key.mT / query.shape[-1] ** 0.5
    return scores


def _places(vectors: Tensor, pieces: int) -> list[int]:
    size = vectors.shape[1] // pieces
    return [piece * size + n for piece in range(pieces) for n in range(min(NUMBERS, size))]


def _by_token(values: Any) -> Tensor:
    """A copy of the first tensor, since a later module may change it in place."""
    first = next(
        (each for each in values if isinstance(each, Tensor) and each.ndim), torch.empty(0)
    )
    first = first.detach().clone()
    return first.flatten(0, -2) if first.is_floating_point() and first.ndim > 1 else first.flatten()
