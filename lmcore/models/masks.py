"""Who may look at whom. In every mask, True means "this query may attend to this key"."""

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from lmcore.models.config import ModelConfig


def causal_mask(length: int, device: torch.device | None = None) -> Bool[Tensor, "query key"]:
    """Each token sees itself and the tokens before it."""
    return torch.ones(length, length, dtype=torch.bool, device=device).tril()


def padding_mask(is_real: Bool[Tensor, "batch key"]) -> Bool[Tensor, "batch 1 key"]:
    """Every token sees every real token, and none sees padding.

    is_real: True at real tokens and False at padding.
    """
    return is_real[:, None, :]


def document_mask(documents: Int[Tensor, "batch length"]) -> Bool[Tensor, "batch query key"]:
    """Each token sees its own document only. RoBERTa packs documents without this mask.

    documents: the number of the document that each token is from.
    """
    return documents[:, :, None] == documents[:, None, :]


def real_tokens(config: ModelConfig, ids: Tensor, attention_mask: Tensor | None) -> Tensor:
    if attention_mask is not None:
        return attention_mask.bool()
    return torch.ones_like(ids, dtype=torch.bool) if config.pad_id is None else ids != config.pad_id


def full_mask(
    config: ModelConfig, is_real: Tensor, allowed: Tensor | None, already_read: int
) -> Bool[Tensor, "#batch 1 #query key"] | None:
    """Combine the direction of attention with the padding. None means no restriction."""
    length = is_real.shape[1]
    allowed = None if allowed is None else allowed.to(is_real.device)
    if allowed is None and config.causal and length > 1:
        allowed = causal_mask(already_read + length, is_real.device)[already_read:]
    if not is_real.all():
        allowed = padding_mask(is_real) if allowed is None else allowed & padding_mask(is_real)
    return None if allowed is None else allowed.reshape(-1, 1, *allowed.shape[-2:])
