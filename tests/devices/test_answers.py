"""A reader's answer is checked in the same way when it puts its work on a GPU."""

import inspect
from functools import wraps

import pytest
from torch import Tensor, nn

from lmcore.assignments import check_step, match_checkpoint
from lmcore.assignments.catalogue import STEPS
from lmcore.exercises import _EXERCISES, check
from tests.assignments.mistakes import MISTAKES
from tests.assignments.support import defined_by, edited, reference
from tests.devices.support import ON_A_GPU, answering_on
from tests.exercises.answers import ANSWERS

pytestmark = ON_A_GPU


def is_model(value):
    return inspect.isclass(value) and issubclass(value, nn.Module)


def moved(text, step, device):
    """The step's models move when they are made or handed over, and its results stay there."""
    names = defined_by(text)
    answer = names[STEPS[step]]

    def moving(function):
        @wraps(function)
        def with_models_moved(*arguments, **options):
            given = [a.to(device) if isinstance(a, nn.Module) else a for a in arguments]
            return function(*given, **options)

        return with_models_moved

    if is_model(answer):

        def build(self, *arguments, plain=answer.__init__, **options):
            plain(self, *arguments, **options)
            self.to(device)

        answer.__init__ = build
    elif inspect.isfunction(answer):
        names[STEPS[step]] = answering_on(device, moving(answer))
    return names


# A trial makes its own model and returns a number, so its check never sees a device.
@pytest.mark.parametrize("step", [step for step in STEPS if step != "trial"])
def test_the_solution_passes(step, device):
    assert (said := check_step(step, moved(reference(step, "arms"), step, device))), said


@pytest.mark.parametrize("step", [s for s in STEPS if is_model(defined_by(reference(s))[STEPS[s]])])
def test_a_wrong_model_gets_its_hint(step, device):
    old, new, hint = MISTAKES[step][0]
    said = check_step(step, moved(edited(reference(step), step, old, new), step, device))
    assert not said and hint in said.message, said


def test_a_moved_model_matches_a_checkpoint(device):
    names = moved(reference("load-bert"), "bert", device)
    assert (said := match_checkpoint("course-bert", names)), said


@pytest.mark.parametrize("name", _EXERCISES)
def test_an_exercise_gives_the_feedback_that_it_gives_on_the_cpu(name, device):
    right, wrong = ANSWERS[name]
    for answer in (right, *wrong.values()):
        assert check(name, answering_on(device, answer)) == check(name, answer)


@pytest.mark.parametrize("name", ["attend", "causal-mask", "layer-norm", "masked-loss"])
def test_an_exercise_may_be_computed_there(name, device):
    def computed_there(*case):
        return ANSWERS[name][0](*(a.to(device) if isinstance(a, Tensor) else a for a in case))

    assert (said := check(name, computed_there)), said
