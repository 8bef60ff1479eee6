"""A real model's attention, head by head."""

from collections.abc import Collection
from typing import Any

import torch

from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.errors import InputError
from lmcore.figures import colours
from lmcore.figures.live.offer import offer
from lmcore.figures.reading import Reading, as_checkpoint, read, read_to_blank
from lmcore.figures.widget import Widget
from lmcore.messages import Message
from lmcore.models.architectures import LanguageModel, evaluating
from lmcore.models.config import ModelConfig
from lmcore.models.recurrent import Recurrent
from lmcore.models.tracing import Trace
from lmcore.models.transformer import attention_weights, causal_mask
from lmcore.storage import PathLike
from lmcore.text.blanks import BLANK

MAX_TOKENS = 40


def attention_heads(
    text: str,
    checkpoint: Checkpoint | PathLike = "course-bert",
    *,
    second: str | None = None,
    layer: int = 0,
    head: int = 0,
    silenced: Collection[tuple[int, int]] = (),
) -> Widget:
    """Every head at a glance; then one head; then the score, mask and softmax behind one cell.

    layer, head: the one to open on, counted from 0.
    silenced: (layer, head) pairs to switch off, which changes the layers above them.
    """
    texts = {"text": text, "second": second}
    live = {} if silenced else offer([checkpoint], texts, limit=MAX_TOKENS)
    checkpoint = as_checkpoint(checkpoint)
    model, config = checkpoint.model, checkpoint.model.config
    require_heads(config, [(layer, head), *silenced])
    tokenizer, limit = checkpoint.tokenizer, min(MAX_TOKENS, config.max_length)
    if config.causal and not second and BLANK.search(text):
        reading, query = read_to_blank(text, tokenizer, limit, causal=True)
        reading.notes.append(Message("A GPT reads only up to the blank, so the rest is left out."))
    else:
        reading = read(text, tokenizer, limit, second)
        blanks = (n for n, id in enumerate(reading.ids) if id == tokenizer.mask_id)
        query = next(blanks, len(reading) // 2)
    trace = Trace()
    with evaluating(model):
        transformer_of(model)(*model_inputs(model, reading), trace=trace, silenced=silenced)
    scores, notes = _scores_to_show(trace, config)
    data = {
        "tokens": reading.labels,
        # The page redoes the softmax, so that it can show the working with half the data.
        "scores": rounded(scores, 3),
        "causal": config.causal,
        "head_width": config.width // config.heads,
        "colour": colours.MODELS[config.family],
        "layer": layer,
        "head": head,
        "query": query,
        "silenced": [list(pair) for pair in silenced],
        "notes": reading.notes + notes,
    }
    favourites = trace.attentions[layer][0, head].argmax(dim=-1).tolist()
    looks = "; ".join(
        f"{reading.labels[q]} → {reading.labels[k]}" for q, k in enumerate(favourites)
    )
    description = Message(
        "The attention of {layers} layers of {heads} heads. In layer {layer}, head {head}, each "
        "token looks most at: {looks}.",
        layers=config.layers,
        heads=config.heads,
        layer=layer + 1,  # Layer 0 is the embeddings.
        head=head,
        looks=looks,
    )
    return Widget("attention_heads", description, data | live)


def _scores_to_show(trace: Trace, config: ModelConfig) -> tuple[torch.Tensor, list[str]]:
    """Under the usual mask and softmax, they must give the weights that the model really used."""
    if {each.shape[1] for each in trace.attentions} != {config.heads} or (
        len(trace.attentions) != config.layers
    ):
        raise InputError(
            Message("This figure needs a softmax over the tokens, for each head of every block.")
        )
    scores, weights = torch.cat(trace.scores).cpu(), torch.cat(trace.attentions).cpu()
    mask = causal_mask(scores.shape[-1]) if config.causal else None
    is_usual = torch.allclose(attention_weights(scores, mask), weights, atol=1e-4)
    if is_usual and not torch.allclose(scores, weights.log()):
        return scores, []
    note = Message("This attention is your own, so each score here is the logarithm of its weight.")
    return weights.log().clamp(min=-30), [note]


def model_inputs(
    model: LanguageModel, reading: Reading
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]:
    """The ids, attention mask and segments of a batch of one."""
    ids = torch.tensor([reading.ids], device=model.output_weight.device)
    segments = ids.new_tensor([reading.segments]) if model.config.segments > 1 else None
    return ids, torch.ones_like(ids), segments


def rounded(numbers: torch.Tensor, decimals: int = 4) -> list[Any]:
    """As lists, with few enough digits to put in a page."""
    return numbers.detach().cpu().double().round(decimals=decimals).tolist()


def require_heads(config: ModelConfig, pairs: Collection[tuple[int, int]]) -> None:
    for layer, head in pairs:
        if not (0 <= layer < config.layers and 0 <= head < config.heads):
            raise InputError(
                f"There is no block {layer}, head {head}. This model has blocks 0 to "
                f"{config.layers - 1} and heads 0 to {config.heads - 1}."
            )


def transformer_of(model: LanguageModel) -> Any:
    body: torch.nn.Module = model.transformer
    if isinstance(body, Recurrent):
        raise InputError(
            Message("This figure looks inside a Transformer. Choose a GPT, BERT or RoBERTa.")
        )
    return body
