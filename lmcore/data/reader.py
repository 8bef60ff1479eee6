"""The one way in which fine-tuning, evaluation and prediction take their examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike as OsPath

from lmcore.data.benchmarks.loading import load_benchmark, load_splits
from lmcore.data.items import Dataset, Item, Task
from lmcore.data.kinds import KINDS
from lmcore.data.own_data import read_dataset
from lmcore.data.tables.columns import Columns
from lmcore.errors import InputError
from lmcore.storage import PathLike

Data = PathLike | Dataset
Texts = Sequence[str | tuple[str, str] | Item]


@dataclass(frozen=True)
class Reader:
    columns: Columns | None = None
    encoding: str | None = None
    kind: str | None = None

    @property
    def has_options(self) -> bool:
        return (self.columns or Columns()) != Columns() or bool(self.encoding or self.kind)

    def require_no_options(self) -> None:
        if self.has_options:
            raise InputError(
                "A benchmark's columns and encoding are fixed. Leave out those flags, or leave out "
                "--task to read the file as a table of your own."
            )

    def training_and_dev(
        self, task: str | None, data: PathLike | None, train: Data | None, dev: Data | None
    ) -> tuple[Dataset, Dataset | None]:
        """The dev set is None when there is no file for it."""
        if (train is None and task is None) or (train is not None and data is not None):
            raise InputError("Give either --task NAME [--data DIR] or --train FILE [--dev FILE].")
        if train is None and task is not None:
            self.require_no_options()
            training, held = load_splits(task, data)
        else:
            training, held = self.labelled(train, task, "train"), None
        if dev is not None:
            held = self.labelled(dev, task, "dev", training.task)
        return training, held

    def labelled(
        self, data: Data | None, task: str | None, split: str, like: Task | None = None
    ) -> Dataset:
        if isinstance(data, Dataset):
            return data
        if task is not None:
            self.require_no_options()
            return load_benchmark(task, split, data)
        if data is None:
            raise InputError("Name the examples: a file with --data, or a benchmark with --task.")
        return read_dataset(
            data, columns=self.columns, kind=self.kind, encoding=self.encoding, like=like
        )

    def unlabelled(self, data: Data | Texts, like: Task) -> Dataset:
        """A string is a path. Texts go in a list."""
        if isinstance(data, Dataset):
            return data
        if isinstance(data, str | OsPath):
            return read_dataset(
                data, columns=self.columns, encoding=self.encoding, like=like, labelled=False
            )
        items, form = [_item(row) for row in data], KINDS[like.kind]
        paired = any(item.pair for item in items) or form.choices
        if items and like.paired not in (None, paired):
            wanted = f"pairs, each as {form.pair}" if like.paired else "single texts"
            raise InputError(f"This model reads {wanted}. Give it a list of those.")
        if form.choices and len({len(item.choices) for item in items} - {0}) != 1:
            raise InputError("This model reads `Item`s that all have the same number of choices.")
        return Dataset(replace(like, paired=paired), items)


def _item(row: str | tuple[str, str] | Item) -> Item:
    if isinstance(row, Item):
        return row
    texts = (row,) if isinstance(row, str) else row
    if not isinstance(texts, tuple | list) or not all(isinstance(t, str) for t in texts):
        raise InputError(f"{row!r} is not a text or a pair of texts. Give strings.")
    if len(texts) not in (1, 2):
        raise InputError(f"An example has {len(texts)} texts. Give one, or a pair.")
    return Item(texts[0], texts[-1] if len(texts) == 2 else "")
