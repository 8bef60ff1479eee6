"""Several labels a row, however they are written."""

import csv
import json
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lmcore
from lmcore import Columns, Task

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")
NAMES = ("heavy rain", "sun", "風")
SETS = [["sun"], ["風", "sun"], ["heavy rain"], ["sun", "風"], [], ["heavy rain", "sun"], ["風"]]
CELLS = {
    **{f"joined by {mark}": mark.join for mark in (",", ", ", ";", "|", "、", "，", "\n")},
    "json": json.dumps,
    "python": str,
    "tuple": lambda names: str(tuple(names)),
    "set": lambda names: str(set(names)),
    "numpy": lambda names: str(np.array(names)),
    "object": lambda names: json.dumps({name: name in names for name in NAMES}),
}
FLAGS = [
    ("1", "0"),
    ("TRUE", "FALSE"),
    ("yes", "no"),
    ("1.0", "0.0"),
    ("x", ""),
    ("1E+00", "0E+00"),
]


def write(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def one_column(path, cells, name="labels"):
    return write(path, ["text", name], ([f"Day {n} was so.", c] for n, c in enumerate(cells)))


def flag_columns(path, sets, yes="1", no="0", names=NAMES):
    flags = ([yes if name in each else no for name in names] for each in sets)
    rows = ([n, f"Day {n} was so.", *row] for n, row in enumerate(flags))
    return write(path, ["id", "remark", *names], rows)


def labels(path, **options):
    dataset = lmcore.read_dataset(path, **options)
    assert dataset.task.kind == "multi-label"
    return [item.label for item in dataset.items]


def ordered(sets):
    return [tuple(name for name in NAMES if name in each) for each in sets]


@settings(max_examples=8)
@given(more=st.lists(st.lists(st.sampled_from(NAMES), unique=True), max_size=12))
def test_every_layout_gives_the_same_examples(more, tmp_path_factory):
    folder, sets = tmp_path_factory.mktemp("sets"), SETS + more
    rows = [{"text": f"Day {n} was so.", "topics": each} for n, each in enumerate(sets)]
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    wanted = lmcore.read_dataset(folder / "a.jsonl")
    assert wanted.task.labels == NAMES and [item.label for item in wanted.items] == ordered(sets)
    for name, cell in CELLS.items():
        found = lmcore.read_dataset(one_column(folder / "a.csv", map(cell, sets)))
        assert found.fingerprint() == wanted.fingerprint(), name
    for yes, no in FLAGS:
        found = lmcore.read_dataset(flag_columns(folder / "a.csv", sets, yes, no))
        assert found.fingerprint() == wanted.fingerprint(), yes


def test_a_guess_is_told_and_can_be_overruled(tmp_path):
    path = one_column(tmp_path / "a.csv", ["a", "b", "A, b", "b,a,"])
    with pytest.warns(lmcore.LmcoreWarning, match="several labels.*--kind classes"):
        assert labels(path) == [("a",), ("b",), ("a", "b"), ("a", "b")]
    assert len(lmcore.read_dataset(path, kind="classes").task.labels) == 4


@pytest.mark.parametrize(
    "cells",
    [
        ["Salem, OR", "Portland, OR", "Portland, ME"],
        ["Yes, often", "Yes, rarely", "Yes", "No"],
        ["very good", "good", "bad", "very bad"],
        ["Sci/Tech", "World"],
        ["[spam]", "[ham]"],
        ["1,5", "1", "5", "2,5"],
    ],
)
def test_one_label_with_a_mark_in_it_stays_one(cells, tmp_path):
    with warnings.catch_warnings(action="error"):
        dataset = lmcore.read_dataset(one_column(tmp_path / "a.csv", cells, "label"))
    assert dataset.task.kind in ("classes", "score")


@pytest.mark.parametrize("mark", [" ", "/", "+", ","])
def test_a_doubt_comes_with_advice_that_works(mark, tmp_path):
    path = one_column(tmp_path / "a.csv", ["3", "12", f"3{mark}12", "7"])
    with pytest.warns(lmcore.LmcoreWarning, match="--kind multi-label"):
        assert lmcore.read_dataset(path).task.kind != "multi-label"
    assert labels(path, kind="multi-label") == [("3",), ("12",), ("3", "12"), ("7",)]


def test_a_one_or_a_zero_for_every_label(tmp_path):
    path = one_column(tmp_path / "a.csv", ["[1, 0, 1]", "[0, 0, 0]", "[0.0, 1.0, 0.0]"])
    assert labels(path) == [("0", "2"), (), ("1",)]
    like = Task(kind="multi-label", labels=NAMES)
    assert labels(path, like=like) == [("heavy rain", "風"), (), ("sun",)]


def test_columns_can_be_named(tmp_path):
    path = flag_columns(tmp_path / "a.csv", SETS)
    wanted = [tuple(name for name in each if name != "heavy rain") for each in ordered(SETS)]
    assert labels(path, columns=Columns(label="sun, 風")) == wanted
    assert labels(path, columns=Columns(label=["sun", 5])) == wanted
    assert lmcore.read_dataset(path, columns=Columns(label="sun")).task.labels == ("0", "1")


def test_a_usual_name_among_the_columns_is_a_doubt(tmp_path):
    sets = [["quality"], ["price"], ["price", "quality"]]
    path = flag_columns(tmp_path / "a.csv", sets, names=("quality", "price"))
    with pytest.warns(lmcore.LmcoreWarning, match="--kind multi-label"):
        assert lmcore.read_dataset(path).task.kind == "classes"
    assert labels(path, kind="multi-label") == list(map(tuple, sets))


def test_rows_that_are_not_fully_labelled_are_skipped(tmp_path):
    path = flag_columns(tmp_path / "a.csv", SETS)
    with path.open("a", encoding="utf-8") as file:
        file.write("7,It was so.,1,,0\n8,It was so.,?,1,0\n9,,1,0,0\n")
    dataset = lmcore.read_dataset(path)
    assert [line for line, _ in dataset.skipped] == [9, 10, 11] and len(dataset) == len(SETS)


def test_a_models_labels_settle_how_a_small_file_is_read(tmp_path):
    like = Task(kind="multi-label", labels=NAMES)
    assert labels(one_column(tmp_path / "a.csv", ["heavy rain"]), like=like) == [("heavy rain",)]
    assert labels(one_column(tmp_path / "a.csv", ["sun/風"]), like=like) == [("sun", "風")]
    assert labels(flag_columns(tmp_path / "a.csv", [["sun"]]), like=like) == [("sun",)]
