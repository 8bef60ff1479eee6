"""Questions give the same examples in every layout."""

import csv
import json
import random

import numpy as np
import pytest

import lmcore
from lmcore import Answer, Columns, Task

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")
ANSWERS = ["Oslo", "1871", "O'Neil", 'the "Ark"', "[2]", "台北", "a, b", "None"]


def questions(seed):
    rng, made = random.Random(seed), []
    for n in range(12):
        before, answer = f"Entry {'x' * rng.randint(1, 9)} says it was ", rng.choice(ANSWERS)
        made.append(
            (f"{before}{answer} in the end.", f"What is no. {n}?", Answer(len(before), answer))
        )
    return made


def table(path, rows, header=True):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(rows[0])] * header + [row.values() for row in rows])
    return path


def found(dataset):
    return [(item.text, item.pair, *item.label) for item in dataset.items]


def numpy_form(answer):
    starts = np.array([answer.start], dtype=np.int32)
    return {"text": np.array([answer.text], dtype=object), "answer_start": starts}


ROWS = {
    "plain": lambda c, q, a: {"context": c, "question": q, "answer": a.text},
    "offsets": lambda c, q, a: {
        "Passage": c,
        "Question": q,
        "answer_text": a.text,
        "answer_start": float(a.start),
    },
    "chinese": lambda c, q, a: {"文章": c, "問題": q, "答案": a.text},
    "unknown": lambda c, q, a: {"story": c, "ask": q, "reply": a.text},
    "texts": lambda c, q, a: {"context": c, "question": q, "answers": [a.text]},
    "hub": lambda c, q, a: {
        "context": c,
        "question": q,
        "answers": {"text": [a.text], "answer_start": [a.start]},
    },
    "paragraphs": lambda c, q, a: {
        "context": c,
        "qas": [{"question": q, "answers": [{"text": a.text, "answer_start": a.start}]}],
    },
}


@pytest.mark.parametrize("layout", ROWS)
def test_every_layout_and_order_gives_the_same_questions(layout, tmp_path):
    for seed in range(6):
        rows = [ROWS[layout](*question) for question in questions(seed)]
        order = random.Random(seed).sample(list(rows[0]), len(rows[0]))
        rows = [{key: row[key] for key in order} for row in rows]
        (tmp_path / "a.json").write_text(json.dumps(rows))
        for path in (tmp_path / "a.json", table(tmp_path / "a.csv", rows)):
            dataset = lmcore.read_dataset(path)
            assert dataset.task == Task(kind="span", paired=True)
            assert found(dataset) == questions(seed)


def test_no_header_numpys_arrays_and_mrqa(tmp_path):
    wanted = questions(0)
    rows = [ROWS["plain"](*question) for question in wanted]
    assert found(lmcore.read_dataset(table(tmp_path / "a.csv", rows, header=False))) == wanted
    rows = [{"context": c, "question": q, "answers": numpy_form(a)} for c, q, a in wanted]
    assert found(lmcore.read_dataset(table(tmp_path / "a.csv", rows))) == wanted
    asked = {"question": "Who?", "answers": ["ann"], "detected_answers": [{"char_spans": [[4, 6]]}]}
    rows = [{"header": {"split": "dev"}}, {"context": "See Ann.", "qas": [asked]}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert lmcore.read_dataset(tmp_path / "a.jsonl").items[0].label == (Answer(4, "Ann"),)


def test_an_answer_outside_its_passage_is_skipped_and_counted(tmp_path):
    rows = [ROWS["plain"](*question) | {"is_impossible": False} for question in questions(0)]
    rows[1]["answer"], rows[2]["answer"] = "Osloo", ""
    rows[3] |= {"answer": "", "is_impossible": True}
    with pytest.warns(lmcore.LmcoreWarning, match="Skipped 2 question"):
        dataset = lmcore.read_dataset(table(tmp_path / "a.csv", rows))
    assert dataset.skipped[0] == (3, "the answer 'Osloo' is not in its passage")
    assert len(dataset) == 10 and dataset.items[1].label == () and dataset.task.unanswerable
    assert len(lmcore.read_dataset(tmp_path / "a.csv", like=dataset.task, labelled=False)) == 12


def test_with_no_offset_a_whole_word_is_preferred(tmp_path):
    rows = [{"context": "In 1901 it had 19 rooms.", "question": "How many?", "answer": "19"}]
    assert lmcore.read_dataset(table(tmp_path / "a.csv", rows)).items[0].label == (
        Answer(15, "19"),
    )


@pytest.mark.parametrize("typed", ["OSLO", "Oslo.", "Ｏｓｌｏ", " Oslo "])
def test_an_answer_takes_its_passages_spelling(typed, tmp_path):
    rows = [{"context": "To Oslo we go", "question": "Where?", "answer": typed}]
    [item] = lmcore.read_dataset(table(tmp_path / "a.csv", rows)).items
    assert item.label == (Answer(3, "Oslo"),)


def test_the_advice_for_yes_and_no_leads_to_classes(tmp_path):
    rows = [
        {
            "question": f"Is it {n}?",
            "passage": f"It is not {n}.",
            "answer": ["yes", "no", "no"][n % 3],
        }
        for n in range(9)
    ]
    advice = "--text-column 'passage' --pair-column 'question' --label-column 'answer'"
    with pytest.raises(lmcore.InputError, match=advice):
        lmcore.read_dataset(table(tmp_path / "a.csv", rows))
    columns = Columns(text="passage", pair="question", label="answer")
    assert lmcore.read_dataset(tmp_path / "a.csv", columns=columns).task.labels == ("no", "yes")


def test_named_columns_give_spans_even_with_no_question_marks(tmp_path):
    rows = [{"a": c, "b": q[:-1], "c": a.text} for c, q, a in questions(0)]
    columns = Columns(text="a", pair="b", label="c")
    dataset = lmcore.read_dataset(table(tmp_path / "a.csv", rows), columns=columns)
    assert found(dataset) == [(c, q[:-1], a) for c, q, a in questions(0)]


def test_a_malformed_question_is_described_in_plain_words(tmp_path):
    (tmp_path / "a.json").write_text('[{"context": "Ann ran.", "qas": [{"answers": []}]}]')
    with pytest.raises(lmcore.InputError, match=r"row 1 .* \(it has no 'question'\)"):
        lmcore.read_dataset(tmp_path / "a.json")
