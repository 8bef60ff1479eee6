"""The blocks, run on the real tokens alone, with PyTorch's fused attention."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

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
from lmcore.models.config import ModelConfig
from lmcore.models.masks import causal_mask, full_mask
from lmcore.models.speedups.cache import KeyValueCache
from lmcore.models.speedups.uploads import send


class Packing:
    """Moves between the padded grid and a flat list of its real tokens.

    Only attention needs the grid. Every other layer treats tokens one by one, so it runs on the
    flat list and spends nothing on padding.
    """

    def __init__(self, is_real: Bool[Tensor, "batch length"], device: torch.device) -> None:
        self.is_real, self.device = is_real, device
        self.index = None if is_real.all() else self._places(is_real.flatten())

    def _places(self, flags: Bool[Tensor, " tokens"]) -> Int[Tensor, " flagged"]:
        return send(flags.nonzero().squeeze(1), self.device)

    def pack(self, grid: Tensor) -> Tensor:
        """[batch, length, ...] to [tokens, ...]."""
        flat = send(grid, self.device).flatten(0, 1)
        return flat if self.index is None else flat.index_select(0, self.index)

    def unpack(self, flat: Float[Tensor, "tokens width"]) -> Float[Tensor, "batch length width"]:
        """Padding comes back as zeros."""
        if self.index is not None:
            zeros = flat.new_zeros(self.is_real.numel(), flat.shape[1])
            flat = zeros.index_copy_(0, self.index, flat)
        return torch.unflatten(flat, 0, tuple(self.is_real.shape))

    def rows(self, chosen: Bool[Tensor, "batch length"]) -> Int[Tensor, " chosen"]:
        """Where the chosen tokens are in the flat list."""
        return self._places(chosen.to(self.is_real.device)[self.is_real])


@dataclass(frozen=True)
class PackedPass:
    """One batch's way through the blocks."""

    packing: Packing
    allowed: Bool[Tensor, "#batch 1 #query key"] | None
    cache: KeyValueCache | None
    pre_norm: bool
    is_causal: bool = False  # In place of `allowed`.

    @classmethod
    def plan(
        cls,
        config: ModelConfig,
        packing: Packing,
        allowed: Tensor | None,
        cache: KeyValueCache | None,
    ) -> Self:
        """A GPU's fastest kernels take no mask. Padding that comes last needs none in a GPT."""
        is_real = packing.is_real
        may_skip = packing.device.type != "cpu" and config.causal and allowed is None and not cache
        if may_skip and not (is_real[:, 1:] & ~is_real[:, :-1]).any():
            return cls(packing, None, None, config.pre_norm, is_causal=True)
        mask = full_mask(config, is_real, allowed, cache.length if cache else 0)
        mask = None if mask is None else send(mask, packing.device)
        return cls(packing, mask, cache, config.pre_norm)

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
            mixed = F.scaled_dot_product_attention(
                query, key, value, self.allowed, dropout, self.is_causal
            )
        else:
            allowed = causal_mask(key.shape[2], key.device) if self.is_causal else self.allowed
            weights = attention_weights(attention_scores(query, key), allowed)
            mixed = layer.dropout(weights) @ value
        joined = self.packing.pack(join_heads(mixed))
        output: Tensor = layer.output(joined if rows is None else joined.index_select(0, rows))
        return output


def _fused_is_faster(query: Tensor, dropout: float) -> bool:
    """On a CPU, PyTorch's kernel is slow with dropout, and up to seven times slower in bf16."""
    if query.device.type == "cpu":
        return query.dtype == torch.float32 and not dropout
    return query.requires_grad or not dropout  # Apple's has dropout only where it has a gradient.
