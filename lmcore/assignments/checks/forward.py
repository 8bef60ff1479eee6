"""The models as functions of their weights. `slip` names a mistake to make on the way."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from lmcore.assignments.checks.weights import Weights


def attention(w: Weights, heads: int, hidden: Tensor, allowed: Tensor, slip: str = "") -> Tensor:
    batch, length, width = hidden.shape
    heads = 1 if slip == "one-head" else heads

    def split(name: str) -> Tensor:
        projected = F.linear(hidden, **w[name])
        if slip in ("split", "split-and-join"):
            return projected.view(batch, heads, length, -1)
        return projected.view(batch, length, heads, -1).transpose(1, 2)

    scores = split("query") @ split("key").mT
    divisors = {"unscaled": 1, "whole-width": math.sqrt(width), "no-root": width // heads}
    scores = (scores.mT if slip == "swapped" else scores) / divisors.get(
        slip, (width / heads) ** 0.5
    )
    hide = {"inverted": allowed, "mask-transposed": ~allowed.mT}.get(slip, ~allowed)[:, None]
    if slip not in ("unmasked", "late"):
        scores = scores.masked_fill(hide, 0 if slip == "zero" else -math.inf)
    weights = scores.softmax(dim=-2 if slip == "axis" else -1)
    mixed = (weights * ~hide if slip == "late" else weights) @ split("value")
    if slip not in ("join", "split-and-join"):
        mixed = mixed.transpose(1, 2)
    joined = mixed.reshape(hidden.shape)
    return joined if slip == "no-output" else F.linear(joined, **w["output"])


def block(
    w: Weights, heads: int, eps: float, tanh: bool, hidden: Tensor, allowed: Tensor, slip: str = ""
) -> Tensor:
    eps = 1e-5 if slip in ("default-eps", "block-eps") else eps
    tanh = {"exact-gelu": False, "tanh-gelu": True}.get(slip, tanh)
    first, second = w["attention_norm"], w["feed_forward_norm"]
    if slip == "norms-swapped":
        first, second = second, first

    def attend(x: Tensor) -> Tensor:
        return attention(w["attention"], heads, x, allowed, slip)

    def feed(x: Tensor) -> Tensor:
        wide = F.linear(x, **w["widen"])
        return F.linear(wide.relu() if slip == "relu" else _gelu(wide, tanh), **w["narrow"])

    if slip == "pre-norm":
        middle = hidden + attend(_norm(hidden, first, eps))
        return middle + feed(_norm(middle, second, eps))
    if slip == "no-residual":
        return _norm(feed(_norm(attend(hidden), first, eps)), second, eps)
    middle = _norm(hidden + attend(hidden), first, eps)
    return _norm((hidden if slip == "stale" else middle) + feed(middle), second, eps)


def embeddings(w: Weights, ids: Tensor, segments: Tensor | None = None, slip: str = "") -> Tensor:
    hidden: Tensor = w["token"]["weight"][ids]
    if slip == "scaled":
        hidden = hidden * math.sqrt(hidden.shape[-1])
    if slip != "no-positions":
        hidden = hidden + w["position"]["weight"][torch.arange(ids.shape[1]) + (slip == "from-one")]
    if segments is not None and slip != "no-segments":
        hidden = hidden + w["segment"]["weight"][segments]
    return hidden


def gpt(w: Weights, heads: int, ids: Tensor, slip: str = "") -> Tensor:
    everything = torch.ones(*ids.shape, ids.shape[1], dtype=torch.bool)
    masks = {"both-ways": everything, "future": everything.triu(), "ahead": everything.tril(1)}
    allowed, eps = masks.get(slip, everything.tril()), 1e-12 if slip == "bert-eps" else 1e-5
    hidden = embeddings(w["embeddings"], ids, None, slip)
    for weights in w["blocks"]:
        hidden = block(weights, heads, eps, True, hidden, allowed, slip)
    logits: Tensor = hidden @ w["embeddings"]["token"]["weight"].T
    return logits.softmax(dim=-1) if slip == "softmax" else logits


def bert(
    w: Weights, heads: int, ids: Tensor, segments: Tensor, is_real: Tensor, slip: str = ""
) -> tuple[Tensor, Tensor]:
    def eps(place: str) -> float:
        return 1e-5 if slip in ("default-eps", "outer-eps", f"{place}-eps") else 1e-12

    allowed = (is_real | (slip == "padding"))[:, None].expand(-1, ids.shape[1], -1)
    if slip == "padding-queries":
        allowed = allowed & allowed.mT
    allowed = allowed.tril() if slip == "causal" else allowed
    hidden = embeddings(w["embeddings"], ids, segments, slip)
    if slip != "no-embedding-norm":
        hidden = _norm(hidden, w["embedding_norm"], eps("embedding"))
    for weights in w["blocks"]:
        hidden = block(weights, heads, 1e-12, False, hidden, allowed, slip)

    transformed = F.linear(hidden, **w["transform"])
    if slip != "no-head-gelu":
        transformed = _gelu(transformed, slip == "tanh-gelu")
    transformed = _norm(transformed, w["transform_norm"], eps("head"))
    table, bias = w["embeddings"]["token"]["weight"], w["output_bias"] * (slip != "no-bias")
    token_logits = F.linear(hidden if slip == "no-transform" else transformed, table, bias)
    first = (transformed if slip == "pool-transformed" else hidden)[:, 0]
    pooled = F.linear(first, **w["pooler"])
    pooled = pooled if slip == "no-tanh" else pooled.tanh()
    return token_logits, F.linear(pooled, **w["next_sentence"])


def _norm(x: Tensor, w: Weights, eps: float) -> Tensor:
    return F.layer_norm(x, x.shape[-1:], w["weight"], w["bias"], eps)


def _gelu(x: Tensor, tanh: bool) -> Tensor:
    return F.gelu(x, approximate="tanh" if tanh else "none")
