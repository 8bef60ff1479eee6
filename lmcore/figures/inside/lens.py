"""What a model would answer if it stopped after each block."""

from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.figures.inside.ablation import asked_position, top_guesses
from lmcore.figures.inside.attention import MAX_TOKENS, model_inputs, transformer_of
from lmcore.figures.reading import as_checkpoint, read
from lmcore.figures.widget import Widget
from lmcore.models.architectures import evaluating
from lmcore.models.context import Trace
from lmcore.storage import PathLike

GUESSES = 6


def layer_lens(text: str, checkpoint: Checkpoint | PathLike = "course-bert") -> Widget:
    """The output layer, applied to each block's vector for the first [MASK] or the last token."""
    checkpoint = as_checkpoint(checkpoint)
    model, trace = checkpoint.model, Trace()
    reading = read(text, checkpoint.tokenizer, min(MAX_TOKENS, model.config.max_length))
    position, body = asked_position(checkpoint, reading), transformer_of(model)
    with evaluating(model):
        body(*model_inputs(model, reading), trace=trace)
        vectors = [hidden[0, position] for hidden in trace.hidden_states]
        if body.final_norm is not None:  # The trace has it applied to the last block alone.
            vectors[:-1] = map(body.final_norm, vectors[:-1])
        guesses = [top_guesses(checkpoint, vector, GUESSES) for vector in vectors]
    titles = ["The embeddings alone", *(f"After block {n}" for n in range(1, len(guesses)))]
    stages = [
        {"title": title, "guesses": each} for title, each in zip(titles, guesses, strict=True)
    ]
    best = ", ".join(each[0][0] for each in guesses)
    note = "The output layer was trained on the last block only, so earlier guesses are rough."
    data = {"stages": stages, "colour": model.config.family, "notes": [*reading.notes, note]}
    return Widget("layer_lens", f"The likeliest token after each block in turn: {best}.", data)
