"""The vectors that are added up to make a token's input."""

import torch

from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.errors import InputError
from lmcore.figures.inside.attention import model_inputs, rounded, transformer_of
from lmcore.figures.reading import as_checkpoint, read
from lmcore.figures.widget import Widget
from lmcore.messages import Message, joined
from lmcore.models.architectures import evaluating
from lmcore.models.tracing import Trace
from lmcore.models.transformer import position_ids
from lmcore.storage import PathLike

MAX_TOKENS = 48
DIMENSIONS = 64  # More would be too thin to see.
_ONE_SEGMENT = Message(
    "RoBERTa has no segments. Its checkpoints keep one row, which every token gets."
)


def embedding_sum(
    text: str, checkpoint: Checkpoint | PathLike = "course-bert", *, second: str | None = None
) -> Widget:
    """Pick a token to see its token, position and segment vectors, their sum, and its LayerNorm."""
    checkpoint = as_checkpoint(checkpoint)
    model, config = checkpoint.model, checkpoint.model.config
    tables = transformer_of(model).embeddings
    reading = read(text, checkpoint.tokenizer, min(MAX_TOKENS, config.max_length), second)
    ids, is_real, segments = model_inputs(model, reading)
    lookups = {
        Message("token"): ids,
        Message("position"): position_ids(config, is_real.bool()),
        Message("segment"): torch.zeros_like(ids) if segments is None else segments,
    }
    with evaluating(model):
        terms = [
            (name, table(rows[0]), rows[0])
            for name, rows in lookups.items()
            if (table := getattr(tables, name, None)) is not None
        ]
        total = torch.stack([vectors for _, vectors, _ in terms]).sum(dim=0)
        model.transformer(ids, is_real, segments, trace=(trace := Trace()))
        first = trace.hidden_states[0][0]  # What the first block really reads.
        norms = [part for part in model.modules() if isinstance(part, torch.nn.LayerNorm)]
        normalised = None if torch.allclose(total, first, atol=1e-4) else _shown(first)
        if normalised and not any(torch.allclose(n(total), first, atol=1e-4) for n in norms):
            raise InputError(Message("This model's input is not the sum of its tables."))
        data = {
            "tokens": reading.labels,
            "terms": [
                {"name": name, "vectors": _shown(vectors), "rows": rows.tolist()}
                for name, vectors, rows in terms
            ],
            "total": _shown(total),
            "normalised": normalised,
            "width": config.width,
            "colour": config.family,
            "notes": reading.notes + [_ONE_SEGMENT] * (config.segments == 1),
        }
    names = joined((name for name, _, _ in terms), " + ")
    description = Message(
        "The input vector of each of {count} tokens, as the sum {names}.",
        count=len(reading),
        names=names,
    )
    return Widget("embedding_sum", description, data)


def _shown(vectors: torch.Tensor) -> list[list[float]]:
    return rounded(vectors[:, :DIMENSIONS])
