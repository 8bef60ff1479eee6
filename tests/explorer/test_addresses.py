"""An address holds identifiers, never the labels shown. Those that 0.1.0 wrote still open."""

import pytest
from streamlit.testing.v1 import AppTest

from tests.explorer.support import healthy, open_page, snippets, widgets

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.errors.LmcoreWarning")


def open_tab(app):
    [label] = [tab.label for tab in app.tabs if tab.children]
    return label


def values(app, key):
    held = app.query_params.get(key, [])
    return [held] if isinstance(held, str) else held


@pytest.mark.parametrize(
    ("page", "identifier", "former"),
    [
        ("masking", "one-mask", "One mask"),
        ("masking", "average", "The average"),
        ("masking", "static", "Static or dynamic"),
        ("masking", "loss", "The loss"),
        ("masking", "counts", "Ways to count"),
        ("parameters", "parts", "By part"),
        ("parameters", "comparison", "Side by side"),
        ("parameters", "formula", "Rough to exact"),
        ("parameters", "vocabulary", "Vocabulary"),
        ("parameters", "cost", "Training cost"),
    ],
)
def test_a_tab_opens_by_either_name(page, identifier, former):
    for view in (identifier, former):
        assert open_tab(open_page(page, view=view)) == former


@pytest.mark.parametrize(
    ("page", "key", "identifier", "former", "python"),
    [
        ("masking", "procedure", "huggingface", "Hugging Face", 'count="huggingface"'),
        ("masking", "procedure", "fairseq", "fairseq", 'count="fairseq"'),
        ("tokenizers", "units", "bytes", "bytes", 'tokenizer = lmcore.load_tokenizer("course-rob'),
        ("experiments", "experiment", "lstm", "GPT-1: Transformer or LSTM", 'experiment("lstm"'),
        ("inside", "course-bert.off", ["2.3"], ["layer 2 head 3"], "silenced = [(2, 3)]"),
    ],
)
def test_a_choice_opens_by_either_name(page, key, identifier, former, python):
    for value in (identifier, former):
        assert python in "".join(snippets(open_page(page, **{key: value})))


@pytest.mark.parametrize("budget", ["6m", "6 million"])
def test_the_training_panel_opens_by_either_name(budget):
    app = open_page("learning", budget=budget, encoding="big5")
    assert "tokens=6_000_000" in app.markdown[-1].value
    assert app.selectbox(key="encoding").value == "big5"


def test_heads_are_written_as_numbers_and_leave_the_address_when_cleared():
    app = open_page("inside", **{"course-bert.off": "layer 0 head 1"})
    healthy(app.multiselect[0].select("3.2").run())
    assert values(app, "course-bert.off") == ["0.1", "3.2"]
    assert widgets(app)[0]["silenced"] == [[0, 1], [3, 2]]
    healthy(app.multiselect[0].set_value([]).run())
    assert values(app, "course-bert.off") == [] and widgets(app)[0]["silenced"] == []


def translated_page():
    import streamlit as st

    from lmcore.explorer import controls

    st.text(controls.menu("預算", "budget", {"300k": "三十萬", "2m": "兩百萬"}, "2m"))
    controls.tabs(
        {"parts": ("各部分", lambda: st.text("a")), "cost": ("成本", lambda: st.text("b"))}
    )


def test_translated_labels_change_no_address():
    app = AppTest.from_function(translated_page, default_timeout=300)
    app.query_params["view"] = "Training cost"
    assert open_tab(healthy(app.run())) == "成本"
    healthy(app.selectbox[0].select("300k").run())
    assert (values(app, "budget"), app.text[0].value) == (["300k"], "300k")
    healthy(app.selectbox[0].select("2m").run())
    assert values(app, "budget") == []
