"""Transfer: a pre-trained body's weights, under a new head."""

import hashlib
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from lmcore.checkpoints.checkpoint import Checkpoint, fill_weights, tokenizer_for
from lmcore.checkpoints.hub import model_folder
from lmcore.checkpoints.hub_config import read_config
from lmcore.checkpoints.hub_weights import from_hub_weights, read_weights
from lmcore.data.items import Task
from lmcore.errors import InputError
from lmcore.models.config import ModelConfig
from lmcore.models.task_model import TaskModel
from lmcore.models.variants import build_body
from lmcore.storage import PathLike
from lmcore.tasks.finetuned import FineTuned
from lmcore.tasks.layouts import with_task_tokens
from lmcore.text.tokenizers.tokenizer import Tokenizer

NOTHING = -1  # As a number of layers to transfer: not even the embeddings.


@dataclass(frozen=True)
class Body:
    """What a model hands on: everything under its heads, and BERT's pooler."""

    config: ModelConfig
    weights: dict[str, Tensor]
    tokenizer: Tokenizer

    @classmethod
    def of(cls, source: PathLike | Checkpoint | FineTuned) -> "Body":
        """The source may be pre-trained, bare, or already fine-tuned for another task."""
        if isinstance(source, Checkpoint | FineTuned):
            everything = source.model.state_dict().items()
            kept = {k: v for k, v in everything if k.startswith(("transformer.", "pooler."))}
            return cls(source.model.config, kept, source.tokenizer)
        folder = model_folder(source)
        config, stored = read_config(folder), read_weights(folder)
        with torch.device("meta"):
            body = nn.ModuleDict({"transformer": build_body(config)})
        fill_weights(body, config, stored, source)
        pooler = ["pooler.dense.weight", "pooler.dense.bias"] if config.family == "bert" else []
        weights = body.state_dict() | from_hub_weights(config, stored, pooler)
        return cls(config, weights, tokenizer_for(config, source))

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for name in sorted(self.weights):
            digest.update(self.weights[name].cpu().contiguous().numpy().data)
        return digest.hexdigest()


def attach_head(body: Body, task: Task, dropout: float, layers: int | None = None) -> FineTuned:
    """With `layers`, only the embeddings and that many blocks are transferred. The rest are new."""
    blocks = 1 if body.config.lstm_units else body.config.layers
    layers = blocks if layers is None else layers
    if layers > blocks:
        raise InputError(f"This model has {blocks} layer(s), so {layers} can't be transferred.")
    tokenizer = with_task_tokens(body.tokenizer)
    config = replace(
        body.config,
        vocab_size=max(body.config.vocab_size, tokenizer.vocab_size),
        dropout=dropout,
        attention_dropout=dropout,
    )
    model = TaskModel(config, task.outputs, per_token=task.kind in ("span", "tags"))
    if task.kind == "span":
        model.dropout.p = 0
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if name in body.weights and _depth(name, blocks) <= layers:
                old = body.weights[name]
                weight[: len(old)] = old  # The rows of GPT's new tokens stay random.
                if config.pre_norm:
                    # GPT-2's logits are all far below 0, so rows near 0 would outscore every word.
                    weight[len(old) :] += old.mean(dim=0).to(weight.device)
    return FineTuned(model, tokenizer, task, config.max_length)


def fit_to_scores(model: TaskModel, scores: Sequence[float]) -> None:
    """A fresh head answers near 0 and moves slowly, so large or tiny scores are rescaled."""
    if not 0.1 <= max(map(abs, scores)) <= 10:
        model.offset = 0.0 if model.head.bias is None else statistics.fmean(scores)
        model.scale = math.sqrt(statistics.fmean((s - model.offset) ** 2 for s in scores)) or 1.0


def _depth(name: str, blocks: int) -> int:
    """0 for the embeddings, then each block's number. What sits on top goes with the last."""
    parts = name.split(".")
    return int(parts[2]) + 1 if parts[1] == "blocks" else 0 if parts[1] == "embeddings" else blocks
