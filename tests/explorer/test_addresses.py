"""An address holds identifiers, never the labels shown."""

import pytest
import streamlit as st

from lmcore.explorer import visit
from lmcore.explorer.address import bound
from tests.explorer.support import (
    address,
    control,
    healthy,
    markup,
    open_page,
    press,
    snippets,
    widgets,
)

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.errors.LmcoreWarning")


def open_tab(app):
    [label] = [tab.label for tab in app.tabs if tab.children]
    return label


def values(app, key):
    return address(app).get(key, [])


@pytest.mark.parametrize(
    ("page", "identifier", "label"),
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
def test_a_tab_opens_by_its_identifier(page, identifier, label):
    assert open_tab(open_page(page, view=identifier)) == label


@pytest.mark.parametrize(
    ("page", "key", "identifier", "python"),
    [
        ("masking", "procedure", "huggingface", 'count="huggingface"'),
        ("masking", "procedure", "fairseq", 'count="fairseq"'),
        ("tokenizers", "units", "bytes", 'tokenizer = lmcore.load_tokenizer("course-rob'),
        ("experiments", "experiment", "lstm", 'experiment("lstm"'),
        ("inside", "course-bert.off", ["2.3"], "silenced = [(2, 3)]"),
    ],
)
def test_a_choice_opens_by_its_identifier(page, key, identifier, python):
    assert python in "".join(snippets(open_page(page, **{key: identifier})))


def test_the_training_panel_opens_by_its_identifier():
    assert "tokens=6_000_000" in markup(open_page("learning", budget="6m"))


def test_a_label_in_the_address_gives_way_to_the_default():
    assert open_tab(open_page("masking", view="The average")) == "One mask"


def test_heads_are_written_as_numbers_and_leave_the_address_when_cleared():
    app = open_page("inside", **{"course-bert.off": "0.1"})
    healthy(app.multiselect[0].select("3.2").run())
    assert values(app, "course-bert.off") == ["0.1", "3.2"]
    assert widgets(app)[0]["silenced"] == [[0, 1], [3, 2]]
    healthy(app.multiselect[0].set_value([]).run())
    assert values(app, "course-bert.off") == [] and widgets(app)[0]["silenced"] == []


def test_translated_labels_change_no_address():
    app = open_page("learning", lang="zh-TW")
    healthy(control(app, "budget").select("300k").run())
    assert address(app) == {"lang": ["zh-TW"], "budget": ["300k"]}
    healthy(control(app, "budget").select("2m").run())
    assert values(app, "budget") == []
    assert open_tab(open_page("parameters", lang="zh-TW", view="cost")) == "訓練成本"


@pytest.mark.parametrize(
    ("first", "key", "value"),
    [("predict", "temperature", 1.5), ("parameters", "length", 1024), ("masks", "padding", 9)],
)
def test_a_setting_stays_on_its_own_page(first, key, value):
    app = open_page(first, view="cost")
    healthy(control(app, key).set_value(value).run())
    app.query_params.clear()
    assert widgets(healthy(app.switch_page("views/inputs.py").run())) == widgets(
        open_page("inputs")
    )
    [link] = [one.proto for one in app.sidebar.get("page_link") if one.proto.page == first]
    assert link.query_string == f"view=cost&{key}={value}"


def test_reset_keeps_only_what_holds_on_every_page():
    app = press(open_page("masks", text="a b", padding="5", examples="zh"), "Reset this page")
    assert address(app) == {"examples": ["zh"]} and control(app, "padding").value == 3


@pytest.mark.parametrize("key", visit.SHARED_KEYS)
def test_a_reported_change_that_changes_nothing_keeps_the_figures_picks(key, monkeypatch):
    """The browser files its picks under `widget_version`, so a new version would lose them."""
    here = visit.Visit("masks", {})
    monkeypatch.setattr(st, "session_state", {"_visit": here})
    version, binding = here.widget_version, bound(key, "default")
    for value, is_kept in (("default", True), ("other", False)):
        st.session_state[binding["key"]] = value
        binding["on_change"]()
        assert (here.widget_version == version) == is_kept
