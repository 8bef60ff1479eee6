"""The process in which one submission runs.

python -m lmcore.assignments.worker LOG FILE STEPS,THAT,WERE,WRONG STEP...
"""

import gc
import json
import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from lmcore.assignments.catalogue import STEPS
from lmcore.assignments.checks import check_step
from lmcore.assignments.reading import run_answers
from lmcore.assignments.sources import solution_file, with_earlier_steps
from lmcore.exercises import Feedback
from lmcore.messages import Message, joined, translate


def check_alone(step: str, names: dict[str, Any], wrong: list[str]) -> Feedback:
    """So that a mistake costs marks once, the book's version stands in for each wrong step."""
    if not (earlier := [each for each in with_earlier_steps([step]) if each in wrong]):
        return check_step(step, names)
    book: dict[str, Any] = {"__name__": "the_book"}
    exec(solution_file(with_earlier_steps(earlier)), book)
    stand_ins = {STEPS[each]: book[STEPS[each]] for each in earlier}
    with patch.dict(names, stand_ins):
        feedback = check_step(step, names)
    if not feedback:  # The step may rely on something that only the student's own version has.
        return check_step(step, names) or feedback
    note = Message("The book's {names} stood in for yours.", names=", ".join(stand_ins))
    return Feedback(True, joined([feedback.message, note]))


def main(log: str, file: str, wrong_so_far: str, *steps: str) -> None:
    def report(content: dict[str, Any]) -> None:
        with Path(log).open("a", encoding="utf-8") as reports:
            reports.write(json.dumps(content) + "\n")

    torch.set_num_threads(1)  # The checks' tensors are too small to gain from more.
    gc.set_threshold(50_000)  # An optimiser's first use imports much, and is a third quicker so.
    sys.path.append(str(Path(file).parent))  # For the student's own modules beside the file.
    sys.dont_write_bytecode = True  # Their folder is left as it was handed in.
    report({"started": True})
    answers = run_answers(Path(file))
    report({"problems": list(map(translate, answers.problems))})
    wrong = wrong_so_far.split(",")
    for step in steps:
        feedback = check_alone(step, answers.names, wrong)
        wrong += [step] * (not feedback)
        report({"correct": feedback.correct, "message": translate(feedback.message)})


if __name__ == "__main__":
    main(*sys.argv[1:])
