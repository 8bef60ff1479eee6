"""One more token through a GPT, straight on its weights.

For one token of a small model, calling the modules takes twice as long as their arithmetic.
"""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from lmcore.models.architectures import GPT, LanguageModel
from lmcore.models.attention import SelfAttention
from lmcore.models.block import Block, FeedForward
from lmcore.models.embeddings import Embeddings
from lmcore.models.speedups.cache import KeyValueCache
from lmcore.models.speedups.dropout import Dropout
from lmcore.models.speedups.gelu import TanhGELU
from lmcore.models.transformer import Transformer
from lmcore.models.variants import PreNormBlock, PreNormTransformer

_KNOWN = {
    *(GPT, Transformer, PreNormTransformer, Embeddings, Block, PreNormBlock, SelfAttention),
    *(FeedForward, TanhGELU, Dropout),
    *(nn.Embedding, nn.Linear, nn.LayerNorm, nn.GELU, nn.Identity, nn.ModuleList),
}
Layer = Callable[[Tensor], Tensor]


def can_decode(model: LanguageModel) -> bool:
    """Not if the reader has put in a module or a hook of their own, which would be passed over."""
    weight, config = model.output_weight, model.config
    return (
        (weight.device.type, weight.dtype) == ("cpu", torch.float32)
        and not (config.segments or config.embedding_norm or torch.is_autocast_enabled("cpu"))
        and all(type(module) in _KNOWN for module in model.modules())
        and not any(each._forward_hooks or each._forward_pre_hooks for each in model.modules())
    )


class Decoder:
    """Equals the model, in evaluation, on one token that continues a cache."""

    def __init__(self, model: LanguageModel) -> None:
        body = model.transformer
        self.tokens = model.output_weight
        self.positions = body.get_parameter("embeddings.position.weight")
        self.first_position = model.config.first_position
        self.blocks = [
            _BlockOnOneToken(block, model.config.pre_norm)
            for block in body.modules()
            if isinstance(block, Block)
        ]
        self.final_norm = body.final_norm

    @torch.inference_mode()
    def logits(self, token: int, cache: KeyValueCache) -> Float[Tensor, " vocabulary"]:
        hidden = self.tokens[token] + self.positions[self.first_position + cache.length]
        for block in self.blocks:
            hidden = block(hidden, cache)
        cache.length += 1
        return torch.mv(self.tokens, self.final_norm(hidden))


class _BlockOnOneToken:
    def __init__(self, block: Block, pre_norm: bool) -> None:
        attention, feed_forward = block.attention, block.feed_forward
        self.layer, self.heads, self.pre_norm = attention.layer, attention.heads, pre_norm
        self.project, self.output = _linear(attention.query_key_value), _linear(attention.output)
        self.widen, self.narrow = _linear(feed_forward.widen), _linear(feed_forward.narrow)
        self.gelu = partial(F.gelu, approximate=feed_forward.activation.approximate)
        self.norms = _norm(block.attention_norm), _norm(block.feed_forward_norm)

    def __call__(self, hidden: Float[Tensor, " width"], cache: KeyValueCache) -> Tensor:
        first, second = self.norms
        if self.pre_norm:
            hidden = hidden + self.attend(first(hidden), cache)
            return hidden + self.narrow(self.gelu(self.widen(second(hidden))))
        hidden = first(hidden + self.attend(hidden, cache))
        return second(hidden + self.narrow(self.gelu(self.widen(hidden))))

    def attend(self, hidden: Tensor, cache: KeyValueCache) -> Tensor:
        """The last token may see them all, so there is no mask."""
        query, key, value = self.project(hidden).view(3, 1, self.heads, 1, -1).unbind()
        mixed = F.scaled_dot_product_attention(query, *cache.extend(self.layer, key, value))
        return self.output(mixed.flatten())


def _linear(layer: nn.Linear) -> Layer:
    return partial(torch.addmv, layer.bias, layer.weight)


def _norm(layer: nn.LayerNorm) -> Layer:
    shape, weight, bias, eps = layer.normalized_shape, layer.weight, layer.bias, layer.eps
    return lambda hidden: torch.layer_norm(hidden, shape, weight, bias, eps)
