"""The blocks, run on the real tokens alone, with PyTorch's fused attention."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, Int
from torch import Tensor

from lmcore.models.attention import (
    SelfAttention,
    attention_scores,
    attention_weights,
    join_heads,
    split_heads,
)
from lmcore.models.block import Block
from lmcore.models.speedups.cache import KeyValueCache


class Packing:
    """Moves between the padded grid and a flat list of its real tokens.

    Only attention needs the grid. Every other layer treats tokens one by one, so it runs on the
    flat list and spends nothing on padding.
    """

    def __init__(self, is_real: Bool[Tensor, "batch length"]) -> None:
        self.is_real = is_real
        self.index = None if is_real.all() else is_real.flatten().nonzero().squeeze(1)

    def pack(self, grid: Tensor) -> Tensor:
        """[batch, length, ...] to [tokens, ...]."""
        flat = grid.flatten(0, 1)
        return flat if self.index is None else flat.index_select(0, self.index)

    def unpack(self, flat: Float[Tensor, "tokens width"]) -> Float[Tensor, "batch length width"]:
        """Padding comes back as zeros."""
        if self.index is not None:
            zeros = flat.new_zeros(self.is_real.numel(), flat.shape[1])
            flat = zeros.index_copy_(0, self.index, flat)
        return torch.unflatten(flat, 0, tuple(self.is_real.shape))

    def rows(self, chosen: Bool[Tensor, "batch length"]) -> Int[Tensor, " chosen"]:
        """Where the chosen tokens are in the flat list."""
        return self.pack(chosen).nonzero().squeeze(1)


@dataclass(frozen=True)
class PackedPass:
    """One batch's way through the blocks."""

    packing: Packing
    allowed: Bool[Tensor, "#batch 1 #query key"] | None
    cache: KeyValueCache | None
    pre_norm: bool

    def read(self, body: Any, inputs: Sequence[Tensor], only: Tensor | None) -> Tensor:
        """Equals `Transformer.read` of the `body` or, with `only`, those tokens' rows of that."""
        hidden: Tensor = body.embeddings(*map(self.packing.pack, inputs))
        *earlier, last = body.blocks
        for block in earlier:
            hidden = self.block(block, hidden)
        hidden = self.block(last, hidden, None if only is None else self.packing.rows(only))
        hidden = body.final_norm(hidden)
        if self.cache is not None:
            self.cache.length += inputs[0].shape[1]
        return self.packing.unpack(hidden) if only is None else hidden

    def block(
        self,
        block: Block,
        hidden: Float[Tensor, "tokens width"],
        rows: Int[Tensor, " wanted"] | None = None,
    ) -> Float[Tensor, "wanted width"]:
        """With `rows`, every token is attended to, but only those rows are computed."""
        residual = hidden if rows is None else hidden.index_select(0, rows)
        if self.pre_norm:
            attended = self.attention(block.attention, block.attention_norm(hidden), rows)
            hidden = residual + block.dropout(attended)
            added: Tensor = block.dropout(block.feed_forward(block.feed_forward_norm(hidden)))
            return torch.add(hidden, added)
        attended = self.attention(block.attention, hidden, rows)
        hidden = block.attention_norm(residual + block.dropout(attended))
        output: Tensor = block.feed_forward_norm(hidden + block.dropout(block.feed_forward(hidden)))
        return output

    def attention(self, layer: SelfAttention, hidden: Tensor, rows: Tensor | None) -> Tensor:
        projected = self.packing.unpack(layer.query_key_value(hidden))
        query, key, value = split_heads(projected, layer.heads)
        if self.cache is not None:
            key, value = self.cache.extend(layer.layer, key, value)
        dropout = layer.dropout.p if layer.training else 0.0
        if _fused_is_faster(query, dropout):
            mixed = F.scaled_dot_product_attention(query, key, value, self.allowed, dropout)
        else:
            weights = attention_weights(attention_scores(query, key), self.allowed)
            mixed = layer.dropout(weights) @ value
        joined = self.packing.pack(join_heads(mixed))
        output: Tensor = layer.output(joined if rows is None else joined.index_select(0, rows))
        return output


def _fused_is_faster(query: Tensor, dropout: float) -> bool:
    """On a CPU, PyTorch's kernel is slow with dropout, and up to seven times slower in bf16."""
    return query.device.type != "cpu" or (query.dtype == torch.float32 and not dropout)
