"""The pre-training losses of the three papers."""

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, Int
from torch import Tensor

from lmcore.errors import InputError
from lmcore.models.architectures import LanguageModel
from lmcore.models.speedups.uploads import pick, send
from lmcore.objectives.batches import Batch
from lmcore.objectives.cross_entropy import chunked_cross_entropy, token_loss
from lmcore.objectives.masking import IGNORE
from lmcore.objectives.shortlist import Shortlist


def next_token_labels(
    ids: Int[Tensor, "batch length"], attention_mask: Bool[Tensor, "batch length"] | None = None
) -> Int[Tensor, "batch length"]:
    """Each position's label is the token after it. The last real token has none."""
    labels = F.pad(ids[:, 1:], (0, 1), value=IGNORE)
    if attention_mask is None:
        return labels
    is_real = attention_mask.bool()
    return labels.masked_fill(~(is_real & F.pad(is_real[:, 1:], (0, 1))), IGNORE)


def next_token_loss(
    logits: Float[Tensor, "batch length vocabulary"],
    ids: Int[Tensor, "batch length"],
    attention_mask: Bool[Tensor, "batch length"] | None = None,
) -> Float[Tensor, ""]:
    """GPT's loss: the mean of -log p(next token | the tokens so far)."""
    return token_loss(logits, next_token_labels(ids, attention_mask).to(logits.device))


def pretraining_loss(model: LanguageModel, batch: Batch) -> Float[Tensor, ""]:
    """The mean token loss, plus the mean next-sentence loss if the batch holds pairs.

    model: a GPT, BERT or RoBERTa.
    batch: one from a `BatchStream`.
    """
    counts = batch.target_counts()
    sums = summed_losses(model, batch)
    return torch.stack([total / max(counts[name], 1) for name, total in sums.items()]).sum()


def summed_losses(
    model: LanguageModel, batch: Batch, shortlist: Shortlist | None = None
) -> dict[str, Tensor]:
    """Sums and not means, so that the parts of a large batch can be added up exactly."""
    at_targets, next_sentence_logits = read_targets(model, batch)
    device = at_targets.device
    wanted = send(batch.labels[batch.labels != IGNORE], device)
    output = model.output_weight, model.output_bias, wanted
    table, bias, labels = shortlist.narrow(*output) if shortlist else output
    sums = {"token": chunked_cross_entropy(model.transform(at_targets), table, bias, labels)}
    if next_sentence_logits is not None and batch.is_random is not None:
        sums["next_sentence"] = F.cross_entropy(
            next_sentence_logits.float(), send(batch.is_random, device), reduction="sum"
        )
    return sums


def read_targets(model: LanguageModel, batch: Batch) -> tuple[Tensor, Tensor | None]:
    """The last hidden state at each target, and the next-sentence logits.

    Only about 15% of a masked batch is scored, so the rest never reaches the output layer.
    """
    is_target = batch.labels != IGNORE
    segments = batch.segments if model.config.segments > 1 else None
    if batch.is_random is None:
        return model.transformer(batch.ids, batch.attention_mask, segments, only=is_target), None
    if not model.config.next_sentence_head:
        raise InputError("The batch holds pairs, so the model needs next_sentence_head=True.")
    is_first = torch.zeros_like(is_target)
    is_first[:, 0] = True
    wanted = is_target | is_first
    hidden = model.transformer(batch.ids, batch.attention_mask, segments, only=wanted)
    at_targets, firsts = pick(hidden, is_target[wanted]), pick(hidden, is_first[wanted])
    return at_targets, model.next_sentence_logits(firsts)
