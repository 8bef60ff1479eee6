"""A reader's answer is checked in the same way when it puts its work on a GPU."""

import pytest
import torch

from lmcore.assignments import check_step, match_checkpoint
from lmcore.exercises import check
from tests.assignments.support import defined_by, edited, reference
from tests.devices.support import ON_A_GPU
from tests.exercises.answers import ANSWERS

pytestmark = ON_A_GPU
MODELS = ("attention", "block", "embeddings", "gpt", "bert", "load-bert", "load-gpt")
CLASSES = ("Attention", "Block", "Embeddings", "GPT", "BERT")
SOLUTION = reference(*MODELS, "train", "generate", "batch", "loss")


def moved(value, device):
    if isinstance(value, tuple):
        return tuple(moved(each, device) for each in value)
    return value.to(device) if isinstance(value, torch.Tensor | torch.nn.Module) else value


def on_device(text, device):
    """Each class moves itself, each loop its model, and each other function its tensors."""
    names = defined_by(text)
    there = {
        name: lambda *given, make=names[name]: moved(make(*moved(given, device)), device)
        for name in (*CLASSES, "train", "generate", "pad_batch", "pretraining_loss")
    }
    return names | there


@pytest.mark.parametrize("step", [*MODELS, "train", "generate", "batch", "loss"])
def test_a_step_passes(step, device):
    assert (said := check_step(step, on_device(SOLUTION, device))), said


def test_a_mistake_gets_its_hint_and_the_logits_match(device):
    wrong = on_device(edited(SOLUTION, "attention", "-math.inf", "0"), device)
    assert "minus infinity" in check_step("bert", wrong).message
    assert match_checkpoint("course-bert", on_device(SOLUTION, device))


@pytest.mark.parametrize("name", ["attend", "causal-mask", "layer-norm", "masked-loss"])
def test_an_exercise_passes(name, device):
    assert (said := check(name, lambda *case: moved(ANSWERS[name][0](*case), device))), said
