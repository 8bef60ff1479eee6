"""Reads questions laid out as in SQuAD, RACE, SWAG, Story Cloze and DPRD."""

import re
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from lmcore.data.items import Answer, Dataset, Item, Task
from lmcore.data.tables.reading import Table, json_objects, name_key, read_lines
from lmcore.errors import InputError, warn

Fields = dict[str, Any]  # A row, by the `name_key` of each column.


def _squad_article(row: Fields) -> Iterator[Item]:
    for paragraph in row["paragraphs"]:
        for question in paragraph["qas"]:
            answers = question.get("answers")
            label = answers and [Answer(int(a["answer_start"]), a["text"]) for a in answers]
            label = None if label is None else tuple(label)
            group = row.get("title") or paragraph["context"]
            yield Item(paragraph["context"], question["question"].strip(), label, group=group)


def _squad_row(row: Fields) -> Iterator[Item]:
    answers, label = row.get("answers"), None
    if answers is not None:
        label = tuple(map(Answer, map(int, answers["answer_start"]), answers["text"]))
    group = row.get("title") or row["context"]
    yield Item(row["context"], row["question"].strip(), label, group=group)


def _race_passage(row: Fields) -> Iterator[Item]:
    answers = row.get("answers") or [""] * len(row["questions"])
    for question, options, answer in zip(row["questions"], row["options"], answers, strict=True):
        yield from _race_row(row | {"question": question, "options": options, "answer": answer})


def _race_row(row: Fields) -> Iterator[Item]:
    if not isinstance(row["options"], list):
        raise TypeError("options must be a list")
    label = "ABCDEFGHIJ".index(row["answer"].upper()) if row.get("answer") else None
    group = row.get("id") or row.get("exampleid") or row["article"]
    yield Item(row["article"], row["question"], label, tuple(row["options"]), group)


def _swag_row(row: Fields) -> Iterator[Item]:
    label = int(row["label"]) if row.get("label", "") not in ("", "-1") else None
    endings = tuple(row[f"ending{n}"] for n in range(4))
    yield Item(row["sent1"], row["sent2"], label, endings, row.get("videoid", ""))


def _story_row(row: Fields) -> Iterator[Item]:
    story = " ".join(row[f"inputsentence{n}"] for n in range(1, 5))
    label = int(row["answerrightending"]) - 1 if row.get("answerrightending") else None
    yield Item(story, "", label, tuple(row[f"randomfifthsentencequiz{n}"] for n in (1, 2)))


Layout = Callable[[Fields], Iterator[Item]]
_LAYOUTS: dict[Layout, set[str]] = {  # The columns that give each away.
    _squad_article: {"paragraphs"},
    _squad_row: {"context", "question"},
    _race_passage: {"article", "questions", "options"},
    _race_row: {"article", "question", "options"},
    _swag_row: {"sent1", "sent2", "ending0"},
    _story_row: {"inputsentence1", "randomfifthsentencequiz1"},
}


def questions_in(table: Table, kind: str | None, labelled: bool = True) -> Dataset | None:
    """The questions of a table whose header has been found, or None if it holds none."""
    keys = list(map(name_key, table.header or []))
    layout = next((layout for layout, needed in _LAYOUTS.items() if needed <= set(keys)), None)
    is_just_pairs = layout is _squad_row and "answers" not in keys and kind != "span"
    if layout is None or is_just_pairs:
        return None
    rows = [(line, dict(zip(keys, cells, strict=True))) for line, cells in table.rows]
    return _gather(layout, rows, str(table.path), table.encoding, labelled)


def no_questions(path: Path, kind: str) -> InputError:
    needed = "context and question" if kind == "span" else "those of RACE or SWAG"
    return InputError(f"{path} holds no such questions. Its columns must be {needed}.")


def _gather(
    layout: Layout,
    rows: list[tuple[int, Fields]],
    source: str,
    encoding: str | None,
    labelled: bool,
) -> Dataset:
    items: list[Item] = []
    for line, row in rows:
        try:
            items += (replace(_checked(item), line=line) for item in layout(row))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"{source}, row {line:,} is not a well-formed question ({error!r}). Mend it."
            ) from error
    if not items or (labelled and any(item.label is None for item in items)):
        raise InputError(f"{source} has questions without answers, or none. Give a dev file.")
    if len({len(item.choices) for item in items}) > 1:
        raise InputError(f"The questions in {source} differ in their number of choices. Even them.")
    is_span = layout in (_squad_article, _squad_row)
    unanswerable = is_span and any(item.label == () for item in items)
    task = Task(kind="span" if is_span else "choice", paired=True, unanswerable=unanswerable)
    return Dataset(task, items, source, encoding)


def _checked(item: Item) -> Item:
    if not all(isinstance(text, str) for text in (item.text, item.pair, *item.choices)):
        raise TypeError("a text is not a string")
    if item.choices and item.label is not None and item.label not in range(len(item.choices)):
        raise ValueError("the answer is not one of the choices")
    if item.choices or not item.label:
        return item
    return replace(item, label=tuple(_located(answer, item.text) for answer in item.label))


def _located(answer: Answer, passage: str) -> Answer:
    """An offset that is wrong, as after a change of line ends, moves to the nearest match."""
    if passage.startswith(answer.text, answer.start) and answer.start >= 0:
        return answer
    starts = [match.start() for match in re.finditer(re.escape(answer.text), passage)]
    if not starts:
        raise ValueError(f"the answer {answer.text!r} is not in its passage")
    warn("Some answers were not at their stated offsets, and were moved to the nearest match.")
    return Answer(min(starts, key=lambda start: abs(start - answer.start)), answer.text)


def read_race(path: Path, split: str | None, level: str | None = None) -> Dataset:
    """RACE's own archive or folders, where each passage is a file: dev/middle/1.txt."""

    def wanted(name: str) -> bool:
        file = PurePosixPath(name)
        inside = {split, level} - {None} <= set(file.parts[-3:])
        return inside and file.suffix == ".txt" and not file.name.startswith(".")

    try:
        if path.is_dir():
            files = {f.as_posix(): f.read_bytes() for f in path.rglob("*") if wanted(f.as_posix())}
        else:
            with tarfile.open(path) as archive:
                opened = ((m.name, archive.extractfile(m)) for m in archive if wanted(m.name))
                files = {name: file.read() for name, file in opened if file}
        texts = {name: files[name].decode("utf-8-sig") for name in sorted(files)}
    except (tarfile.TarError, EOFError, OSError, UnicodeError) as error:
        raise InputError(f"Can't read RACE from {path} ({error}). Copy it again.") from error
    passages = [row for name, text in texts.items() for _, row in json_objects(Path(name), [text])]
    source = " ".join(filter(None, [str(path), split, level]))
    return _gather(_race_passage, list(enumerate(passages, start=1)), source, "utf-8", True)


def read_dprd(path: Path, encoding: str | None = None) -> Dataset:
    """Blocks of four lines: the sentence, its pronoun, the two candidates and the right one."""
    lines, encoding = read_lines(path, encoding)
    filled = [(n, line.strip()) for n, line in enumerate(lines, start=1) if line.strip()]

    def schema(row: Fields) -> Iterator[Item]:
        sentence, pronoun, candidates, answer = row["lines"]
        choices = tuple(candidate.strip() for candidate in candidates.split(","))
        # The pronoun comes after both candidates, though the same word may come before too.
        after = max(sentence.lower().find(choice.lower()) + len(choice) for choice in choices)
        found = list(re.finditer(rf"\b{re.escape(pronoun)}\b", sentence, re.IGNORECASE))
        if not found:
            raise ValueError(f"{pronoun!r} is not in the sentence")
        blank = next((match for match in found if match.start() >= after), found[-1])
        question = f"{sentence[: blank.start()]}_{sentence[blank.end() :]}"
        yield Item("", question, choices.index(answer), choices)

    blocks = (filled[start : start + 4] for start in range(0, len(filled), 4))
    rows = [(block[0][0], {"lines": [line for _, line in block]}) for block in blocks]
    return _gather(schema, rows, str(path), encoding, True)
