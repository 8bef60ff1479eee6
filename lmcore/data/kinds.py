"""The table of the kinds of task, with what each one's examples look like.

How a model learns a kind is in the module of the same name in `lmcore.tasks.kinds`.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True)
class Form:
    """What reading, counting and splitting need to know of a kind's examples."""

    description: str
    _: KW_ONLY
    outputs: int | None = None  # Of the head. None is one for each of the task's labels.
    named: bool = False  # A label is one of the task's `labels`,
    several: bool = False  # or a tuple of them,
    per_word: bool = False  # with one for each word.
    numeric: bool = False  # A label is a number.
    symmetric: bool = False  # Unless told, the order of a pair means nothing.
    questions: bool = False  # The pair is a question, and the label is found among its texts.
    choices: bool = False  # Each example has its own `choices`.
    pair: str = "(text, text)"  # How a pair is given in Python.
    counted_as: Callable[[Any], str] = str

    @property
    def one_class(self) -> bool:
        return self.named and not self.several

    @property
    def label_set(self) -> bool:
        """Whether a label is any number of names, in no order."""
        return self.several and not self.per_word


def _answerable(answers: tuple[Any, ...]) -> str:
    return "answerable" if answers else "unanswerable"


KINDS = {
    "classes": Form("{texts} with classes", named=True),
    "multi-label": Form("{texts} with several labels each", named=True, several=True),
    "score": Form("{texts} with scores", outputs=1, numeric=True, symmetric=True),
    "choice": Form("multiple-choice questions", outputs=1, questions=True, choices=True),
    "span": Form(
        "questions with answer spans",
        outputs=2,
        questions=True,
        pair="(passage, question)",
        counted_as=_answerable,
    ),
    "tags": Form("words with tags", named=True, several=True, per_word=True),
}
