"""Puts a model to work on a task: `evaluate` where the labels are known, `predict` where not."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from lmcore.arguments import checked, is_path, model_of
from lmcore.checkpoints.checkpoint import Checkpoint, load
from lmcore.data.benchmarks.catalogue import BENCHMARKS
from lmcore.data.items import Item, Task
from lmcore.data.labels import conform, require_same_kind
from lmcore.data.reader import Data, Reader
from lmcore.data.tables.columns import Columns
from lmcore.data.tables.in_memory import frame_beside
from lmcore.data.tables.json_layouts import by_row
from lmcore.data.tables.reading import name_key
from lmcore.data.tables.writing import require_new_table, write_table
from lmcore.errors import InputError, NoResultError, warn
from lmcore.hardware import choose_hardware
from lmcore.storage import PathLike
from lmcore.tasks.finetuned import FineTuned, is_finetuned, load_finetuned
from lmcore.tasks.kinds import kind_named
from lmcore.tasks.kinds.base import Guess
from lmcore.tasks.prediction import guess
from lmcore.tasks.scoring import ZERO_SHOT_ADVICE, Evaluation, assess, with_unreadable_note
from lmcore.tasks.zero_shot import zero_shot
from lmcore.text.tokenizers.coverage import warn_if_unreadable

_Cells = dict[str, list[Any]]  # By the name of their column.


@checked
def evaluate(
    model: PathLike | FineTuned | Checkpoint,
    data: Data | None = None,
    *,
    task: str | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
    limit: int | None = None,
    null_threshold: float = 0.0,
    device: str = "auto",
    precision: str = "fp32",
    progress: bool = False,
) -> Evaluation:
    """Score a fine-tuned model, or a GPT that is only pre-trained by GPT-1's zero-shot methods.

    model: a folder, a name, a loaded model, or what `finetune` or `pretrain` returned.
    data: a labelled file, DataFrame, list of rows or `Dataset`; with `task`, that benchmark's
        file or folder.
    limit: score a random sample of this many examples.
    task: a benchmark's name. With none, the one that the model was fine-tuned on, if any.
    """
    hardware, model = choose_hardware(device, precision), model_of(model)
    if not isinstance(model, FineTuned | Checkpoint):
        model = (load_finetuned if is_finetuned(model) else load)(model)
    model.model.to(hardware.device)
    like = model.task if isinstance(model, FineTuned) else None
    # A model remembers its benchmark, which is used again for a folder or for no data at all.
    reader = Reader(columns, encoding)
    remembers = like and not reader.has_options and _may_be_original(data, like)
    dataset = reader.labelled(
        data, task or (like.name if like and remembers else None), "dev", like
    )
    leaks = []
    if like and like.trained_on == dataset.fingerprint():
        if data is None and like.dev_share:
            dataset = dataset.split(like.dev_share)[1]
        else:
            leaks.append(
                "The model was trained on examples from this very file, so it scores too well."
            )
    dataset = dataset if limit is None else dataset.sample(limit)
    if not dataset.items or any(item.label is None for item in dataset.items):
        raise InputError(f"{dataset.source} has examples without labels, or none. Use predict.")
    with hardware.autocast():
        if isinstance(model, Checkpoint):
            guesses = zero_shot(model, dataset, progress)
            result = assess(dataset, guesses, None, advice=ZERO_SHOT_ADVICE)
        else:
            model = _fitted(model, dataset.task)
            require_same_kind(dataset, model.task)
            dataset = conform(dataset, replace(dataset.task, labels=model.task.labels))
            guesses = guess(model, dataset.items, null_threshold, progress)
            result = assess(dataset, guesses, model.model.config.family)
    result = with_unreadable_note(result, model.tokenizer, dataset)
    result = replace(result, warnings=leaks + result.warnings)
    for message in result.warnings:
        warn(message)
    return result


@checked
def predict(
    model: PathLike | FineTuned,
    data: Data,
    *,
    out: PathLike | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
    null_threshold: float = 0.0,
    device: str = "auto",
    precision: str = "fp32",
    progress: bool = False,
    as_frame: bool = False,
) -> list[Guess] | Any:
    """A guess for each row of a file or a DataFrame, or each text, pair or `Item` of a list.

    A row with no text keeps its place, with a value of None.

    model: a fine-tuned model, its folder or its id, or what `finetune` returned.
    data: a table, a .txt file with a text on each line, a DataFrame, a list or a `Dataset`.
    out: also write them beside their texts, in a new .csv, .tsv, .xlsx or .jsonl file.
    as_frame: return a pandas DataFrame. If `data` is one, it is a copy with the results added.
    """
    hardware, model = choose_hardware(device, precision), model_of(model)
    if out is not None:
        require_new_table(Path(out).expanduser())
    if isinstance(model, Checkpoint):
        raise InputError("This model is not fine-tuned for any task. Call lmcore.finetune first.")
    model = model if isinstance(model, FineTuned) else load_finetuned(model)
    model.model.to(hardware.device)
    dataset = Reader(columns, encoding).unlabelled(data, model.task)
    model = _fitted(model, replace(dataset.task, labels=(), unanswerable=model.task.unanswerable))
    require_same_kind(dataset, model.task)
    warn_if_unreadable(model.tokenizer, dataset.texts())
    items = list(dataset.items)

    def has_text(item: Item) -> bool:
        return bool((item.text + item.pair).strip())

    if out is not None and items and not any(map(has_text, items)):
        raise nothing_to_predict(dataset.source)
    with hardware.autocast():
        made = iter(guess(model, list(filter(has_text, items)), null_threshold, progress))
    guesses = [next(made) if has_text(item) else Guess(None) for item in items]
    if empty := [item.line or n for n, item in enumerate(items, start=1) if not has_text(item)]:
        warn(
            f"{len(empty):,} row(s) have no text and get no prediction. The first is {empty[0]:,}."
        )
    if cut := sum(each.truncated for each in guesses):
        warn(f"{cut:,} of {len(guesses):,} rows were cut to {model.max_length:,} tokens.")
    if out is None and not as_frame:
        return guesses
    texts, results = _columns(model.task, items, guesses)
    if out is not None and items:
        lines = {"line": [item.line for item in items]}
        write_table(Path(out).expanduser(), by_row(lines | texts | results))
    return frame_beside(data, texts, results) if as_frame else guesses


def _columns(task: Task, items: list[Item], guesses: list[Guess]) -> tuple[_Cells, _Cells]:
    """Those of a table of predictions: the texts, and the results."""
    texts = {"text": [item.text for item in items]}
    texts |= {"pair": [item.pair for item in items]} if task.paired else {}
    kind, pairs = kind_named(task.kind), zip(items, guesses, strict=True)
    rows = [{"prediction": made.value} | kind.columns(item, made) for item, made in pairs]
    names = dict.fromkeys(["prediction", *(name for row in rows for name in row)])
    return texts, {name: [row.get(name) for row in rows] for name in names}


def nothing_to_predict(source: object) -> NoResultError:
    return NoResultError(
        f"No row of {source} has any text, so nothing was predicted. Check it, or name the "
        "column with --text-column."
    )


def _may_be_original(data: Any, task: Task) -> bool:
    """No data, a folder, or what looks like one of the benchmark's own files, as CoLA/dev.tsv."""
    if not is_path(data) or task.name not in BENCHMARKS:
        return data is None
    if not os.path.isfile(Path(data).expanduser()):  # noqa: PTH113 (Path's raises for long names.)
        return True
    names = {name_key(BENCHMARKS[task.name].folder), name_key(task.name)} - {""}
    return bool(names & {name_key(part) for part in Path(data).absolute().parts[-3:-1]})


def _fitted(model: FineTuned, data: Task) -> FineTuned:
    """Let the data settle what another program's folder leaves open."""
    task = model.task
    if task.paired is not None:
        return model
    labels = kind_named(task.kind).matched_labels(task.labels, data.labels)
    task = replace(task, labels=labels, paired=data.paired, unanswerable=data.unanswerable)
    return replace(model, task=task)
