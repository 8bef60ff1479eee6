"""The process in which one submission runs: python -m lmcore.assignments.worker LOG FILE STEP..."""

import json
import sys
from pathlib import Path
from typing import Any

import torch

from lmcore.assignments.checks import check_step
from lmcore.assignments.reading import run_answers
from lmcore.messages import translate


def main(log: str, file: str, *steps: str) -> None:
    def report(content: dict[str, Any]) -> None:
        with Path(log).open("a", encoding="utf-8") as reports:
            reports.write(json.dumps(content) + "\n")

    torch.set_num_threads(1)  # The checks' tensors are too small to gain from more.
    sys.path.append(str(Path(file).parent))  # For the student's own modules beside the file.
    sys.dont_write_bytecode = True  # Their folder is left as it was handed in.
    report({"started": True})
    answers = run_answers(Path(file))
    report({"problems": list(map(translate, answers.problems))})
    for step in steps:
        feedback = check_step(step, answers.names)
        report({"correct": feedback.correct, "message": translate(feedback.message)})


if __name__ == "__main__":
    main(*sys.argv[1:])
