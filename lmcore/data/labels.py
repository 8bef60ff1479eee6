"""Turns the cells of a label column into class names or scores."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from lmcore.data.items import Dataset, Item, Task
from lmcore.data.kinds import KINDS
from lmcore.data.tables.columns import number
from lmcore.errors import InputError, warn

MAX_CLASSES = 1_000
MAX_NUMBERED_CLASSES = 100  # More whole numbers than this are taken as scores.


def label_key(label: str) -> str:
    """Equal for "Good" and " good.", and for "1" and "1.0". "01" and "1" stay apart."""
    label = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0{1,2}$|(?<=\w)\.$", r"\1", label)


def kind_of_labels(cells: list[str]) -> str:
    """Numbers with fractions are scores. A few cells such as "n/a" don't change that."""
    numbers = {cell: number(cell) for cell in set(cells)}
    values = [value for value in map(numbers.get, cells) if value is not None]
    distinct = set(values)
    has_fractions = any(value % 1 for value in distinct) and len(distinct) > 2
    numeric = len(values) >= 0.8 * len(cells)
    are_amounts = len(distinct) == len(values) > 4 and max(distinct) >= MAX_CLASSES  # None recurs.
    is_score = numeric and (has_fractions or are_amounts or len(distinct) > MAX_NUMBERED_CLASSES)
    if numeric and not is_score and len(values) < len(cells):
        odd = next(cell for cell in cells if numbers[cell] is None)
        warn(f"The labels are numbers, but {odd!r} is a class too. If it is none, empty its cells.")
    return "score" if is_score else "classes"


def class_names(cells: Iterable[str]) -> dict[str, str]:
    """Each key's commonest spelling, with numbers in their own order and then the rest."""
    names: dict[str, str] = {}
    for spelling, _ in Counter(" ".join(cell.split()) for cell in cells).most_common():
        names.setdefault(label_key(spelling), spelling)
    return dict(sorted(names.items(), key=lambda p: (number(p[0]) is None, number(p[0]) or 0, p)))


def require_learnable(dataset: Dataset) -> None:
    task, where, form = dataset.task, dataset.source, KINDS[dataset.task.kind]
    if not dataset.items or any(item.label is None for item in dataset.items):
        raise InputError(f"{where} has examples without labels, or none. Give labelled data.")
    names = set() if form.label_set else set(dataset.label_counts())
    seen = names or {item.label for item in dataset.items}
    if not form.questions and len(seen) < 2:
        raise InputError(
            f"Every training example in {where} has the label {next(iter(seen))!r}, so there is "
            "nothing to learn. Add examples of another, or check --label-column."
        )
    is_sparse = form.one_class and len(task.labels) > max(len(dataset) / 2, 20)
    if is_sparse or len(task.labels) > MAX_CLASSES:
        raise InputError(
            f"{where} has {len(task.labels):,} different labels in {len(dataset):,} examples. "
            f"The limit is {MAX_CLASSES:,}, with two examples each on average. Check "
            "--label-column, or pass --kind score for numbers."
        )


def require_same_kind(dataset: Dataset, task: Task) -> None:
    theirs = dataset.task
    if theirs.kind != task.kind or task.paired not in (None, theirs.paired):
        raise InputError(
            f"{dataset.source} holds {describe(theirs)}, but the model is for {describe(task)}. "
            "Give data of that kind."
        )


def conform(dataset: Dataset, task: Task) -> Dataset:
    """The same examples as those of `task`, with their labels spelt as it spells them."""
    require_same_kind(dataset, task)
    form = KINDS[task.kind]
    names = {label_key(name): name for name in task.labels}

    def known(label: str, line: int) -> str:
        if label_key(label) not in names:
            raise InputError(
                f"{dataset.source}, line {line:,} has the label {label!r}, which is not among the "
                f"training labels ({', '.join(task.labels[:12])}). Correct it, or train with it."
            )
        return names[label_key(label)]

    def respelt(item: Item) -> Item:
        if item.label is None or not form.named:
            return item
        if form.label_set:
            given = {known(name, item.line) for name in item.label}
            return replace(item, label=tuple(name for name in task.labels if name in given))
        if form.several:
            return replace(item, label=tuple(known(name, item.line) for name in item.label))
        return replace(item, label=known(str(item.label), item.line))

    return replace(dataset, task=task, items=list(map(respelt, dataset.items)))


def describe(task: Task) -> str:
    texts = "pairs of texts" if task.paired else "single texts"
    return KINDS[task.kind].description.format(texts=texts)
