"""From token ids to the vectors that enter the first block."""

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from lmcore.models.config import ModelConfig
from lmcore.models.speedups.dropout import Dropout


def position_ids(
    config: ModelConfig, is_real: Bool[Tensor, "batch length"], already_read: int = 0
) -> Int[Tensor, "batch length"]:
    """Number the real tokens from `config.first_position`.

    RoBERTa starts at 2 because its row 1 belongs to padding.
    """
    positions = config.first_position + already_read + is_real.cumsum(dim=1) - 1
    return torch.where(is_real, positions, max(config.first_position - 1, 0))


class Embeddings(nn.Module):
    """token + position (+ segment), then a LayerNorm in BERT and RoBERTa."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.token = nn.Embedding(config.vocab_size, config.width)
        self.position = nn.Embedding(config.position_rows, config.width)
        self.segment = nn.Embedding(config.segments, config.width) if config.segments else None
        self.norm = nn.LayerNorm(config.width, config.norm_eps) if config.embedding_norm else None
        self.dropout = Dropout(config.dropout)

    def forward(
        self,
        ids: Int[Tensor, "*tokens"],
        positions: Int[Tensor, "*tokens"],
        segments: Int[Tensor, "*tokens"],
    ) -> Float[Tensor, "*tokens width"]:
        hidden: Tensor = self.token(ids) + self.position(positions)
        if self.segment is not None:
            hidden = hidden + self.segment(segments)
        if self.norm is not None:
            hidden = self.norm(hidden)
        dropped: Tensor = self.dropout(hidden)
        return dropped
