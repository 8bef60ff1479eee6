"""Explains a tensor that a model can't read, where PyTorch would only name an index."""

from torch import Tensor

from lmcore.errors import InputError
from lmcore.models.config import ModelConfig


def check_inputs(
    config: ModelConfig,
    ids: Tensor,
    attention_mask: Tensor | None,
    segments: Tensor | None,
    already_read: int,
) -> None:
    if ids.ndim != 2 or ids.numel() == 0:
        raise InputError(f"ids must have the shape [batch, length], not {list(ids.shape)}.")
    if any(extra is not None and extra.shape != ids.shape for extra in (attention_mask, segments)):
        raise InputError(f"attention_mask and segments must have ids' shape, {list(ids.shape)}.")
    if (length := already_read + ids.shape[1]) > config.max_length:
        raise InputError(
            f"The input has {length:,} tokens, but this model has positions for "
            f"{config.max_length:,}. Shorten the text or split it."
        )
    if ((ids < 0) | (ids >= config.vocab_size)).any():
        raise InputError(
            f"Token ids must be from 0 to {config.vocab_size - 1:,}. Use the model's own tokenizer."
        )
    if segments is not None and config.segments and (segments >= config.segments).any():
        raise InputError(f"This model's segment ids go up to {config.segments - 1}.")
