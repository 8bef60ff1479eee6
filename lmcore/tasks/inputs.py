"""From examples to what a model reads: the input transformations of the three papers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

import numpy as np

from lmcore.data.items import Item, Task
from lmcore.errors import InputError
from lmcore.models.config import ModelConfig
from lmcore.objectives.masking import IGNORE
from lmcore.tasks.layouts import Layout, Sequence, fit_pair
from lmcore.tasks.spans import Window, answer_tokens, windows
from lmcore.text.tokenizers.tokenizer import Tokenizer

MIN_LENGTH = 16
MAX_QUESTION_TOKENS = 64  # In SQuAD.
MAX_OPTION_TOKENS = 128  # A question with one of its options, in RACE.
_BLANK = re.compile(r"_+")


@dataclass(frozen=True)
class Input:
    """What the model reads to give one answer. A long passage or sentence takes several."""

    sequences: list[Sequence]  # One; or both orders of a pair; or one for each choice.
    target: Any  # A class's number, a score, a choice, (start, end), or a tag for each token.
    truncated: bool = False
    item: int = 0
    window: Window | None = None  # For spans.
    words: dict[int, int] = field(default_factory=dict)  # For tags: word to position.

    @property
    def tokens(self) -> int:
        return sum(len(sequence.ids) for sequence in self.sequences)


class Transformation:
    """Turns the items of one task into the inputs of one model."""

    def __init__(self, task: Task, config: ModelConfig, tokenizer: Tokenizer, length: int) -> None:
        if not MIN_LENGTH <= length <= config.max_length:
            raise InputError(
                f"The length must be from {MIN_LENGTH} to this model's {config.max_length:,}, but "
                f"it is {length:,}. Choose another --max-length."
            )
        self.task, self.config, self.length = task, config, length
        self.layout, self.tokenizer = Layout.of(tokenizer), tokenizer
        self.numbers = {label: number for number, label in enumerate(task.labels)}

    def __call__(self, items: Iterable[Item]) -> list[Input]:
        methods = {"choice": self.multiple_choice, "span": self.span, "tags": self.tags}
        method = methods.get(self.task.kind, self.pair if self.task.paired else self.single)
        return [replace(made, item=n) for n, item in enumerate(items) for made in method(item)]

    def single(self, item: Item) -> Iterator[Input]:
        ids, room = self._ids(item.text), self.layout.room(self.length, paired=False)
        yield Input([self.layout.single(ids[:room])], self._target(item), len(ids) > room)

    def pair(self, item: Item) -> Iterator[Input]:
        """Entailment and, where the order means nothing, GPT's similarity."""
        first, second = self._ids(item.text), self._ids(item.pair)
        room = self.layout.room(self.length, paired=True)
        both_ways = self.task.symmetric and self.config.family == "gpt"
        orders = [(first, second), (second, first)][: 1 + both_ways]
        sequences = [self.layout.pair(*fit_pair(*order, room)) for order in orders]
        yield Input(sequences, self._target(item), len(first) + len(second) > room)

    def multiple_choice(self, item: Item) -> Iterator[Input]:
        """GPT: context and question, then the answer. The others join question and answer."""
        context, room = self._ids(item.text), self.layout.room(self.length, paired=True)
        is_gpt = self.config.family == "gpt"
        question = self._ids(" " + item.pair) if is_gpt and item.pair else []
        sequences, truncated = [], False
        for choice in item.choices:
            answer = self._ids(choice if is_gpt else answered(item.pair, choice))
            whole = len(context) + len(question) + len(answer)
            answer = answer[: min(MAX_OPTION_TOKENS, max(room // 2, room - len(context)))]
            asked = question[: max((room - len(answer)) // 2, room - len(answer) - len(context))]
            shown = context[: room - len(answer) - len(asked)] + asked
            truncated |= len(shown) + len(answer) < whole
            is_roberta_race = self.config.family == "roberta" and "race" in (self.task.name or "")
            order = (answer, shown) if is_roberta_race else (shown, answer)
            sequences.append(self.layout.pair(*order))
        yield Input(sequences, item.label or 0, truncated)

    def span(self, item: Item) -> Iterator[Input]:
        """The question, then a window on the passage. With no answer in it, position 0 is right."""
        passage, whole_question = self._encode(item.text), self._ids(item.pair)
        room = self.layout.room(self.length, paired=True)
        question = whole_question[: min(MAX_QUESTION_TOKENS, room // 2)]
        ids, offsets = passage.ids, np.array(passage.offsets, dtype=np.int32).reshape(-1, 2)
        answer = answer_tokens(offsets, item.label[0]) if item.label else range(0)
        for tokens, is_best in windows(len(ids), room - len(question), self.length // 3):
            sequence = self.layout.pair(question, ids[tokens.start : tokens.stop])
            window = Window(sequence.second, offsets[tokens.start : tokens.stop], is_best)
            holds_answer = bool(answer) and answer[0] in tokens and answer[-1] in tokens
            shift = window.position - tokens.start
            target = (answer[0] + shift, answer[-1] + shift) if holds_answer else (0, 0)
            yield Input([sequence], target, len(question) < len(whole_question), window=window)

    def tags(self, item: Item) -> Iterator[Input]:
        """A word's tag is read at its first piece. A long sentence is read a stretch at a time."""
        words = item.text.split()
        if item.label is not None and len(item.label) != len(words):
            raise InputError(f"{item.text[:40]!r} needs one tag for each word. Check its tags.")
        encoding = self._encode(" ".join(words))
        ids, word_ends = encoding.ids, list(accumulate(len(word) + 1 for word in words))
        # A token that is only the space before a word belongs to that word.
        owners = np.searchsorted(word_ends, [end for _, end in encoding.offsets], side="right")
        firsts = {int(word): token for token, word in reversed(list(enumerate(owners)))}
        room = self.layout.room(self.length, paired=False)
        for start in range(0, len(ids), room):
            sequence = self.layout.single(ids[start : start + room])
            positions = {w: t - start + 1 for w, t in firsts.items() if start <= t < start + room}
            target = [IGNORE] * len(sequence.ids)
            for word, position in positions.items():
                target[position] = self.numbers[item.label[word]] if item.label else IGNORE
            yield Input([sequence], target, words=positions)

    def _target(self, item: Item) -> float:
        return (
            float(item.label or 0) if self.task.kind == "score" else self.numbers.get(item.label, 0)
        )

    def _ids(self, text: str) -> list[int]:
        ids: list[int] = self._encode(text).ids
        return ids

    def _encode(self, text: str) -> Any:
        return self.tokenizer.literal_backend.encode(text, add_special_tokens=False)


def answered(question: str, choice: str) -> str:
    """The choice fills the question's blank, or follows the question if it has none."""
    filled, blanks = _BLANK.subn(lambda blank: choice, question, count=1)
    return " ".join((filled if blanks else f"{question} {choice}").split())
