"""What a released lmcore stored goes on as that release would have gone on with it."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import lmcore
from lmcore.training.finetune import recipes as task_recipes
from lmcore.training.pretrain import recipes
from lmcore.training.runs.folder import read_metrics
from lmcore.training.runs.settings import as_json, differences, from_json
from tests.stored.runs import CALLS, SENTENCES, STOPPED, outcome, pretrain

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")
RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/outcomes.json"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, tmp_path):
    return Path(shutil.copytree(request.param, tmp_path / "stored"))


@pytest.fixture
def other_defaults(monkeypatch):
    """As a later release might have them."""
    monkeypatch.setattr(task_recipes, "MAX_DEFAULT_EPOCHS", 7)
    course = recipes.course_recipe
    monkeypatch.setattr(recipes, "course_recipe", lambda *a: replace(course(*a), batch_size=3))


def outcomes(stored):
    return json.loads((stored / "outcomes.json").read_bytes())


@pytest.mark.parametrize("name", CALLS)
def test_the_same_call_ends_where_the_release_ended(name, stored, other_defaults):
    rows, weights = read_metrics(stored / name), (stored / name / "model.safetensors").read_bytes()
    run = CALLS[name](stored)
    assert run.history[: len(rows)] == rows  # They hold timings, so it did not begin again.
    assert outcome(run) == [pytest.approx(row, rel=1e-3) for row in outcomes(stored)[name]]
    is_unchanged = weights == (stored / name / "model.safetensors").read_bytes()
    assert is_unchanged == (name not in STOPPED)


def test_a_fine_tuned_model_predicts_what_it_did(stored):
    guesses = lmcore.predict(stored / "tuned", SENTENCES)
    wanted = [[value, pytest.approx(p, abs=1e-4)] for value, p in outcomes(stored)["predictions"]]
    assert [[guess.value, guess.confidence] for guess in guesses] == wanted


@pytest.mark.parametrize("name", ["gpt", "tuning"])
def test_a_setting_that_is_given_must_still_agree(name, stored):
    with pytest.raises(lmcore.InputError, match=r"learning_rate was .*, now 0\.5"):
        CALLS[name](stored, learning_rate=0.5)


def test_a_run_of_this_release_keeps_its_recipe_too(tmp_path, request):
    first = pretrain("gpt", tmp_path, tokens=5000)
    request.getfixturevalue("other_defaults")
    assert pretrain("gpt", tmp_path, tokens=5000).history == first.history
    with pytest.raises(lmcore.InputError, match="tokens was 5000"):
        pretrain("gpt", tmp_path)


def test_a_setting_that_a_run_lacks_is_taken_at_its_default():
    @dataclass(frozen=True, kw_only=True)
    class Later(lmcore.Optimisation):
        added: tuple = (1, 2)

    old = as_json(lmcore.Optimisation(learning_rate=0.1, warmup=0))
    assert not list(differences(old, from_json(Later, old)))
    changed = Later(learning_rate=0.1, warmup=0, added=(3,))
    assert list(differences(old, changed)) == ["added was [1, 2], now [3]"]


def test_a_run_that_took_joined_labels_for_classes_keeps_them(stored, tmp_path):
    """Releases that had no multi-label kind read such a file so."""
    file, labels = tmp_path / "pets.csv", ["fur", "wings", "fur|wings", "wings|loud"]
    rows = [f"{text},{labels[n % 4]}" for n, text in enumerate(SENTENCES * 3)]
    file.write_text("\n".join(["text,labels", *rows]), encoding="utf-8")
    assert lmcore.read_dataset(file).task.kind == "multi-label"
    options = {"train": file, "epochs": 1, "progress": False}
    first = lmcore.finetune(stored / "lstm", tmp_path / "run", kind="classes", **options)
    assert lmcore.finetune(stored / "lstm", tmp_path / "run", **options).history == first.history
