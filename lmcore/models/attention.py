"""Multi-head self-attention, the same in all three models."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from lmcore.models.config import ModelConfig
from lmcore.models.context import Context
from lmcore.models.speedups.dropout import Dropout


def attention_scores(
    query: Float[Tensor, "... query head_width"], key: Float[Tensor, "... key head_width"]
) -> Float[Tensor, "... query key"]:
    """How well each query matches each key, scaled to keep the softmax from saturating."""
    head_width: int = query.shape[-1]
    scale: float = head_width**-0.5
    return (query * scale) @ key.transpose(-2, -1)


def attention_weights(
    scores: Float[Tensor, "... query key"], allowed: Bool[Tensor, "... #query key"] | None
) -> Float[Tensor, "... query key"]:
    """A softmax over the keys that each query may see. A query that may see none gets zeros."""
    if allowed is None:
        return scores.softmax(dim=-1)
    sees_something = allowed.any(dim=-1, keepdim=True)
    penalty = torch.where(~allowed & sees_something, -torch.inf, 0.0).to(scores.dtype)
    weights = (scores + penalty).softmax(dim=-1)
    return weights if sees_something.all() else weights * sees_something


def split_heads(projected: Float[Tensor, "batch length three_widths"], heads: int) -> list[Tensor]:
    """The queries, the keys and the values, each [batch, heads, length, head_width]."""
    by_head = torch.unflatten(projected, -1, (3, heads, -1))
    return [part.transpose(1, 2) for part in by_head.unbind(2)]


def join_heads(mixed: Float[Tensor, "batch heads length head_width"]) -> Tensor:
    """The heads' results side by side: [batch, length, width]."""
    return mixed.transpose(1, 2).flatten(2)


class SelfAttention(nn.Module):
    """Each head averages the values, weighted by how well their keys match its query."""

    def __init__(self, config: ModelConfig, layer: int) -> None:
        super().__init__()
        self.layer = layer
        self.heads = config.heads
        self.query_key_value = nn.Linear(config.width, 3 * config.width)
        self.dropout = Dropout(config.attention_dropout)
        self.output = nn.Linear(config.width, config.width)

    def forward(self, hidden: Float[Tensor, "batch length width"], context: Context) -> Tensor:
        query, key, value = split_heads(self.query_key_value(hidden), self.heads)
        scores = attention_scores(query, key)
        weights = attention_weights(scores, context.allowed)
        weights = context.inspect_heads(self.layer, scores, weights)  # For the figures.
        output: Tensor = self.output(join_heads(self.dropout(weights) @ value))
        return output
