"""Embeddings and a stack of blocks: everything that the three models share."""

from collections.abc import Collection

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from lmcore.models.block import Block
from lmcore.models.checks import check_inputs
from lmcore.models.config import ModelConfig
from lmcore.models.context import Context, Trace
from lmcore.models.embeddings import Embeddings, position_ids
from lmcore.models.masks import full_mask, real_tokens
from lmcore.models.speedups.cache import KeyValueCache
from lmcore.models.speedups.packed import PackedPass, Packing


class Transformer(nn.Module):
    def __init__(self, config: ModelConfig, block: type[Block] = Block) -> None:
        super().__init__()
        self.config = config
        self.embeddings = Embeddings(config)
        self.blocks = nn.ModuleList(block(config, layer) for layer in range(config.layers))
        self.final_norm: nn.Module = nn.Identity()  # Only GPT-2 has one.

    def read(
        self, ids: Tensor, positions: Tensor, segments: Tensor, context: Context
    ) -> Float[Tensor, "batch length width"]:
        """The whole model, in its plain form."""
        hidden = self.embeddings(ids, positions, segments)
        for block in self.blocks:
            hidden = block(context.inspect_hidden(hidden), context)
        return context.inspect_hidden(self.final_norm(hidden))

    def forward(
        self,
        ids: Int[Tensor, "batch length"],
        attention_mask: Bool[Tensor, "batch length"] | None = None,
        segments: Int[Tensor, "batch length"] | None = None,
        *,
        allowed: Bool[Tensor, "*batch #query key"] | None = None,
        only: Bool[Tensor, "batch length"] | None = None,
        trace: Trace | None = None,
        silenced: Collection[tuple[int, int]] = (),
        cache: KeyValueCache | None = None,
    ) -> Float[Tensor, "batch length width"] | Float[Tensor, "chosen width"]:
        """The last block's output for each token, with zeros at padding.

        The inputs may stay on the CPU wherever the model is, and a GPU is busiest if they do.

        attention_mask: true for real tokens. Left out, every id but the padding id is real.
        allowed: a mask to use in place of the model's own causal or bidirectional one.
        only: return just these tokens' vectors, which spares the last block most of its work.
        trace: filled with every hidden state and attention map.
        silenced: (layer, head) pairs to switch off.
        cache: the keys and values of earlier tokens, which `ids` continues.
        """
        already_read = cache.length if cache else 0
        check_inputs(self.config, ids, attention_mask, segments, already_read)
        is_real = real_tokens(self.config, ids, attention_mask)
        positions = position_ids(self.config, is_real, already_read)
        inputs = ids, positions, torch.zeros_like(ids) if segments is None else segments
        device = self.embeddings.token.weight.device
        if cache or (trace is None and not silenced):  # Nobody is looking inside.
            packed = PackedPass.plan(self.config, Packing(is_real, device), allowed, cache)
            return packed.read(self, inputs, only)
        ids, positions, segments, is_real = (each.to(device) for each in (*inputs, is_real))
        mask = full_mask(self.config, is_real, allowed, already_read)
        hidden = self.read(ids, positions, segments, Context(is_real, mask, trace, silenced))
        return hidden if only is None else hidden[only.to(device) & is_real]
