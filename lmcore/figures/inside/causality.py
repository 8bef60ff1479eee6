"""The test that tells a causal model from a bidirectional one."""

import torch

from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.figures.inside.attention import transformer_of
from lmcore.figures.reading import as_checkpoint, read
from lmcore.figures.widget import Widget
from lmcore.models.architectures import evaluating
from lmcore.models.masks import causal_mask
from lmcore.storage import PathLike

MAX_TOKENS = 24  # The model reads the text once for each token and mask.


def causal_test(
    text: str, checkpoint: Checkpoint | PathLike = "course-gpt", *, replacement: str = "city"
) -> Widget:
    """Pick a token to replace, and see how far each output moves under each mask.

    The weights are the same under both masks, so the mask alone makes the difference.
    replacement: a word, whose first token stands in for the one that is picked.
    """
    checkpoint = as_checkpoint(checkpoint)
    model, tokenizer = checkpoint.model, checkpoint.tokenizer
    reading = read(text, tokenizer, min(MAX_TOKENS, model.config.max_length))
    stand_in = read(" " + replacement.strip(), tokenizer, 1, special_tokens=False)
    count, device = len(reading), model.output_weight.device
    ids = torch.tensor(reading.ids, device=device).repeat(count + 1, 1)
    ids[1:].fill_diagonal_(stand_in.ids[0])  # Row 0 is the text; row n + 1 has token n replaced.

    def movements(allowed: torch.Tensor) -> list[list[float]]:
        with evaluating(model):
            hidden = transformer_of(model)(ids, torch.ones_like(ids), allowed=allowed)
        moved = (hidden[1:] - hidden[0]).norm(dim=-1) / hidden[0].norm(dim=-1)
        rounded: list[list[float]] = moved.double().round(decimals=5).tolist()
        return rounded

    causal = causal_mask(count, device)
    views = [
        {"title": "Causal", "colour": "gpt", "moved": movements(causal)},
        {"title": "Bidirectional", "colour": "bert", "moved": movements(torch.ones_like(causal))},
    ]
    data = {
        "tokens": reading.labels,
        "replacement": stand_in.labels[0],
        "views": views,
        "notes": reading.notes,
    }
    description = (
        f"How far each of {count} outputs moves when one token is replaced. Under the causal "
        "mask, the outputs before that token do not move."
    )
    return Widget("causal_test", description, data)
