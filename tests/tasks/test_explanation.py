"""Each class's probability, the words behind a prediction, and class weights."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.utils.class_weight import compute_sample_weight
from transformers import pipeline

import lmcore
from lmcore import figures
from lmcore.tasks.losses import balanced_loss
from tests.support import FAMILIES, slow
from tests.tasks.examples import made_up, untrained

pytestmark = pytest.mark.xdist_group("explanation")
THREE = lmcore.Task(kind="classes", labels=("sea", "air", "land"))
QUIET = {"progress": False, "linear_baseline": False}


def test_every_class_has_the_probability_that_transformers_gives(corpora, tmp_path, command):
    untrained(corpora, "bert", THREE).save(tmp_path / "model")
    (tmp_path / "a.csv").write_text("id,text\n1,the war\n2,\n3,of peace\n")
    out = ["--out", tmp_path / "b.csv", "--probabilities"]
    said = command("predict", tmp_path / "model", tmp_path / "a.csv", *out)
    theirs = pipeline("text-classification", str(tmp_path / "model"))("of peace", top_k=None)
    expected = [{each["label"]: each["score"] for each in theirs}[name] for name in THREE.labels]
    assert said["labels"] == list(THREE.labels) and said["probabilities"][1] is None
    assert said["probabilities"][2] == pytest.approx(expected, abs=1e-5)
    written = pd.read_csv(tmp_path / "b.csv")[["p(sea)", "p(air)", "p(land)"]]
    assert written.iloc[2].tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_importance_is_the_fall_in_log_odds_without_the_word(family, corpora):
    model = untrained(corpora, family, THREE)
    found = lmcore.explain(model, "We won, the war", label="air")
    texts = ["We won, the war", "won, the war", "We, the war", "We won the war", "We won, war"]
    guesses = lmcore.predict(model, [*texts, "We won, the"])
    whole, *rest = (math.log((p := each.probabilities["air"]) / (1 - p)) for each in guesses)
    assert (found.words, found.prediction) == (["We", "won", ",", "the", "war"], guesses[0].value)
    assert found.importances == pytest.approx([whole - each for each in rest], abs=1e-3)


@pytest.mark.parametrize("kind", ["classes", slow("score"), slow("multi-label")])
def test_a_planted_cue_is_the_most_important_word(kind, command, tmp_path):
    data = made_up(kind, 96)  # Without "all", only the presence of "not" tells its labels apart.
    data = replace(data, items=[replace(i, text=i.text.replace("all ", "")) for i in data.items])
    run = lmcore.finetune("course-bert", tmp_path, train=data, dev=data, batch_size=8, **QUIET)
    assert next(iter(run.metrics.values())) > 0.95
    # The cue gives the label "no", or the lower score.
    cue, label, sign = ("not", [], -1) if kind == "score" else ("not", ["--label", "no"], 1)
    for text in (f"{cue} of the a it", f"to be in {cue} that is", f"by it for {cue}"):
        said = command("explain", tmp_path, text, *label)
        assert said["words"][np.argmax(sign * np.array(said["importances"]))] == cue
    figure = figures.word_importances(run.model, text, label=said["label"])
    assert f"“{cue}” changes it most" in figures.describe(figure)


def test_a_pair_a_single_word_and_chinese(corpora):
    pairs = untrained(corpora, "bert", replace(THREE, paired=True))
    assert lmcore.explain(pairs, "war", "台北").words == ["war", "台", "北"]
    assert len(lmcore.explain(untrained(corpora, "gpt", THREE), "war").importances) == 1


def test_what_can_not_be_explained_is_refused(corpora, refusal):
    single, pairs = (untrained(corpora, "bert", replace(THREE, paired=p)) for p in (False, True))
    for model, arguments, options, cause in [
        (single, [" "], {}, "empty"),
        (single, ["a " * 1001], {}, "at most 1,000"),
        (single, ["a", "b"], {}, "one text"),
        (pairs, ["a"], {}, "two texts"),
        (single, ["a"], {"label": "fire"}, "sea, air, land"),
        (untrained(corpora, "bert", made_up("tags").task), ["a"], {}, "Only classes"),
    ]:
        with pytest.raises(lmcore.InputError, match=cause):
            lmcore.explain(model, *arguments, **options)
    assert "not fine-tuned" in refusal("explain", "course-bert", "a text")


def test_class_weights_are_scikit_learns():
    names = ["sea"] * 6 + ["air"] * 3 + ["land"]
    data = lmcore.Dataset(THREE, [lmcore.Item("a", label=name) for name in names])
    logits = torch.randn(10, 3, generator=torch.Generator().manual_seed(0))
    targets = torch.tensor([THREE.labels.index(name) for name in names])
    each = -logits.log_softmax(1)[range(10), targets].numpy()
    expected = (compute_sample_weight("balanced", names) * each).mean()
    assert float(balanced_loss(data)(logits, targets)) == pytest.approx(expected)


def test_class_weights_make_the_classes_equally_likely_where_the_text_says_nothing(tmp_path):
    rows = (["the same"] * 64, ["rare"] * 8 + ["common"] * 56)
    given = {"train": rows, "dev": rows, "epochs": 60, "batch_size": 64, "frozen": True, **QUIET}
    for weighted, share in ((False, 0.125), (True, 0.5)):
        run = lmcore.finetune("course-bert", tmp_path / str(share), class_weights=weighted, **given)
        [guess] = lmcore.predict(run, ["the same"])
        assert guess.probabilities["rare"] == pytest.approx(share, abs=0.05)
    with pytest.raises(lmcore.InputError, match="class_weights was True"):
        lmcore.finetune("course-bert", tmp_path / "0.5", **given)
    with pytest.raises(lmcore.InputError, match="one class for each text"):
        lmcore.finetune("course-bert", train=made_up("score"), class_weights=True)
