"""The Transformer block that all three models stack."""

from jaxtyping import Float
from torch import Tensor, nn

from lmcore.models.attention import SelfAttention
from lmcore.models.config import ModelConfig
from lmcore.models.context import Context
from lmcore.models.speedups.dropout import Dropout
from lmcore.models.speedups.gelu import TanhGELU


def gelu(config: ModelConfig) -> nn.GELU:
    return TanhGELU() if config.gelu == "tanh" else nn.GELU()


class FeedForward(nn.Sequential):
    """Widen each token's vector, bend it, and narrow it again."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.widen = nn.Linear(config.width, config.feed_forward_width)
        self.activation = gelu(config)
        self.narrow = nn.Linear(config.feed_forward_width, config.width)


class Block(nn.Module):
    """Attention moves information between tokens; the feed-forward layer then works on each."""

    def __init__(self, config: ModelConfig, layer: int) -> None:
        super().__init__()
        self.attention = SelfAttention(config, layer)
        self.attention_norm = nn.LayerNorm(config.width, config.norm_eps)
        self.feed_forward = FeedForward(config)
        self.feed_forward_norm = nn.LayerNorm(config.width, config.norm_eps)
        self.dropout = Dropout(config.dropout)

    def forward(self, hidden: Float[Tensor, "batch length width"], context: Context) -> Tensor:
        hidden = self.attention_norm(hidden + self.dropout(self.attention(hidden, context)))
        output: Tensor = self.feed_forward_norm(hidden + self.dropout(self.feed_forward(hidden)))
        return output
