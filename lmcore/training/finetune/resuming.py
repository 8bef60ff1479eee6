"""What a run keeps from when it began, whatever the same call would choose today."""

from dataclasses import replace
from typing import Any

from lmcore import upgrade
from lmcore.data.items import Dataset, Task
from lmcore.data.reader import Data, Reader
from lmcore.data.tables.columns import Columns
from lmcore.errors import warn
from lmcore.storage import PathLike
from lmcore.text.tokenizers.tokenizer import Tokenizer
from lmcore.training.finetune.recipes import TaskRecipe, adjust
from lmcore.training.runs import folder


class Begun:
    """The run that a folder holds. If it holds none, today's choices stand."""

    def __init__(self, out: PathLike | None) -> None:
        self.out, settings = out, folder.stored_settings(out)
        self.task = Task(**settings["task"]) if settings.get("task") else None
        self.may_keep_head = self.task is None or "head" in settings
        self.origin = folder.stored_origin(out)  # The model's commit, though the hub moves on.

    def reading(self, reader: Reader, train: Data | None) -> tuple[Reader, Task | None]:
        """The reader, and the task to read by, that give the run its own examples."""
        if self.task is None or self._own(reader.tried(train, None)):
            return reader, None
        exact = replace(reader.columns or Columns(), exact_labels=True)
        for columns in (reader.columns, exact):
            former = _OnFormerSheets(columns, reader.encoding, reader.kind)
            if own := self._own(former.tried(train, self.task)):
                warn(f"This run keeps its first reading of {own.source}. A new one would differ.")
                return former, self.task
        return reader, None

    def _own(self, read: Dataset | None) -> Dataset | None:
        return read if read and self.task and read.fingerprint() == self.task.trained_on else None

    def to_split(self, task: Task, windows: bool) -> Task:
        """It keeps its split, and goes on cutting long texts if it did."""
        if self.task is None:
            return replace(task, copies="alike", windows=windows)
        return replace(task, copies=self.task.copies, windows=windows and self.task.windows)

    def settled(self, task: Task) -> Task:
        """It keeps what its training examples and its model settled."""
        first = self.task or task
        names = ("word_rule", "answer_tokens", "pooling")
        return replace(task, **{name: getattr(first, name) for name in names})

    def tokenizer(self, today: Tokenizer) -> Tokenizer:
        return folder.stored_tokenizer(self.out, today)

    def recipe(self, today: TaskRecipe, examples: int, asked: dict[str, Any]) -> TaskRecipe:
        """asked: the recipe's name, and the changes to it."""
        changes = {name: value for name, value in asked.items() if name != "recipe"}
        if stored := folder.stored_recipe(self.out, asked, TaskRecipe):
            return adjust(stored, examples, **{"epochs": stored.epochs} | changes)
        return adjust(today, examples, **changes)


class _OnFormerSheets(Reader):
    def read(self, data: Data, like: Task | None, labelled: bool = True) -> Dataset:
        asked = self.columns or Columns()
        columns = replace(asked, sheet=asked.sheet or upgrade.former_sheet(data))
        return Reader(columns, self.encoding, self.kind).read(data, like, labelled)
