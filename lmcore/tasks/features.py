"""A frozen model's vectors, as features for some other learner."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor

from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.errors import InputError, require_choice, warn
from lmcore.models.architectures import evaluating
from lmcore.models.context import Trace
from lmcore.tasks.finetuned import FineTuned


def extract_features(
    checkpoint: Checkpoint | FineTuned,
    texts: Sequence[str],
    layers: Sequence[int] = (-1,),
    pool: Literal["mean", "words", "tokens"] = "mean",
) -> list[Tensor]:
    """The chosen layers' outputs, side by side. Layer 0 is the embeddings and -1 is the last.

    pool: one vector for a text ("mean"), for each word's first piece, or for each token.
    BERT's best frozen features for tagging are `layers=(-4, -3, -2, -1), pool="words"`.
    """
    model, limit = checkpoint.model, checkpoint.model.config.max_length
    require_choice("pool", pool, ("mean", "words", "tokens"))
    depth = model.config.layers + 1
    if not layers or not all(-depth <= layer < depth for layer in layers):
        raise InputError(f"Choose layers from 0 to {depth - 1}, or count back from -1.")
    found = []
    for text in [texts] if isinstance(texts, str) else texts:
        encoding = checkpoint.tokenizer.encode(text, literal=True)
        if not encoding.ids:
            raise InputError("A text is empty, so it has no features. Leave it out.")
        if len(encoding) > limit:
            warn(f"Only the first {limit:,} tokens of a longer text are read.")
        ids, trace = torch.tensor([encoding.ids[:limit]]), Trace()
        with evaluating(model):
            model.transformer(ids.to(next(model.parameters()).device), trace=trace)
        vectors = torch.cat([trace.hidden_states[layer][0] for layer in layers], dim=1).cpu()
        if pool == "words":
            pieces = zip(encoding.word_starts[:limit], encoding.offsets, strict=False)
            vectors = vectors[[starts and end > 0 for starts, (_, end) in pieces]]
        found.append(vectors.mean(dim=0) if pool == "mean" else vectors)
    return found
