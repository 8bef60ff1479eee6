import pytest

import lmcore
from lmcore import figures
from lmcore.figures.labs import STATIC
from tests.figures.support import SENTENCE


def spelt(figure):
    return {
        task["title"]: [" ".join(token for token, _ in row) for row in task["sequences"]]
        for task in figure.data["tasks"]
    }


def test_the_four_transformations_are_the_papers():
    gpt = figures.task_inputs("a", "b", choices=["c"])
    assert spelt(gpt) == {
        "Classification": ["<start> a <end>"],
        "Entailment": ["<start> a <delimiter> b <end>"],
        "Similarity": ["<start> a <delimiter> b <end>", "<start> b <delimiter> a <end>"],
        "Multiple choice": ["<start> a <delimiter> b <end>", "<start> a <delimiter> c <end>"],
    }
    roberta = figures.task_inputs("a", "b", "course-roberta")
    assert spelt(roberta)["Similarity"] == ["<s> a </s> </s> b </s>"]
    roles = [[role for _, role in f.data["tasks"][1]["sequences"][0]] for f in (gpt, roberta)]
    assert roles[0] == ["marker", "text", "marker", "second", "read"]
    assert roles[1] == ["read", "text", "marker", "marker", "second", "marker"]


def test_a_span_never_ends_before_it_starts():
    figure = figures.span_scores([*"abcde"], [0, 3, 0, 4, 0], [0, 0, 5, 1, 2])
    assert (figure.data["best"], figure.data["ends"]) == (1, [2, 2, 2, 4, 4])


@pytest.mark.parametrize("name", ["course-gpt", "course-bert"])
def test_the_lens_ends_on_the_models_own_prediction(name):
    checkpoint, text = lmcore.load(name), "He shook his" + " [MASK]." * (name == "course-bert")
    stages = figures.layer_lens(text, checkpoint).data["stages"]
    own = (
        lmcore.next_tokens(checkpoint, text)
        if name == "course-gpt"
        else lmcore.fill_mask(checkpoint, text)[0]
    )
    assert len(stages) == checkpoint.model.config.layers + 1
    assert stages[-1]["guesses"][0] == (own[0].token, pytest.approx(own[0].probability, abs=1e-5))


@pytest.mark.parametrize("blank", ["[MASK]", "<mask>"])
@pytest.mark.parametrize("name", ["course-gpt", "course-bert", "course-roberta"])
@pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")
def test_every_figure_of_a_blank_guesses_at_the_blank(name, blank):
    text = f"{'It was late. ' * 12}He shook his {blank} and left."  # Past token 40.
    own = lmcore.fill_mask(name, text)[0][0]
    best = (own.token, pytest.approx(own.probability, abs=1e-4))
    assert figures.layer_lens(text, name).data["stages"][-1]["guesses"][0] == best
    assert figures.silenced_heads(text, name).data["panels"][0]["guesses"][0] == best
    assert figures.same_blank(text, [name]).data["panels"][0]["guesses"][0] == best


def test_a_gpt_reads_up_to_the_blank():
    data = figures.attention_heads(f"{'It was late. ' * 12}He [MASK] it.", "course-gpt").data
    assert (data["tokens"][-2:], data["query"]) == ([".", "he"], 39)
    with pytest.raises(lmcore.InputError, match="before the blank"):
        figures.layer_lens("[MASK] left.", "course-gpt")
    gpt, bert, _ = figures.same_blank("[MASK] left.").data["panels"]
    assert "before the blank" in gpt["notes"][0] and len(bert["guesses"]) == 5


def test_the_gpt_goes_on_as_generate_does():
    written = figures.same_blank("He shook his [MASK].").data["panels"][0]["written"]
    expected = lmcore.generate("course-gpt", "He shook his", 12, greedy=True)
    assert "Heshookhis" + "".join(written) == expected.replace(" ", "")


def test_the_transformations_say_what_is_blank_unknown_or_missing():
    assert spelt(figures.task_inputs("a <mask>", "b", "course-bert"))["Classification"] == [
        "[CLS] a [MASK] [SEP]"
    ]
    assert spelt(figures.task_inputs("a [MASK]", "b"))["Classification"] == ["<start> a <end>"]
    assert "lacks 1 of" in figures.task_inputs(f"{SENTENCE} 北", "b").data["notes"][-1]
    assert [len(rows) for rows in spelt(figures.task_inputs("a", " ")).values()] == [1, 0, 0, 0]


def test_a_lab_redraws_for_its_controls_and_survives_bad_input(capsys):
    asked = []

    def draw(text, copies, kind):
        asked.append((text, copies, kind))
        return figures.static_and_dynamic(text, copies=copies, epochs=2)

    text, copies, kind, _ = figures.lab(
        draw, text=SENTENCE, copies=(2, 1, 5), kind=["x", "y"]
    ).children
    copies.value, kind.value, text.value = 3, "y", " "
    assert asked == [(SENTENCE, 2, "x"), (SENTENCE, 3, "x"), (SENTENCE, 3, "y"), (" ", 3, "y")]
    assert "Type a few words" in capsys.readouterr().out


def test_on_a_static_page_a_lab_is_its_figure(monkeypatch):
    monkeypatch.setenv(STATIC, "1")
    assert figures.lab(figures.bpe_merges, text="doors").figure == figures.bpe_merges("doors")
