"""What differs between GPT-1, BERT and RoBERTa, as one table. It does not import PyTorch.

The rest of the library asks this table, and never which family it has in hand.
"""

from dataclasses import dataclass
from typing import Any, Literal

Family = Literal["gpt", "bert", "roberta"]


@dataclass(frozen=True, kw_only=True)
class Traits:
    title: str
    # The model.
    released: dict[str, Any]  # Where the released model differs from `ModelConfig`'s defaults.
    masked_lm: bool  # It fills blanks, through one more layer and a bias. Else it goes on writing.
    truncated_start: bool  # Its random weights are cut off at two standard deviations.
    positions_follow_padding: bool  # Positions count on from the padding id, not from 0.
    # Pre-training.
    tokenizer: Literal["bpe", "wordpiece", "byte-bpe"]
    format: str  # How the text is cut into sequences. See `objectives/formats.py`.
    static_copies: int | None  # Masked copies of the text. None draws new masks at every epoch.
    # Fine-tuning.
    both_orders: bool  # A pair whose order means nothing is read both ways.
    answer_alone: bool  # In multiple choice, the question joins the context and not the answer.
    race_answer_first: bool  # For RACE, the question and its answer come before the passage.
    pooler: bool  # A classifier reads through a tanh layer, and has a bias.
    pretrained_pooler: bool  # That layer was trained by next-sentence prediction.
    auxiliary_weight: float  # λ, on the language-model loss that goes on beside the task's.


TRAITS: dict[str, Traits] = {
    "gpt": Traits(
        title="GPT-1",
        released={"vocab_size": 40_478, "causal": True, "gelu": "tanh"},
        masked_lm=False,
        truncated_start=False,
        positions_follow_padding=False,
        tokenizer="bpe",
        format="contiguous",
        static_copies=None,
        both_orders=True,
        answer_alone=True,
        race_answer_first=False,
        pooler=False,
        pretrained_pooler=False,
        auxiliary_weight=0.5,
    ),
    "bert": Traits(
        title="BERT",
        released={
            "vocab_size": 30_522,
            "pad_id": 0,
            "embedding_norm": True,
            "segments": 2,
            "next_sentence_head": True,
            "norm_eps": 1e-12,
        },
        masked_lm=True,
        truncated_start=True,
        positions_follow_padding=False,
        tokenizer="wordpiece",
        format="segment-pair",
        static_copies=10,
        both_orders=False,
        answer_alone=False,
        race_answer_first=False,
        pooler=True,
        pretrained_pooler=True,
        auxiliary_weight=0.0,
    ),
    "roberta": Traits(
        title="RoBERTa",
        released={
            "vocab_size": 50_265,
            "pad_id": 1,
            "embedding_norm": True,
            "segments": 1,  # The paper has none. The release has one row, added to every token.
            "first_position": 2,
        },
        masked_lm=True,
        truncated_start=False,
        positions_follow_padding=True,
        tokenizer="byte-bpe",
        format="full-sentences",
        static_copies=None,
        both_orders=False,
        answer_alone=False,
        race_answer_first=True,
        pooler=True,
        pretrained_pooler=False,
        auxiliary_weight=0.0,
    ),
}
FAMILIES: tuple[Family, ...] = ("gpt", "bert", "roberta")
