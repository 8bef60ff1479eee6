"""Attention, the block, the embeddings, GPT-1 and BERT."""

import math
from typing import Any

import torch
from torch import Tensor, nn


class Attention(nn.Module):
    """Multi-head self-attention. Head h uses the h-th slice, of size width / heads."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)

    def forward(self, hidden: Tensor, allowed: Tensor) -> Tensor:
        """`hidden` and the result are [batch, length, width].

        `allowed` is [batch, length, length], and True where query i may look at key j.
        """
        batch, length, width = hidden.shape
        head_width = width // self.heads

        def split(vectors: Tensor) -> Tensor:  # To [batch, heads, length, head_width].
            return vectors.view(batch, length, self.heads, head_width).transpose(1, 2)

        query = split(self.query(hidden))
        key = split(self.key(hidden))
        value = split(self.value(hidden))
        scores = query @ key.transpose(-2, -1) / math.sqrt(head_width)
        scores = scores.masked_fill(~allowed[:, None], -math.inf)  # One mask for all heads.
        mixed = scores.softmax(dim=-1) @ value
        joined = mixed.transpose(1, 2).reshape(batch, length, width)
        result: Tensor = self.output(joined)
        return result

    def load(self, weights: dict[str, Any]) -> None:
        """Copy in "query", "key", "value" and "output".

        Each is a dict, with "weight" [outputs, inputs] and "bias", as in nn.Linear.
        """
        self.query.load_state_dict(weights["query"])
        self.key.load_state_dict(weights["key"])
        self.value.load_state_dict(weights["value"])
        self.output.load_state_dict(weights["output"])


class Block(nn.Module):
    """Attention, then a feed-forward network of 4 x width units. Each sum is normalised."""

    def __init__(self, width: int, heads: int, eps: float, tanh_gelu: bool) -> None:
        """`eps` is for both LayerNorms. `tanh_gelu` chooses GELU's tanh form over the exact one."""
        super().__init__()
        self.attention = Attention(width, heads)
        self.attention_norm = nn.LayerNorm(width, eps)
        self.widen = nn.Linear(width, 4 * width)
        self.gelu = nn.GELU(approximate="tanh" if tanh_gelu else "none")
        self.narrow = nn.Linear(4 * width, width)
        self.feed_forward_norm = nn.LayerNorm(width, eps)

    def forward(self, hidden: Tensor, allowed: Tensor) -> Tensor:
        """The shapes are those of Attention."""
        hidden = self.attention_norm(hidden + self.attention(hidden, allowed))
        result: Tensor = self.feed_forward_norm(hidden + self.narrow(self.gelu(self.widen(hidden))))
        return result

    def load(self, weights: dict[str, Any]) -> None:
        """Copy in "attention", "attention_norm", "widen", "narrow" and "feed_forward_norm".

        The first is for Attention.load. Each of the others has a "weight" and a "bias".
        """
        self.attention.load(weights["attention"])
        self.attention_norm.load_state_dict(weights["attention_norm"])
        self.widen.load_state_dict(weights["widen"])
        self.narrow.load_state_dict(weights["narrow"])
        self.feed_forward_norm.load_state_dict(weights["feed_forward_norm"])


class Embeddings(nn.Module):
    """The sum of a token's vector, its position's and its segment's. It has no LayerNorm."""

    def __init__(self, vocab_size: int, max_length: int, width: int, segments: int) -> None:
        """`segments` is the number of rows in the segment table. With 0 there is no table."""
        super().__init__()
        self.token = nn.Embedding(vocab_size, width)
        self.position = nn.Embedding(max_length, width)
        self.segment = nn.Embedding(segments, width) if segments else None

    def forward(self, ids: Tensor, segments: Tensor | None = None) -> Tensor:
        """From [batch, length] to [batch, length, width]. Positions count from 0."""
        positions = torch.arange(ids.shape[1], device=ids.device)
        hidden: Tensor = self.token(ids) + self.position(positions)
        if self.segment is not None:
            hidden = hidden + self.segment(segments)
        return hidden

    def logits(self, hidden: Tensor) -> Tensor:
        """Each vector's dot product with each token's: [..., width] to [..., vocab_size]."""
        return hidden @ self.token.weight.T

    def load(self, weights: dict[str, Any]) -> None:
        """Copy in "token", "position" and, if there is such a table, "segment".

        Each is a dict, with "weight" [rows, width], as in nn.Embedding.
        """
        self.token.load_state_dict(weights["token"])
        self.position.load_state_dict(weights["position"])
        if self.segment is not None:
            self.segment.load_state_dict(weights["segment"])


def initialise(model: nn.Module) -> None:
    """Draw every nn.Linear's and nn.Embedding's weights from N(0, 0.02^2), in place.

    Set every nn.Linear's bias to 0. Leave the LayerNorms as they are.
    """
    for module in model.modules():
        if isinstance(module, nn.Linear | nn.Embedding):
            nn.init.normal_(module.weight, std=0.02)
        if isinstance(module, nn.Linear) and module.bias is not None:
            nn.init.zeros_(module.bias)


class GPT(nn.Module):
    """GPT-1: a causal mask, eps 1e-5, the tanh GELU, and the token table as the output layer."""

    def __init__(
        self, vocab_size: int, max_length: int, width: int, heads: int, layers: int
    ) -> None:
        super().__init__()
        segments, eps, tanh_gelu = 0, 1e-5, True
        self.embeddings = Embeddings(vocab_size, max_length, width, segments)
        self.blocks = nn.ModuleList(Block(width, heads, eps, tanh_gelu) for _ in range(layers))

    def forward(self, ids: Tensor) -> Tensor:
        """From ids [batch, length] to logits [batch, length, vocab_size]."""
        batch, length = ids.shape
        everything = torch.ones(batch, length, length, dtype=torch.bool, device=ids.device)
        allowed = everything.tril()
        hidden = self.embeddings(ids)
        for block in self.blocks:
            hidden = block(hidden, allowed)
        return self.embeddings.logits(hidden)

    def load(self, weights: dict[str, Any]) -> None:
        """Copy in "embeddings", and "blocks", which is a list with a dict for each Block.load."""
        self.embeddings.load(weights["embeddings"])
        block: Any
        for block, block_weights in zip(self.blocks, weights["blocks"], strict=True):
            block.load(block_weights)


class BERT(nn.Module):
    """BERT with both pre-training heads: two segments, eps 1e-12, and the exact GELU."""

    def __init__(
        self, vocab_size: int, max_length: int, width: int, heads: int, layers: int
    ) -> None:
        super().__init__()
        segments, eps, tanh_gelu = 2, 1e-12, False
        self.embeddings = Embeddings(vocab_size, max_length, width, segments)
        self.embedding_norm = nn.LayerNorm(width, eps)
        self.blocks = nn.ModuleList(Block(width, heads, eps, tanh_gelu) for _ in range(layers))
        self.transform = nn.Linear(width, width)
        self.transform_norm = nn.LayerNorm(width, eps)
        self.output_bias = nn.Parameter(torch.zeros(vocab_size))
        self.pooler = nn.Linear(width, width)
        self.next_sentence = nn.Linear(width, 2)

    def forward(self, ids: Tensor, segments: Tensor, is_real: Tensor) -> tuple[Tensor, Tensor]:
        """Each argument is [batch, length]. `is_real` is False at padding.

        Return the token logits [batch, length, vocab_size] and the next-sentence logits [batch, 2].
        """
        batch, length = ids.shape
        allowed = is_real[:, None, :].expand(batch, length, length)
        hidden = self.embedding_norm(self.embeddings(ids, segments))
        for block in self.blocks:
            hidden = block(hidden, allowed)
        transformed = self.transform_norm(nn.functional.gelu(self.transform(hidden)))
        token_logits = self.embeddings.logits(transformed) + self.output_bias
        next_logits = self.next_sentence(self.pooler(hidden[:, 0]).tanh())
        return token_logits, next_logits

    def load(self, weights: dict[str, Any]) -> None:
        """Copy in "embeddings", and "blocks", which is a list with a dict for each Block.load.

        "embedding_norm", "transform", "transform_norm", "pooler" and "next_sentence" each have a
        "weight" and a "bias". "output_bias" is one tensor, [vocab_size].
        """
        self.embeddings.load(weights["embeddings"])
        self.embedding_norm.load_state_dict(weights["embedding_norm"])
        block: Any
        for block, block_weights in zip(self.blocks, weights["blocks"], strict=True):
            block.load(block_weights)
        self.transform.load_state_dict(weights["transform"])
        self.transform_norm.load_state_dict(weights["transform_norm"])
        with torch.no_grad():
            self.output_bias.copy_(weights["output_bias"])
        self.pooler.load_state_dict(weights["pooler"])
        self.next_sentence.load_state_dict(weights["next_sentence"])
