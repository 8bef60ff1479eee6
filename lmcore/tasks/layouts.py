"""How each paper arranges one text, or two, in a sequence."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import tokenizers
import torch

from lmcore.data.items import Task
from lmcore.errors import InputError
from lmcore.models.config import ModelConfig
from lmcore.text.tokenizers.tokenizer import Tokenizer

START, DELIMITER, END = "<start>", "<delimiter>", "<end>"  # GPT-1's three new tokens.
MIN_LENGTH = 16


@dataclass(frozen=True)
class Sequence:
    ids: list[int]
    second: int  # Where the second segment begins, or the length if there is none.


@dataclass(frozen=True)
class Layout:
    """start A between B end. That is [CLS] A [SEP] B [SEP], or <s> A </s></s> B </s>."""

    start: int
    between: list[int]
    end: int

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> "Layout":
        if tokenizer.start_id is not None and tokenizer.separator_id is not None:
            between = [tokenizer.separator_id] * tokenizer.pair_separators
            return cls(tokenizer.start_id, between, tokenizer.separator_id)
        start, delimiter, end = map(tokenizer.backend.token_to_id, (START, DELIMITER, END))
        if None in (start, delimiter, end):
            raise InputError(
                f"This tokenizer has no {START} and {END} tokens, so its model was not fine-tuned "
                "as GPT-1 was. Fine-tune it with lmcore."
            )
        return cls(start, [delimiter], end)

    def single(self, text: list[int]) -> Sequence:
        return Sequence([self.start, *text, self.end], len(text) + 2)

    def pair(self, first: list[int], second: list[int]) -> Sequence:
        opening = [self.start, *first, *self.between]
        return Sequence([*opening, *second, self.end], len(opening))


class Frame:
    """What the inputs of one task must fit: one model's tokens, layout and length."""

    def __init__(self, task: Task, config: ModelConfig, tokenizer: Tokenizer, length: int) -> None:
        if not MIN_LENGTH <= length <= config.max_length:
            raise InputError(
                f"The length must be from {MIN_LENGTH} to this model's {config.max_length:,}, but "
                f"it is {length:,}. Choose another --max-length."
            )
        self.task, self.config, self.length = task, config, length
        self.layout, self.tokenizer = Layout.of(tokenizer), tokenizer
        self.numbers = {label: number for number, label in enumerate(task.labels)}

    def room(self, paired: bool) -> int:
        """How many tokens of text fit beside the markers."""
        return self.length - 2 - paired * len(self.layout.between)

    def encode(self, text: str) -> Any:
        """With no markers. Text that spells one, such as "[SEP]", stays text."""
        return self.tokenizer.literal_backend.encode(text, add_special_tokens=False)

    def ids(self, text: str) -> list[int]:
        ids: list[int] = self.encode(text).ids
        return ids


def with_task_tokens(tokenizer: Tokenizer) -> Tokenizer:
    """GPT pre-trains on bare text, so its markers are new at fine-tuning. BERT already has them."""
    if tokenizer.start_id is not None and tokenizer.separator_id is not None:
        return tokenizer
    backend = tokenizers.Tokenizer.from_str(tokenizer.backend.to_str())
    backend.add_special_tokens([START, DELIMITER, END])
    # With this, transformers lays texts out as `Layout` does.
    backend.post_processor = tokenizers.processors.TemplateProcessing(
        single=f"{START} $A {END}",
        pair=f"{START} $A {DELIMITER} $B {END}",
        special_tokens=[(token, backend.token_to_id(token)) for token in (START, DELIMITER, END)],
    )
    return Tokenizer(backend)


def fit_pair(first: list[int], second: list[int], room: int) -> tuple[list[int], list[int]]:
    """Cut the longer text from its end. Where both must be cut, it keeps the odd token."""
    shorter = min(len(first), len(second), room // 2)
    if len(first) <= len(second):
        return first[:shorter], second[: room - shorter]
    return first[: room - shorter], second[:shorter]


def padded(rows: list[list[int]], fill: int) -> torch.Tensor:
    grid = np.full((len(rows), max(map(len, rows))), fill, dtype=np.int64)
    for number, row in enumerate(rows):
        grid[number, : len(row)] = row
    return torch.from_numpy(grid)
