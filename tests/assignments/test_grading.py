"""`lmcore assignment`, on a class with a reference solution, a blank one and wrong ones."""

import csv
import errno
import json
import os
import re
from itertools import count

import nbformat
import pytest

from lmcore import LmcoreWarning
from lmcore.assignments import ASSIGNMENTS, check_step, grade, grading, write_starter
from lmcore.assignments.borrowing import borrowing_notes
from lmcore.assignments.catalogue import STEPS
from lmcore.assignments.reading import run_answers
from lmcore.assignments.sources import outline, solution
from lmcore.assignments.submissions import find_submissions
from lmcore.cli.main import main
from tests.assignments.support import edited, reference
from tests.support import ROOT

BERT = ASSIGNMENTS["bert"]
SOLUTION = reference(*BERT.marks)


def scores(assignment, path):
    names = run_answers(path).names
    return sum(marks for step, marks in assignment.marks.items() if check_step(step, names))


def lost(submission):
    return {mark["step"]: mark["message"] for mark in submission["steps"] if not mark["score"]}


def test_list_names_five_assignments(command):
    listed = command("assignment", "list")["assignments"]
    assert [each["name"] for each in listed] == ["tokenizer", "gpt", "bert", "finetune", "ablation"]


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_a_starter_holds_no_solution_and_scores_0_and_the_solution_100(name, command, tmp_path):
    assignment = ASSIGNMENTS[name]
    files = command("assignment", "get", name, "--out", tmp_path)["files"]
    module, notebook = (tmp_path / file for file in files)
    nbformat.validate(nbformat.read(notebook, 4))
    assert "    return " not in module.read_text("utf-8") + notebook.read_text("utf-8")
    for path in (module, notebook):
        assert run_answers(path).problems == [] and scores(assignment, path) == 0
    module.write_text(reference(*assignment.marks))
    assert scores(assignment, module) == 100


@pytest.mark.slow
def test_a_class_gets_a_table_and_each_fault_costs_only_its_own_marks(command, tmp_path):
    folder = tmp_path / "第一班"
    write_starter("bert", folder / "blank")
    write_starter("bert", folder / "reference")
    (folder / "reference" / "my_bert.py").write_text(SOLUTION)
    other = (ROOT / "tests" / "assignments" / "other_design.py").read_text("utf-8")
    (folder / "other design.py").write_text(other, "utf-8")
    wrong = edited(SOLUTION, "bert", "1e-12, False", "1e-5, False")
    wrong = edited(wrong, "masker", "elif draw < 0.9", "elif rng.random() < 0.1")
    wrong = edited(wrong, "batch", "longest = ", "import os; os._exit(3); longest = ")
    (folder / "wrong.py").write_text(f"import absent_package\nprint('noise')\ninput()\n{wrong}")
    (folder / "=zipped.zip").touch()
    (folder / ".DS_Store").touch()

    out = tmp_path / "marks.csv"
    graded = command("assignment", "grade", "bert", folder, "--out", out)["submissions"]
    assert [(each["score"], each["out_of"]) for each in graded] == [
        (score, 100) for score in (0, 0, 100, 100, 60)
    ]
    zipped, blank, other, copied, wrong = graded
    assert "zipped" in zipped["notes"][0] and "not written yet" in lost(blank)["attention"]
    assert other["notes"] == [] and "own solution: attention" in copied["notes"][0]
    assert list(lost(wrong)) == ["bert", "masker", "batch"]
    assert "status 3" in lost(wrong)["batch"] and "absent_package" in wrong["notes"][0]
    rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert [row["masker"] for row in rows] == ["0", "0", "15", "15", "0"]
    assert not list(folder.rglob("__pycache__"))


@pytest.mark.slow
def test_a_hang_costs_one_step_and_at_the_top_level_is_explained(tmp_path, capsys):
    text = reference(*ASSIGNMENTS["tokenizer"].marks)
    wait = "__import__('time').sleep(999)"
    (tmp_path / "a.py").write_text(edited(text, "learn-merges", "merges = []", wait))
    (tmp_path / "b.py").write_text(f"{text}\n{wait}")
    assert main(["assignment", "grade", "tokenizer", str(tmp_path), "--timeout", "3"]) == 0
    head, first, second, *notes = capsys.readouterr().out.splitlines()
    assert head.split()[4] == "learn-merges"
    assert first.split()[-7:] == ["15", "20", "5", "0", "10", "30", "80/100"]
    assert second.endswith(" 0/100") and "stopped after 3 seconds" in "".join(notes)


def test_a_notebook_is_graded_without_its_experiments(tmp_path):
    _, path = write_starter("bert", tmp_path)
    made = json.loads(path.read_text("utf-8"))
    answers = {outline(step): solution(step) for step in BERT.marks}
    for cell in made["cells"]:
        cell["source"] = answers.get(cell["source"], cell["source"]).replace("0.15", "RATE")
    extra = ["%%time\n!ls\nimport math\nRATE = 0.15", "hidden = 1 / 0\nmodel = train()", "oops("]
    made["cells"] += [{"cell_type": "code", "source": code.splitlines(True)} for code in extra]
    path.write_text(json.dumps(made))
    [found] = find_submissions(BERT, [tmp_path])
    assert found.file == path and found.notes == ()
    [problem] = run_answers(path).problems
    assert "not valid Python" in problem and scores(BERT, path) == 100


@pytest.mark.parametrize("content", [b"", b"[]", b"\0\1\2" * 50, b"def f(:"])
@pytest.mark.parametrize("suffix", [".py", ".ipynb"])
def test_a_file_with_no_answers_defines_no_step(tmp_path, content, suffix):
    (path := tmp_path / f"my_bert{suffix}").write_bytes(content)
    answers = run_answers(path)
    assert not answers.names.keys() & STEPS.values()
    assert bool(answers.problems) == (suffix == ".ipynb" or len(content) > 2)


def test_a_second_file_of_answers_is_not_passed_over_in_silence(tmp_path):
    for name in ("my_bert.py", "bob.py"):
        (tmp_path / name).write_text(SOLUTION)
    [found] = find_submissions(BERT, [tmp_path])
    assert found.file.name == "my_bert.py" and "bob.py" in found.notes[0]


def test_bad_input_is_refused_before_any_code_runs(refusal, tmp_path):
    assert "is empty" in refusal("assignment", "grade", "bert", tmp_path)
    module, _ = write_starter("bert", tmp_path)
    module.write_text("mine")
    assert "already exists" in refusal("assignment", "get", "bert", "--out", tmp_path)
    assert module.read_text() == "mine"
    assert "Choose from" in refusal("assignment", "get", "roberta", "--out", tmp_path)
    assert "no file or folder" in refusal("assignment", "grade", "bert", tmp_path / "absent")
    assert "at least 1" in refusal("assignment", "grade", "bert", module, "--timeout", "nan")
    assert ".csv" in refusal("assignment", "grade", "bert", module, "--out", "marks.pdf")
    assert grade("bert", []) == []


@pytest.mark.parametrize("written", [0, 1])
def test_a_starter_that_a_full_disk_cut_short_is_finished_by_the_same_command(
    written, command, refusal, monkeypatch, tmp_path
):
    calls = count()

    def fsync(file):
        if next(calls) == written:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    get = ("assignment", "get", "gpt", "--out", tmp_path / "work")
    assert "same command" in refusal(*get) and len(list(tmp_path.glob("work/*"))) == written
    command(*get)
    for whole in write_starter("gpt", tmp_path / "whole"):
        assert (tmp_path / "work" / whole.name).read_bytes() == whole.read_bytes()


def test_code_finds_its_data_and_cannot_overwrite_what_was_handed_in(tmp_path, monkeypatch):
    files = {"words.txt": "a", "data/more/words.txt": "b", "log.txt": "mine", "json.py": "1 / 0"}
    files["my_tokenizer.py"] = (
        "assert open('words.txt').read() + open('data/more/words.txt').read() == 'ab'\n"
        f"open('log.txt', 'w').close()\nopen('new.txt', 'w').close()\n{reference('merge-pair')}"
    )
    (tmp_path / "data" / "more").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    [graded] = grade("tokenizer", "my_tokenizer.py")
    assert graded.score == 5 and not any("raises" in note for note in graded.notes)
    assert sorted(path.read_text() for path in tmp_path.rglob("*.*")) == sorted(files.values())


def test_only_so_much_of_a_huge_folder_is_copied_and_the_nearest_first(tmp_path, monkeypatch):
    monkeypatch.setattr(grading, "COPIED_BYTES", 10)
    monkeypatch.setattr(grading, "COPIED_ENTRIES", 4)
    (tmp_path / "home" / "a").mkdir(parents=True)
    for name, size in {"a/1": 1, "a/2": 1, "film": 11, "words": 5}.items():
        (tmp_path / "home" / name).write_bytes(b"x" * size)
    grading._copy_data(tmp_path / "home", tmp_path / "copy")
    assert sorted(path.name for path in tmp_path.glob("copy/**/*")) == ["1", "a", "words"]


def test_no_student_is_passed_over_for_the_name_of_a_folder(tmp_path):
    students = [".ann/my_bert.py", "__bob/my_bert.py", "__cy.py", "_di/__work__/my_bert.py"]
    litter = ["__MACOSX/__bob/._my_bert.py", "__pycache__/a.py", ".git/a.py", "__init__.py"]
    for name in students + litter:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x = 1")
    found = find_submissions(BERT, [tmp_path])
    assert [each.file for each in found] == [tmp_path / name for name in students]


@pytest.mark.parametrize("suffix", [".py", ".ipynb"])
@pytest.mark.parametrize("content", [bytes(range(256)), "# 我的答案".encode() * 9 + b"\xff\nx = 1"])
def test_an_unknown_encoding_gets_advice_that_the_grader_can_follow(content, suffix, tmp_path):
    (path := tmp_path / f"my_bert{suffix}").write_bytes(content)
    assert run_answers(path).problems == [f"{path.name} can't be read as text. Save it as UTF-8."]


def test_a_guessed_encoding_is_announced_without_a_flag_that_the_grader_lacks(tmp_path):
    (path := tmp_path / "a.py").write_bytes("x = '這是我寫的模型，每一步都有檢查。'".encode("big5"))
    with pytest.warns(LmcoreWarning) as said:
        assert run_answers(path).names["x"].startswith("這是我寫的模型")
    assert [str(each.message).endswith("save it as UTF-8.") for each in said] == [True]


def test_one_slip_costs_only_its_own_step_even_if_it_ends_the_process(tmp_path):
    text = reference(*ASSIGNMENTS["gpt"].marks)
    for name, slip in {"a.py": "math.sqrt(width)", "b.py": "__import__('os')._exit(3)"}.items():
        (tmp_path / name).write_text(edited(text, "attention", "math.sqrt(head_width)", slip))
    for graded in grade("gpt", tmp_path):
        assert graded.score == 80 and "book's Attention stood in" in graded.steps[1].message


def test_a_backup_is_not_graded_and_a_class_is_not_taken_for_one_student(tmp_path, refusal):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "my_bert.py").write_text(SOLUTION)
    (tmp_path / "my_bert.py").write_text(reference("block"))
    [found] = find_submissions(BERT, [tmp_path])
    assert found.file == tmp_path / "my_bert.py" and "were not: old" in found.notes[0]
    (tmp_path / "bob.py").write_text(SOLUTION)
    assert "my_bert.py lies beside" in refusal("assignment", "grade", "bert", tmp_path)


@pytest.mark.parametrize(
    "code, named",
    [
        (
            "from lmcore.assignments.solutions import models as m\nclass Block(m.Block): pass",
            "models",
        ),
        ("import lmcore\ndef make(): return lmcore.Block\nBlock = make()", "lmcore"),
        ("def mask_tokens(*a):\n    import transformers", "transformers"),
        ("from ann import *", "ann.*"),
        ("import ann\ndef make_pair(*a): return ann.make_pair(*a)", "ann"),
        ("import torch\nclass Attention:\n    a = torch.nn.MultiheadAttention", "Multihead"),
        ("import lmcore, helpers\ndef make_pair(): return helpers.cut()\nlmcore.load()", None),
    ],
)
def test_borrowed_code_gets_a_note_that_names_it(code, named, tmp_path):
    (tmp_path / "ann.py").write_text(SOLUTION)
    (tmp_path / "helpers.py").write_text("def cut(): pass")
    (tmp_path / "bob.py").write_text(code)
    notes = list(borrowing_notes(BERT, tmp_path / "bob.py"))
    assert [named in note for note in notes] == ([True] if named else [])


@pytest.mark.parametrize(
    "filling",
    [
        'TABLE["a"] = int',
        "TABLE.update(a=int)",
        'for key in "ab":\n    TABLE[key] = int',
        "def add(f):\n    TABLE[f.__name__] = f\n\n@add\ndef a(): return 0",
        'def fill():\n    TABLE["a"] = int\n\nfill()',
    ],
)
def test_a_notebooks_statement_that_fills_a_table_is_run(filling, tmp_path):
    code = ["TABLE = {}", filling, 'def pack(): return TABLE["a"]()', "print(pack() / 0)"]
    cells = [{"cell_type": "code", "source": each} for each in code]
    (path := tmp_path / "a.ipynb").write_text(json.dumps({"cells": cells}))
    answers = run_answers(path)
    assert answers.names["pack"]() == 0 and not answers.problems


def test_neither_one_students_file_nor_a_full_disk_loses_the_marks(tmp_path, monkeypatch, capsys):
    (folder := tmp_path / "class").mkdir()
    (folder / "ann.py").write_text(reference("merge-pair"))
    (folder / "bob.py").write_text(f"def merge_pair(*a): return {' + '.join('1' * 600)}")

    def fsync(file):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    out = str(tmp_path / "marks.csv")
    assert main(["assignment", "grade", "tokenizer", str(folder), "--out", out]) == 2
    assert re.findall(r"(\d+)/100", capsys.readouterr().err) == ["5", "0"]
