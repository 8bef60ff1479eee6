import base64
import math

import pytest

import lmcore
from lmcore import figures
from lmcore.figures import colours
from lmcore.inference import Prediction
from lmcore.training.pretrain.probes import Probe, Snapshot

HISTORY = [
    {"tokens": 10, "token_loss": 8.0},
    {"tokens": 20, "token_loss": math.nan},
    {"tokens": 30, "token_loss": 5.0, "heldout_loss": 5.5, "unigram_loss": 6.5},
]


def test_the_loss_curve_has_the_baseline_and_leaves_out_what_is_not_finite():
    curves = {trace.name: (trace.x, trace.y) for trace in figures.loss_curve(HISTORY).data}
    assert curves == {
        "training": ((10, 30), (8.0, 5.0)),
        "held-out": ((30,), (5.5,)),
        "unigram baseline": ((10, 30), (6.5, 6.5)),
    }


def test_runs_get_their_models_colours_unless_two_would_share_one():
    def used(*names):
        traces = figures.loss_curve(dict.fromkeys(names, HISTORY)).data
        return [trace.line.color for trace in traces[::3]]

    assert used("RoBERTa", "my BERT") == [colours.MODELS["roberta"], colours.MODELS["bert"]]
    assert len(set(used("bert static", "bert dynamic"))) == 2


def test_a_run_without_losses_is_refused():
    with pytest.raises(lmcore.InputError, match="no losses"):
        figures.loss_curve([])


def test_predictions_takes_either_functions_result():
    guesses = [Prediction("cat", 0.5, 1), Prediction("dog", 0.25, 2)]
    panels = figures.predictions({"GPT": guesses, "BERT": [guesses, guesses[1:]]}).data["panels"]
    assert [panel["title"] for panel in panels] == ["GPT", "BERT, blank 1", "BERT, blank 2"]
    assert panels[2]["guesses"] == [("dog", 0.25)]
    assert figures.describe(figures.predictions(guesses)).endswith("cat 50.0%, dog 25.0%.")


def test_snapshots_keep_their_attention_in_order():
    def snapshot(tokens, first):
        attention = [[[[first, 100 - first], [0, 100]]]]
        probe = Probe("a [b]", ["a", "[MASK]"], 1, [("b", 0.5)], tokens / 100, attention)
        return Snapshot(tokens, None, [probe])

    sentence = figures.learning_snapshots([snapshot(0, 50), snapshot(25, 90)]).data["sentences"][0]
    assert list(base64.b64decode(sentence["attention"])) == [50, 50, 0, 100, 90, 10, 0, 100]
    assert sentence["answer_probabilities"] == [0, 0.25]


def test_guesses_that_would_look_alike_keep_their_spelling():
    guesses = [
        Prediction("a", 0.5, 1, "Ġa"),
        Prediction("a", 0.2, 2, "a"),
        Prediction("b", 0.1, 3, "Ġb"),
    ]
    shown = figures.predictions(guesses).data["panels"][0]["guesses"]
    assert [token for token, _ in shown] == ["Ġa", "a", "b"]
