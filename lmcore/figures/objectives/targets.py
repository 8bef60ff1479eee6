"""What a trained model makes of each target of one mask."""

import numpy as np
import torch

from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.figures.inside.attention import model_inputs
from lmcore.figures.objectives.masking import MAX_TOKENS, as_rolls, draw, no_targets
from lmcore.figures.reading import as_checkpoint, label, read
from lmcore.figures.widget import Widget
from lmcore.models.architectures import evaluating
from lmcore.objectives.masking import IGNORE, Masking
from lmcore.storage import PathLike


def masked_guesses(
    text: str,
    checkpoint: Checkpoint | PathLike = "course-bert",
    masking: Masking | None = None,
    *,
    seed: int = 0,
) -> Widget:
    """The model's guess and its loss at each target. Their mean is the masked-LM loss."""
    checkpoint = as_checkpoint(checkpoint)
    model, tokenizer = checkpoint.model, checkpoint.tokenizer
    reading = read(text, tokenizer, min(MAX_TOKENS, model.config.max_length), literal=True)
    masked = draw(reading, tokenizer, masking, 1, seed)
    is_target = masked.labels != IGNORE
    if not is_target.any():
        raise no_targets(reading, tokenizer)
    ids, is_real, segments = model_inputs(model, reading)
    with evaluating(model):
        only = is_real.new_tensor(is_target, dtype=torch.bool)
        hidden = model.transformer(ids.new_tensor(masked.corrupted), is_real, segments, only=only)
        log_probabilities = model.token_logits(hidden).log_softmax(dim=-1).cpu().numpy()
    answers, guesses = masked.labels[is_target], log_probabilities.argmax(axis=1)
    losses = -log_probabilities[np.arange(len(answers)), answers]
    data = {
        "tokens": reading.labels,
        "roll": as_rolls(masked, tokenizer)[0],
        "guesses": [label(tokenizer, id) for id in guesses],
        "correct": (guesses == answers).tolist(),
        "losses": losses.tolist(),
        "uniform_loss": float(np.log(model.config.vocab_size)),
        "notes": reading.notes,
    }
    description = (
        f"The model gets {(guesses == answers).sum()} of {len(answers)} targets right, with a mean "
        f"loss of {losses.mean():.2f}."
    )
    return Widget("masked_guesses", description, data)
