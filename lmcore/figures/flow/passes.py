"""One example through a copy of a model: forwards, backwards, and a step down the gradient."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.errors import InputError
from lmcore.figures.flow.examples import CLASSES, Example
from lmcore.figures.flow.recording import NUMBERS, Call, agree, body_of, kind_of, recording, summary
from lmcore.figures.inside.attention import rounded
from lmcore.figures.reading import distinct_labels
from lmcore.messages import Message
from lmcore.models.architectures import LanguageModel
from lmcore.models.custom import copy_with
from lmcore.models.meta_device import without_weights
from lmcore.models.task_model import TaskModel
from lmcore.models.tracing import Trace
from lmcore.text.tokenizers.tokenizer import Tokenizer

Model = LanguageModel | TaskModel
TOP_K = 5
LEARNING_RATE = 0.05
_PART = re.compile(r"transformer\.(blocks\.\d+(?:\.attention|\.feed_forward)?|\w+)")


def new_weights(checkpoint: Checkpoint) -> dict[str, Tensor]:
    """What fine-tuning adds to the body, from N(0, 0.02²). It is exact in 16 bits too."""
    model, config, seeded = checkpoint.model, checkpoint.model.config, torch.Generator()
    seeded.manual_seed(0)

    def drawn(rows: int) -> Tensor:
        return (0.02 * torch.randn(rows, config.width, generator=seeded)).half().float()

    weights = {"head.weight": drawn(len(CLASSES))}
    if checkpoint.tokenizer.start_id is None:
        weights["new_tokens"] = drawn(3)
    if config.traits.pooler:
        fresh = {"dense.weight": drawn(config.width), "dense.bias": torch.zeros(config.width)}
        pooler = fresh if model.pooler is None else model.pooler.state_dict()
        weights |= {f"pooler.{name}": each.cpu().float().clone() for name, each in pooler.items()}
        weights["head.bias"] = torch.zeros(len(CLASSES))
    return weights


def copy_of(checkpoint: Checkpoint, for_task: bool) -> Model:
    """The model's own modules, whatever they are. With `for_task`, they get a new head."""
    model = copy_with(checkpoint.model, checkpoint.model.config).to("cpu", torch.float32)
    if not for_task:
        return model.requires_grad_().eval()
    weights, body = new_weights(checkpoint), model.transformer
    if (rows := weights.pop("new_tokens", None)) is not None:
        table = body.get_submodule("embeddings.token")
        table.weight = nn.Parameter(torch.cat([model.output_weight.detach(), rows]))
        body.config = replace(body.config, vocab_size=len(table.weight))
    with without_weights():
        tuned = TaskModel(replace(body.config, layers=1), len(CLASSES))
    tuned.load_state_dict(weights, strict=False, assign=True)
    tuned.config, tuned.transformer = body.config, body
    return tuned.requires_grad_().eval()


@torch.no_grad()
def forward_pass(model: Model, example: Example, tokenizer: Tokenizer) -> dict[str, Any]:
    """Every part's values, and the likeliest answers at each position that the head reads."""
    config, trace = model.config, Trace()
    bias: Tensor | None
    if isinstance(model, TaskModel):
        positions, matrix, bias = [example.focus], model.head.weight, model.head.bias
    else:
        positions, matrix, bias = [*range(len(example.ids))], model.output_weight, model.output_bias
    body, above, logits = _run(model, example, positions, trace)
    if not logits.isfinite().all():
        raise InputError(Message("This model's output is not a number. Its training has diverged."))
    blocks = [call for call in body if call.name.isdigit()]
    if len(blocks) == len(trace.attentions):
        for block, weights in zip(blocks, trace.attentions, strict=True):
            next((c for c in block.calls if c.name == "attention"), block).weights = weights[0]
    head = [
        each
        for call in above
        for each in (call.calls if kind_of(call, config) == "sequence" else [call])
    ]
    scored = head[-1].output if head else body[-1].output[positions]
    is_product = scored.shape[1] == config.width and agree(F.linear(scored, matrix, bias), logits)

    answers = {target.position: [target.answer] for target in example.targets}
    predictions, is_class = [], isinstance(model, TaskModel)
    probabilities = logits.softmax(dim=-1)
    for position, row, shares in zip(positions, logits, probabilities, strict=True):
        best = row.topk(min(TOP_K, len(row))).indices.tolist()
        ids = list(dict.fromkeys(best + answers.get(position, [])))
        prediction = {
            "position": position,
            "ids": ids,
            "labels": [CLASSES[id] for id in ids] if is_class else distinct_labels(tokenizer, ids),
            "logits": rounded(row[ids]),
            "probabilities": shares[ids].tolist(),
            "vectors": rounded(matrix[ids, :NUMBERS]) if is_product else None,
            "biases": None if bias is None else rounded(bias[ids]),
        }
        predictions.append(prediction)
    return {
        "body": [summary(call, config) for call in body],
        "head": [summary(call, config) for call in head],
        "predictions": predictions,
    }


@torch.enable_grad()  # type: ignore[no-untyped-call, unused-ignore]
def learning_step(model: Model, example: Example, rivals: dict[int, list[int]]) -> dict[str, Any]:
    """The loss and its gradient as the model is now. Then its weights take one step."""
    positions = [target.position for target in example.targets]
    answers = torch.tensor([target.answer for target in example.targets])
    body, _, logits = _run(model, example, positions, None)
    losses = F.cross_entropy(logits, answers, reduction="none")
    weights, hidden = dict(model.named_parameters()), [call.returned for call in body]
    wanted = [*weights.values(), *hidden]
    gradients = torch.autograd.grad(losses.mean(), wanted, materialize_grads=True)

    parts: dict[str, float] = defaultdict(float)
    for name, gradient in zip(weights, gradients, strict=False):
        part = found[1] if (found := _PART.match(name)) else "head"
        parts[part] = math.hypot(parts[part], gradient.square().sum().sqrt().item())
    size = math.hypot(*parts.values())
    for weight, gradient in zip(weights.values(), gradients, strict=False):
        weight.data.sub_(gradient, alpha=LEARNING_RATE / max(size, 1))
    shares = logits.detach().softmax(dim=1)
    return {
        "loss": losses.mean().item(),
        "losses": losses.tolist(),
        "probabilities": [shares[n, rivals[at]].tolist() for n, at in enumerate(positions)],
        "flow": [rounded(each.norm(dim=-1).flatten()) for each in gradients[len(weights) :]],
        "parts": dict(parts),
        "size": size,
    }


def _run(
    model: Model, example: Example, positions: list[int], trace: Trace | None
) -> tuple[list[Call], list[Call], Tensor]:
    """The body's calls, those between it and the output matrix, and the logits."""
    ids = torch.tensor([example.ids])
    with recording(model) as calls:
        hidden = model.transformer(ids, torch.ones_like(ids), trace=trace)[0, positions]
        logits = model.read(hidden) if isinstance(model, TaskModel) else model.token_logits(hidden)
    above = [call for call in calls if call.name in ("transform", "pooler")]
    return body_of(calls[0]), above, logits
