"""Exercises on baselines, tokenizers, attention, the block and counting."""

import math
from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from lmcore.exercises.checking import Exercise, Function, random_tensors
from lmcore.messages import Text


def _unigram_loss(training: list[int], test: list[int], size: int, slip: str = "") -> float:
    counted = test if slip == "test" else training
    total = len(counted) + size * (slip != "total")
    costs = [-math.log((counted.count(id) + 1) / total) for id in test]
    return sum(costs) / {"sum": 1, "bits": len(test) * math.log(2), "sign": -len(test)}.get(
        slip, len(test)
    )


def _merge(symbols: list[str], pair: tuple[str, str], slip: str = "") -> list[str]:
    if slip == "replace":
        return " ".join(symbols).replace(" ".join(pair), "".join(pair)).split()
    merged: list[str] = []
    rest, done = list(symbols), False
    while rest:
        is_pair = (
            "".join(rest[:2]) == "".join(pair) if slip == "joined" else tuple(rest[:2]) == pair
        )
        if is_pair and not (done and slip == "once"):
            merged.append("".join(pair))
            rest, done = rest[1 if slip == "step" else 2 :], True
        elif len(rest) == 1 and slip == "last":
            break
        else:
            merged.append(rest.pop(0))
    return merged


def _merge_cases() -> list[tuple[Any, ...]]:
    return [
        ([*"banana"], ("a", "n")),
        ([*"aaa"], ("a", "a")),
        ([*"door"], ("o", "r")),
        (["ba", "n", "a", "nd", "a", "n"], ("a", "n")),
        (["t", "he", "th", "e"], ("th", "e")),
        (["n", "a"], ("a", "n")),
    ]


def _wordpiece(word: str, vocabulary: Collection[str], slip: str = "") -> list[str]:
    pieces: list[str] = []
    while word:
        mark = "##" * bool(pieces and slip != "marks")
        fitting = [n for n in range(1, len(word) + 1) if mark + word[:n] in vocabulary]
        if not fitting:
            slips = {"partial": [*pieces, "[UNK]"], "dropped": [], "stopped": pieces}
            return slips.get(slip, ["[UNK]"] if pieces or slip != "unstarted" else [])
        length = fitting[0 if slip == "shortest" else -1]
        pieces.append(mark + word[:length])
        word = word[length:]
    return pieces


def _attend(q: Tensor, k: Tensor, v: Tensor, allowed: Tensor, slip: str = "") -> Tensor:
    scores = q @ k.T / {"scale": 1, "root": q.shape[1]}.get(slip, math.sqrt(q.shape[1]))
    if slip == "late":
        return (scores.softmax(dim=1) * allowed) @ v
    hidden = allowed if slip == "inverted" else ~allowed
    scores = scores.masked_fill(hidden, 0 if slip == "zero" else -math.inf)
    weights: Tensor = scores.softmax(dim=0 if slip == "axis" else 1)
    return weights @ v


def _attention_cases() -> list[tuple[Any, ...]]:
    scattered = torch.tensor([[True, False, True], [False, True, True], [True, True, False]])
    padded = torch.tensor([[True, True, True, False]] * 2)
    return [
        (*random_tensors((3, 4), (3, 4), (3, 2)), scattered),
        (*random_tensors((2, 9), (4, 9), (4, 3)), padded),
    ]


def _causal(length: int, slip: str = "") -> Tensor:
    query, key = torch.arange(length)[:, None], torch.arange(length)
    slips = {"ahead": key <= query + 1, "self": key < query, "transposed": key >= query}
    return (slips | {"inverted": key > query}).get(slip, key <= query)


def _layer_norm(x: Tensor, gain: Tensor, bias: Tensor, eps: float, slip: str = "") -> Tensor:
    axis = 0 if slip == "axis" else -1
    variance = x.var(axis, correction=int(slip == "unbiased"), keepdim=True)
    spread = variance.sqrt() + eps if slip == "eps" else (variance + eps).sqrt()
    normal = (x - x.mean(axis, keepdim=True)) / spread
    return normal if slip == "gain" else normal * gain + bias


def _uses_a_ready_made_norm(answer: Function) -> str:
    called: set[str] = set()

    class Listening(TorchFunctionMode):
        def __torch_function__(
            self, func: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            called.add(getattr(func, "__name__", ""))
            return func(*args, **kwargs or {})

    with Listening():
        answer(*random_tensors((3, 4), (4,), (4,)), 1e-5)
    kinds = ("layer_norm", "group_norm", "instance_norm", "batch_norm", "rms_norm")
    if any(kind in name for kind in kinds for name in called):
        return Text("That calls PyTorch's own norm. Write it from the mean and the variance.")
    return ""


def _block(
    h: Tensor, attend: Function, feed: Function, first: Function, second: Function, slip: str = ""
) -> Any:
    if slip == "pre":
        a = h + attend(first(h))
        return a + feed(second(a))
    if slip == "residual":
        return second(feed(first(attend(h))))
    a = first(h + attend(h))
    return second((h if slip == "stale" else a) + feed(a))


def _block_cases() -> list[tuple[Any, ...]]:
    def norm(gain: float) -> Function:
        return lambda x: gain * torch.nn.functional.layer_norm(x, x.shape[-1:])

    steps = (lambda x: x.cumsum(0), torch.tanh, norm(1.5), norm(0.5))
    return [(h, *steps) for h in random_tensors((3, 4), (2, 6))]


def _block_parameters(width: int, slip: str = "") -> int:
    vectors = {"norms": 9, "biases": 4, "matrices": 0, "gains": 11}.get(slip, 13)
    return 12 * width**2 + vectors * width


def _count_weights(tensors: list[Tensor], slip: str = "") -> int:
    keys: dict[str, Any] = {
        "twice": range(len(tensors)),
        "shape": [tensor.shape for tensor in tensors],
    }
    keys["values"] = [str(tensor.tolist()) for tensor in tensors]
    distinct = dict(zip(keys.get(slip, map(id, tensors)), tensors, strict=True))
    return sum(tensor.numel() for tensor in distinct.values())


def _weight_cases() -> list[tuple[Any, ...]]:
    table, query, key = random_tensors((5, 3), (3, 3), (3, 3))
    return [([table, query, key, table],), ([query, key],), ([torch.zeros(3), torch.zeros(3)],)]


_PIECES = {"u", "un", "##n", "##a", "##aff", "##able", "##ff", "able", "aff"}
EXERCISES = {
    "unigram-loss": Exercise(
        _unigram_loss,
        lambda: [([0, 0, 0, 1], [0, 1, 2], 3), ([2, 2, 1, 4, 2], [2, 3, 2], 6)],
        {
            "total": Text(
                "Adding one to each count adds `size` to the total. Yours don't sum to 1."
            ),
            "test": Text("Count the training ids. A baseline must not look at the test text."),
            "sum": Text("That is the total. Divide by the number of test tokens."),
            "bits": Text("That is in bits. Use the natural logarithm."),
            "sign": Text("A loss is minus the log-probability."),
        },
    ),
    "merge": Exercise(
        _merge,
        _merge_cases,
        {
            "once": Text("Merge every occurrence of the pair, and not just the first."),
            "step": Text("After a merge, step over both symbols. The second is being used again."),
            "last": Text("The last symbol is lost when it is not part of a pair."),
            "replace": Text(
                "str.replace also matches parts of longer symbols. Compare whole symbols."
            ),
            "joined": Text(
                "t + he spells the same as th + e, but is another pair. Compare each symbol."
            ),
        },
    ),
    "wordpiece": Exercise(
        _wordpiece,
        lambda: [
            (word, _PIECES) for word in ("unaffable", "able", "unaffz", "un", "z", "zun", "unzable")
        ],
        {
            "marks": Text("After the first piece, look each one up with ## in front."),
            "shortest": Text("Take the longest piece that fits, and not the first that you meet."),
            "partial": Text("If any part fails, the whole word is one [UNK]."),
            "dropped": Text("A word that can't be split is not dropped. It is one [UNK]."),
            "stopped": Text(
                "The rest of the word is dropped. If any part fails, the word is one [UNK]."
            ),
            "unstarted": Text(
                "A word whose first piece is unknown is not dropped. It is one [UNK]."
            ),
        },
    ),
    "attend": Exercise(
        _attend,
        _attention_cases,
        {
            "scale": Text("Divide the scores by the square root of a query's length."),
            "root": Text("Divide by the square root of that length, not by the length."),
            "late": Text("Mask before the softmax. Afterwards, a row no longer adds up to 1."),
            "inverted": Text("True means “may look”. You have hidden those, and kept the rest."),
            "zero": Text("A score of 0 still gets weight, since exp(0) = 1. Use minus infinity."),
            "axis": Text("The softmax is over the keys, so that each query's row adds up to 1."),
        },
    ),
    "causal-mask": Exercise(
        _causal,
        lambda: [(1,), (3,), (5,)],
        {
            "ahead": Text("Each token can see the next one, which is its own answer."),
            "self": Text("A token may see itself. As it is, the first one sees nothing at all."),
            "transposed": Text(
                "That looks only at the future. Rows are queries, and columns are keys."
            ),
            "inverted": Text("That marks what is hidden. Here True means “may look”."),
        },
    ),
    "layer-norm": Exercise(
        _layer_norm,
        lambda: [(*random_tensors((3, 4), (4,), (4,)), eps) for eps in (1e-5, 0.5)],
        {
            "unbiased": Text(
                "var() and std() divide by d − 1 unless told. LayerNorm divides by d."
            ),
            "eps": Text("ε is added to the variance, inside the square root."),
            "axis": Text("That normalises across the tokens. Normalise each token's own vector."),
            "gain": Text("Finish with the gain and the bias."),
        },
        audit=_uses_a_ready_made_norm,
    ),
    "block": Exercise(
        _block,
        _block_cases,
        {
            "pre": Text("That is GPT-2's block. These papers normalise after each sum."),
            "residual": Text("Each step's result is added to its input before the norm."),
            "stale": Text(
                "The second sum adds to the first step's result, not to the block's input."
            ),
        },
    ),
    "block-parameters": Exercise(
        _block_parameters,
        lambda: [(4,), (768,), (1024,)],
        {
            "norms": Text("That is the rough formula. A block also has two LayerNorms."),
            "biases": Text("Each linear layer also has a bias for each of its outputs."),
            "matrices": Text("Those are the matrices. Add the biases and the LayerNorms."),
            "gains": Text("A LayerNorm has a bias as well as a gain."),
        },
    ),
    "count-weights": Exercise(
        _count_weights,
        _weight_cases,
        {
            "twice": Text("A tied tensor is in the list twice, but it is one set of weights."),
            "shape": Text(
                "Two tensors of one shape need not be the same tensor. Compare with `is`."
            ),
            "values": Text(
                "Two new biases are both 0, and are still two tensors. Compare with `is`."
            ),
        },
    ),
}
