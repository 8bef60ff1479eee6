from lmcore.assignments.sources import solution, solution_file, with_earlier_steps


def reference(*steps):
    """The solution of these steps, as one file."""
    return solution_file(with_earlier_steps(steps))


def edited(text, step, old, new):
    assert old in solution(step)
    return text.replace(solution(step), solution(step).replace(old, new))


def defined_by(text):
    names = {"__name__": "answers"}
    exec(compile(text, "answers.py", "exec"), names)
    return names
