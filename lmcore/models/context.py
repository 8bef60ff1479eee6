"""What goes through the blocks beside the vectors: the mask, and a reader's wish to look inside."""

from collections.abc import Collection
from dataclasses import dataclass, field

import torch
from jaxtyping import Bool, Float
from torch import Tensor


@dataclass
class Trace:
    """The intermediate values of one forward pass, a tensor for each layer.

    scores: [batch, heads, query, key], before the mask and the softmax.
    attentions: the same, after them.
    """

    # [batch, length, width]: the embeddings, then each block's output.
    hidden_states: list[Tensor] = field(default_factory=list)
    # [batch, heads, query, key]: before the mask and the softmax, then after them.
    scores: list[Tensor] = field(default_factory=list)
    attentions: list[Tensor] = field(default_factory=list)


@dataclass
class Context:
    is_real: Bool[Tensor, "batch length"]
    allowed: Bool[Tensor, "#batch 1 #query key"] | None  # None allows everything.
    trace: Trace | None = None
    silenced: Collection[tuple[int, int]] = ()  # (layer, head) pairs that are switched off.

    def inspect_hidden(self, hidden: Float[Tensor, "batch length width"]) -> Tensor:
        """Padding means nothing, so it is set to zero."""
        hidden = torch.where(self.is_real[..., None], hidden, 0)
        if self.trace is not None:
            self.trace.hidden_states.append(hidden)
        return hidden

    def inspect_heads(self, layer: int, scores: Tensor, weights: Tensor) -> Tensor:
        if self.trace is not None:
            self.trace.scores.append(scores)
            self.trace.attentions.append(weights)
        if off := [head for place, head in self.silenced if place == layer]:
            return weights.index_fill(1, torch.tensor(off, device=weights.device), 0)
        return weights
