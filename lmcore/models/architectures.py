"""GPT-1, BERT and RoBERTa: one Transformer, with each paper's pre-training heads on top."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from lmcore.arguments import refusal
from lmcore.errors import InputError
from lmcore.models.block import gelu
from lmcore.models.config import PRESETS, Family, ModelConfig
from lmcore.models.context import Trace
from lmcore.models.variants import build_body


@dataclass(kw_only=True)
class Output(Trace):
    """`hidden_states`, `scores` and `attentions` are filled when `inspect=True`.

    logits: a score for every token of the vocabulary, at each position.
    hidden: the last block's vectors.
    next_sentence_logits: the scores of "B follows A" and "B is random", if it has that head.
    """

    logits: Float[Tensor, "batch length vocabulary"]
    hidden: Float[Tensor, "batch length width"]
    next_sentence_logits: Float[Tensor, "batch 2"] | None = None


class Pooler(nn.Sequential):
    """BERT's summary of a sequence, computed from its first token's vector."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.dense = nn.Linear(config.width, config.width)
        self.activation = nn.Tanh()


class MaskedLMTransform(nn.Sequential):
    """One more layer between the last block and the vocabulary."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.dense = nn.Linear(config.width, config.width)
        self.activation = gelu(config)
        self.norm = nn.LayerNorm(config.width, config.norm_eps)


class LanguageModel(nn.Module):
    """A Transformer that scores each word by a dot product with that word's own embedding."""

    family: ClassVar[Family]
    transform: nn.Module
    output_bias: nn.Parameter | None

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        if config.family != self.family:
            raise InputError(f"This config is for {config.family}, not {self.family}.")
        self.config = config
        self.transformer = build_body(config)
        self.pooler = Pooler(config) if config.next_sentence_head else None
        self.next_sentence = nn.Linear(config.width, 2) if config.next_sentence_head else None

    @property
    def output_weight(self) -> Float[Tensor, "vocabulary width"]:
        """The token table, which is also the output layer's matrix."""
        return self.transformer.get_parameter("embeddings.token.weight")  # Tied: used at both ends.

    def token_logits(self, hidden: Float[Tensor, "... width"]) -> Float[Tensor, "... vocabulary"]:
        """A score for every token of the vocabulary.

        hidden: vectors from the last block.
        """
        return F.linear(self.transform(hidden), self.output_weight, self.output_bias)

    def next_sentence_logits(self, first: Float[Tensor, "batch width"]) -> Tensor | None:
        """Class 0 is "B follows A" and class 1 is "B is random".

        first: the last block's vector for the first token of each sequence.
        """
        if self.pooler is None or self.next_sentence is None:
            return None
        logits: Tensor = self.next_sentence(self.pooler(first))
        return logits

    def forward(
        self,
        ids: Int[Tensor, "batch length"],
        attention_mask: Bool[Tensor, "batch length"] | None = None,
        segments: Int[Tensor, "batch length"] | None = None,
        *,
        inspect: bool = False,
        **options: Any,
    ) -> Output:
        """Score every position. Nothing is computed on padding, so hidden states are zero there.

        segments: 0 for the first text of a pair and 1 for the second.
        inspect: also return `hidden_states`, `scores` and `attentions` for every layer.
        options: `allowed=` replaces the model's attention mask, and `silenced=[(layer, head)]`
            switches heads off.
        """
        trace = Trace()
        hidden = self.transformer(
            ids, attention_mask, segments, trace=trace if inspect else None, **options
        )
        return Output(
            logits=self.token_logits(hidden),
            hidden=hidden,
            next_sentence_logits=self.next_sentence_logits(hidden[:, 0]),
            **vars(trace),
        )


class GPT(LanguageModel):
    """Reads left to right and predicts the next token straight from the last block."""

    family = "gpt"

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.transform = nn.Identity()
        self.output_bias = None
        initialise(self, config)


class BERT(LanguageModel):
    """Reads in both directions; predicts hidden tokens and whether span B follows span A."""

    family = "bert"

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.transform = MaskedLMTransform(config)
        self.output_bias = nn.Parameter(torch.zeros(config.vocab_size))
        initialise(self, config)


class RoBERTa(LanguageModel):
    """BERT without next-sentence prediction. What else changed is in the training."""

    family = "roberta"

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.transform = MaskedLMTransform(config)
        self.output_bias = nn.Parameter(torch.zeros(config.vocab_size))
        initialise(self, config)
        table = self.transformer.get_parameter
        if config.pad_id is not None:
            nn.init.zeros_(self.output_weight[config.pad_id])
        nn.init.zeros_(table("embeddings.position.weight")[: config.first_position])
        if config.segments:
            nn.init.zeros_(table("embeddings.segment.weight"))


def initialise(model: nn.Module, config: ModelConfig) -> None:
    """Weights from N(0, 0.02²), which BERT cuts off at two standard deviations; biases at 0."""
    for module in model.modules():
        if isinstance(module, nn.Linear | nn.Embedding):
            if config.traits.truncated_start:
                nn.init.trunc_normal_(module.weight, std=0.02, a=-0.04, b=0.04)
            else:
                nn.init.normal_(module.weight, std=0.02)
        if isinstance(module, nn.Linear) and module.bias is not None:
            nn.init.zeros_(module.bias)


def build_model(config: ModelConfig | str) -> LanguageModel:
    """A freshly initialised model of the config's family.

    config: a `ModelConfig`, or a preset's name.
    """
    if isinstance(config, str) and config in PRESETS:
        config = PRESETS[config]
    if not isinstance(config, ModelConfig):
        wanted = "a ModelConfig or a preset's name (lmcore.load opens a trained model)"
        raise refusal("config", wanted, config)
    return {"gpt": GPT, "bert": BERT, "roberta": RoBERTa}[config.family](config)


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Switch off dropout and gradients, and leave the model as it was found."""
    was_training = model.training
    if was_training:
        model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        if was_training:
            model.train()
