"""An assignment's starter files: a module and a notebook, with outlines and no solutions."""

from pathlib import Path
from typing import Any

from lmcore.assignments.catalogue import Assignment, find_assignment
from lmcore.assignments.sources import imports, outline
from lmcore.errors import InputError
from lmcore.storage import PathLike, write_atomically, write_json

_HEADER = '''\
"""{title}.

The book's page assignments/{name}.html has the task, and all that you need to know for it.
Replace each `raise NotImplementedError`. Keep the names and arguments, and add whatever helps.
Put code that trains or prints under `if __name__ == "__main__":`. For your marks and hints, run:

    lmcore assignment grade {name} {file}
"""'''
_INTRODUCTION = """\
## Your answers

The book's page `assignments/{name}.html` has the task. In each cell, replace every
`raise NotImplementedError`, and run the cell. The cell after it checks your answer. To grade the
whole notebook, save it and run `lmcore assignment grade {name} my_{name}.ipynb`."""
_CHECKER = "from lmcore.assignments import check_step"


def write_starter(name: str, out: PathLike) -> list[Path]:
    """Write the assignment as a module and as a notebook. No file is ever replaced."""
    assignment = find_assignment(name)
    module = Path(out).expanduser() / assignment.file
    notebook = module.with_suffix(".ipynb")
    for path in (module, notebook):
        if path.exists():
            raise InputError(f"{path} already exists, and may hold your work. Choose a new folder.")
    write_atomically(module, starter_module(assignment).encode())
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    layout = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}}
    write_json(notebook, layout | {"cells": starter_cells(assignment)})
    return [module, notebook]


def starter_module(assignment: Assignment) -> str:
    header = _HEADER.format(title=assignment.title, name=assignment.name, file=assignment.file)
    parts = [
        f"# {step}: {marks} marks\n{outline(step)}" for step, marks in assignment.marks.items()
    ]
    return f"{header}\n\n{_imports(assignment)}\n\n\n" + "\n\n\n".join(parts) + "\n"


def starter_cells(assignment: Assignment) -> list[dict[str, Any]]:
    cells = [
        ("markdown", _INTRODUCTION.format(name=assignment.name)),
        ("code", f"{_imports(assignment)}\n\n{_CHECKER}"),
    ]
    for step, marks in assignment.marks.items():
        cells.append(("markdown", f"### {step}: {marks} marks"))
        cells.append(("code", outline(step)))
        cells.append(("code", f'check_step("{step}", globals())'))
    unrun: dict[str, Any] = {"execution_count": None, "outputs": []}
    return [
        {"cell_type": kind, "id": f"answer-{number}", "metadata": {}, "source": source}
        | (unrun if kind == "code" else {})
        for number, (kind, source) in enumerate(cells)
    ]


def _imports(assignment: Assignment) -> str:
    code = "\n".join(map(outline, assignment.marks))
    return imports(assignment.marks, code + "\ntorch" * ("nn.Module" in code))
