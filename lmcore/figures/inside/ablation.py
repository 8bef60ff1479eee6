"""What a prediction loses when attention heads are switched off."""

from collections.abc import Collection

from torch import Tensor

from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.errors import InputError, require_at_least
from lmcore.figures.inside.attention import MAX_TOKENS, model_inputs, require_heads, transformer_of
from lmcore.figures.reading import Reading, as_checkpoint, label, read
from lmcore.figures.widget import Widget
from lmcore.models.architectures import evaluating
from lmcore.storage import PathLike


def silenced_heads(
    text: str,
    checkpoint: Checkpoint | PathLike = "course-bert",
    silenced: Collection[tuple[int, int]] = (),
    *,
    top_k: int = 6,
) -> Widget:
    """The guesses for the first [MASK], or a GPT's next token, with and without some heads.

    silenced: (layer, head) pairs, counted from 0.
    """
    require_at_least("top_k", top_k, 1)
    checkpoint = as_checkpoint(checkpoint)
    model, tokenizer = checkpoint.model, checkpoint.tokenizer
    require_heads(model.config, silenced)
    reading = read(text, tokenizer, min(MAX_TOKENS, model.config.max_length))
    position = asked_position(checkpoint, reading)

    def guesses(off: Collection[tuple[int, int]]) -> list[tuple[str, float]]:
        with evaluating(model):
            hidden = transformer_of(model)(*model_inputs(model, reading), silenced=off)
            return top_guesses(checkpoint, hidden[0, position], top_k)

    count = len(set(silenced))
    results = {"With every head": guesses(())}
    if silenced:
        results[f"With {count} head{'s' * (count > 1)} off"] = guesses(silenced)
    panels = [
        {"title": title, "colour": model.config.family, "guesses": found}
        for title, found in results.items()
    ]
    description = " ".join(
        f"{title}, the likeliest token is {found[0][0]}, at {found[0][1]:.1%}."
        for title, found in results.items()
    )
    return Widget("predictions", description, {"panels": panels, "answer": None})


def asked_position(checkpoint: Checkpoint, reading: Reading) -> int:
    """The first [MASK], or a GPT's last token."""
    mask_id = checkpoint.tokenizer.mask_id
    if checkpoint.model.config.causal:
        return len(reading) - 1
    if mask_id is None or mask_id not in reading.ids:
        raise InputError(f"To see a prediction, put [MASK] among the first {MAX_TOKENS} tokens.")
    return reading.ids.index(mask_id)


def top_guesses(checkpoint: Checkpoint, hidden: Tensor, count: int) -> list[tuple[str, float]]:
    probabilities = checkpoint.model.token_logits(hidden).softmax(dim=0)
    best = probabilities.topk(min(count, len(probabilities))).indices.tolist()
    return [(label(checkpoint.tokenizer, id), float(probabilities[id])) for id in best]
