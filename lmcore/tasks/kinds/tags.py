"""Tags: a name for each word, such as its part of speech or the entity that it is part of."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from lmcore.data.items import Dataset, Item, Task
from lmcore.errors import InputError
from lmcore.models.config import ModelConfig
from lmcore.objectives.masking import IGNORE
from lmcore.tasks.kinds.base import (
    Confusion,
    Guess,
    HubHead,
    Input,
    Scored,
    TaskKind,
    Values,
    in_order,
)
from lmcore.tasks.layouts import Frame, padded
from lmcore.tasks.linear import learners
from lmcore.tasks.metrics import confusion, tag_metrics


def words_of(text: str) -> list[str]:
    """The units that get a tag each. Inputs, decoding and figures all ask here."""
    return text.split()


class Tags(TaskKind):
    architecture = "ForTokenClassification"
    per_token = True

    def inputs(self, frame: Frame, item: Item) -> Iterator[Input]:
        """A word's tag is read at its first piece. A long sentence is read a stretch at a time."""
        words = words_of(item.text)
        if item.label is not None and len(item.label) != len(words):
            raise InputError(f"{item.text[:40]!r} needs one tag for each word. Check its tags.")
        encoding = frame.encode(" ".join(words))
        ids, word_ends = encoding.ids, list(accumulate(len(word) + 1 for word in words))
        # A token that is only the space before a word belongs to that word.
        owners = np.searchsorted(word_ends, [end for _, end in encoding.offsets], side="right")
        firsts = {int(word): token for token, word in reversed(list(enumerate(owners)))}
        room = frame.room(paired=False)
        for start in range(0, len(ids), room):
            sequence = frame.layout.single(ids[start : start + room])
            positions = {w: t - start + 1 for w, t in firsts.items() if start <= t < start + room}
            target = [IGNORE] * len(sequence.ids)
            for word, position in positions.items():
                target[position] = frame.numbers[item.label[word]] if item.label else IGNORE
            yield Input([sequence], target, words=positions)

    def targets(self, inputs: list[Input]) -> Tensor:
        return padded([each.target for each in inputs], IGNORE)

    def target_count(self, inputs: list[Input]) -> int:
        return sum(len(each.words) for each in inputs)

    def recipe_case(self, task: Task) -> str:
        return "tags"

    def logits(self, outputs: Tensor, is_real: Tensor, inputs: int) -> Tensor:
        return outputs

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return F.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="sum")

    def decode(self, task: Task, item: Item, scored: Scored, null_threshold: float) -> Guess:
        # A word that the tokenizer drops, such as a lone control character, is outside any entity.
        tags = ["O" if "O" in task.labels else task.labels[0]] * len(words_of(item.text))
        for given, logits in scored:
            for word, position in given.words.items():
                tags[word] = task.labels[logits[position].argmax()]
        return Guess(tuple(tags))

    def metrics(self, task: Task, items: Sequence[Item], said: Values) -> dict[str, float]:
        return tag_metrics([item.label for item in items], said)

    def baseline(self, training: Dataset, items: Sequence[Item]) -> tuple[str, Values]:
        [(tag, _)] = Counter(tag for item in training.items for tag in item.label).most_common(1)
        return f"always {tag}", [[tag] * len(item.label) for item in items]

    def linear_baseline(self, training: Dataset, items: Sequence[Item]) -> Values:
        known, asked = ([words_of(item.text) for item in part] for part in (training.items, items))
        return learners.tag(known, [item.label for item in training.items], asked)

    def confusion(self, task: Task, items: Sequence[Item], said: Values) -> Confusion:
        gold = [tag for item in items for tag in item.label]
        guessed = [tag for tags in said for tag in tags]
        return list(task.labels), confusion(gold, guessed, task.labels)

    def error_size(self, item: Item, guess: Guess) -> float:
        return sum(true != said for true, said in zip(item.label, guess.value, strict=True))

    def shown(self, item: Item, value: Any) -> Any:
        return " ".join(value)

    def headline(self, item: Item, guess: Guess) -> str:
        return f"{sum(tag != 'O' for tag in guess.value)} of {len(guess.value)} words are tagged"

    def hub_head(self, task: Task, config: ModelConfig) -> HubHead:
        return HubHead(self.architecture, {"head": "classifier"}, task.labels or ("score",))

    def foreign_task(self, id2label: dict[str, str]) -> Task | None:
        return Task(kind="tags", labels=in_order(id2label), paired=None)


KIND = Tags()
