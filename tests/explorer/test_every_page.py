import ast
import json

import pytest

from lmcore import figures
from lmcore.explorer import calls, display
from lmcore.explorer.menu import PAGES
from tests.explorer.support import (
    VIEWS,
    address_key,
    charts,
    drawers,
    each_view,
    healthy,
    markup,
    open_page,
    plain_text,
    snippets,
    widgets,
    with_drawers_open,
)
from tests.figures.support import AWKWARD_TEXTS, NO_TEXT

# `lmcore explore` hides these too: the pages say the same things in place.
pytestmark = pytest.mark.filterwarnings("ignore::lmcore.errors.LmcoreWarning")

NAMES = [page.name for page in PAGES]
WITH_TEXT = ["flow", "masks", "masking", "tokenizers", "inputs", "inside", "predict"]
TEXTLESS_VIEWS = {"Ways to count"}
VIEWS_OF_TARGETS = {"The average", "The loss"}
UNKNOWN_TO_BERT = {"chinese", "one long word", "right to left"}
DRAWN = {}


@pytest.fixture(autouse=True)
def each_figure_is_worked_out_once(monkeypatch):
    """Hundreds of visitors here open on the same examples. The snippets are still run afresh."""

    def evaluate(figure):
        if (key := calls.identity(figure)) not in DRAWN:
            DRAWN[key] = calls.evaluate(figure)
        return DRAWN[key]

    monkeypatch.setattr(display, "evaluate", evaluate)


def is_open(app, labels):
    return any(tab.children and tab.label in labels for tab in app.tabs)


def views_of_text(name):
    return (app for app in each_view(name) if not is_open(app, TEXTLESS_VIEWS))


def boxes(app):
    return [*app.main.text_input, *app.main.text_area]


def run_snippet(source):
    *definitions, last = ast.parse(source).body
    names = {}
    exec(compile(ast.Module(definitions, []), "snippet", "exec"), names)
    return eval(compile(ast.Expression(last.value), "snippet", "eval"), names)


def assert_snippets_make_the_figures(app):
    results = [run_snippet(snippet) for snippet in snippets(app)]
    payloads = [result.payload for result in results if isinstance(result, figures.Widget)]
    plotted = [figures.describe(result) for result in results if hasattr(result, "layout")]
    assert json.loads(json.dumps(payloads)) == widgets(app)
    assert plotted == [chart["layout"]["meta"]["description"] for chart in charts(app)]
    assert [result for result in results if isinstance(result, str)] == [t.value for t in app.text]


@pytest.mark.parametrize("name", NAMES)
def test_it_opens_on_an_example_with_python_that_makes_the_same_figures(name):
    for app in each_view(name):
        assert "What to notice" in markup(app)
        assert drawers(app) and not app.code
        assert bool(boxes(app)) == (name in WITH_TEXT)
        assert_snippets_make_the_figures(app)


@pytest.mark.parametrize("name", WITH_TEXT)
def test_no_text_gets_a_request_for_some(name):
    for app in views_of_text(name):
        for text in NO_TEXT.values():
            for box in boxes(app):
                box.set_value(text)
            assert "Type a few words" in plain_text(healthy(app.run()))


@pytest.mark.parametrize("kind", AWKWARD_TEXTS)
@pytest.mark.parametrize("name", WITH_TEXT)
def test_awkward_text_is_shown_and_never_as_markup(name, kind):
    for app in views_of_text(name):
        before = widgets(app), charts(app)
        for box in boxes(app):
            box.set_value(AWKWARD_TEXTS[kind])
        healthy(with_drawers_open(app).run())
        assert "injected" not in markup(app)
        if kind == "chinese":
            offered = any(each.label.endswith("-zh") for each in app.button)
            shown = json.dumps(widgets(app) + charts(app)) + plain_text(app)
            assert offered or "bert-base-chinese" in shown
        if is_open(app, VIEWS_OF_TARGETS) and kind in UNKNOWN_TO_BERT:
            assert "knows none of the text" in plain_text(app)
            continue
        assert app.code and (widgets(app), charts(app)) != before
        if kind == "chinese":
            assert "早" in json.dumps(widgets(app), ensure_ascii=False) + plain_text(app)


def test_quotes_and_backslashes_survive_into_the_python():
    typed = {"text": AWKWARD_TEXTS["markdown"], "second": "it's a \\n"}
    app = open_page("masks", model="course-roberta", **typed)  # It reads every character.
    assert_snippets_make_the_figures(app)


@pytest.mark.parametrize("name", NAMES)
def test_every_slider_works_at_both_ends(name):
    for app in each_view(name):
        for end in ("min", "max"):
            for slider in app.slider:
                slider.set_value(type(slider.value)(getattr(slider, end)))
            healthy(app.run())
            if is_open(app, VIEWS_OF_TARGETS) and end == "min":
                assert "Raise the rate" in plain_text(app)
            else:
                assert drawers(app)


@pytest.mark.parametrize("value", ["<b>injected</b>", "-1", "1e999", "nan", "7.5", "../..", ""])
@pytest.mark.parametrize("name", NAMES)
def test_a_tampered_address_falls_back_to_something_that_works(name, value):
    tried = []
    for number, app in enumerate(each_view(name)):
        kinds = (app.slider, app.selectbox, app.toggle, app.multiselect, app.get("button_group"))
        address = {address_key(control): value for kind in kinds for control in kind}
        if address not in tried:  # Some tabs have controls of their own.
            view = VIEWS[name][number] if tried else value
            tried.append(address)
            tampered = open_page(name, view=view, **address)
            assert drawers(tampered)
            assert "injected" not in markup(tampered)


@pytest.mark.parametrize("name", ["masks", "masking", "inputs", "inside", "learning"])
@pytest.mark.parametrize("model", ["course-gpt", "course-roberta"])
def test_the_other_course_models(name, model):
    for app in each_view(name, model=model):
        assert plain_text(app) == ""
        assert_snippets_make_the_figures(app)
