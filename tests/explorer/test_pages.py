import pytest

import lmcore
from lmcore.explorer import calls, downloads
from lmcore.explorer.controls import MAX_CHARACTERS
from tests.explorer.support import healthy, markup, open_page, snippets, widgets

# `lmcore explore` hides these too: the pages say the same things in place.
pytestmark = pytest.mark.filterwarnings("ignore::lmcore.errors.LmcoreWarning")

RELEASED = "google-bert/bert-base-uncased"


def test_the_address_sets_the_controls():
    views = widgets(open_page("masks", text="a b", padding="5"))[0]["views"]
    assert views[2]["tokens"] == ["[CLS]", "a", "b", "[SEP]", *["[PAD]"] * 5]


def test_a_long_paste_is_shortened_and_the_reader_is_told():
    app = open_page("masks")
    healthy(app.text_input(key="text").set_value("ab " * 40_000).run())
    assert len(app.text_input(key="text").value) == MAX_CHARACTERS
    assert "Only the first 2,000 characters" in markup(app)


def test_a_mix_of_more_than_everything_is_cut_down():
    app = open_page("masking", masked="90", random="50")
    assert widgets(app)[0]["mix"] == {"mask": 0.9, "random": 0.1, "keep": 0}
    assert "only 10% are left" in markup(app)


def test_sliders_change_a_preset_and_another_preset_starts_afresh():
    app = open_page("parameters")
    app.slider(key="bert-base.layers").set_value(13).run()
    assert app.metric[0].value == f"{110_106_428 + 7_087_872:,}"
    app.get("button_group")[0].set_value("gpt1").run()
    assert app.metric[0].value == "116,534,784"


@pytest.fixture
def fetched(monkeypatch):
    """A machine that has no released model and no network. Lists what it tried to fetch."""
    attempts = []

    def fail(name, weights):
        attempts.append(name)
        raise lmcore.InputError("no network")

    monkeypatch.setattr(downloads, "is_downloaded", lambda name, weights: False)
    monkeypatch.setattr(downloads, "model_folder", fail)
    return attempts


def test_only_the_button_downloads_and_a_failure_leaves_the_page_usable(fetched):
    app = open_page("masks", model=RELEASED)
    assert fetched == []
    healthy(app.button(key="download model").click().run())
    assert fetched == [RELEASED]
    assert "download failed" in app.warning[0].value
    assert widgets(app) == widgets(open_page("masks"))


def test_one_missing_model_in_two_menus(fetched):
    assert len(open_page("inputs", model=RELEASED, tuned=RELEASED).main.button) == 2


def test_the_address_cannot_name_a_folder(tmp_path):
    lmcore.load("course-gpt").save(tmp_path)
    assert open_page("masks", model=str(tmp_path)).selectbox(key="model").value == "course-bert"


def test_one_visitors_text_never_reaches_another():
    open_page("masking", text="a very private remark")
    assert widgets(open_page("masking"))[0]["tokens"][1:4] == ["the", "old", "man"]


def test_a_call_is_spelt_as_a_short_program():
    text = calls.Variable("text", "a b")
    assert calls.source(calls.call("figures.masked_text", text, rolls=2)) == (
        'from lmcore import figures\n\ntext = "a b"\nfigures.masked_text(text, rolls=2)'
    )


def test_a_download_states_its_size_and_the_model_is_then_used(monkeypatch, fetched):
    monkeypatch.setattr(downloads, "model_folder", lambda name, weights: fetched.append(name))
    monkeypatch.setitem(calls._SHARED, "lmcore.load", lambda name: lmcore.load("course-bert"))
    app = open_page("inside", model=RELEASED)
    assert app.main.button[0].label == "Download (about 440 MB)"
    assert RELEASED not in snippets(app)[0]
    app.main.button[0].click()
    assert RELEASED in snippets(app)[0]
    assert fetched == [RELEASED]


def test_whole_words_and_the_procedure_reach_the_masks():
    app = open_page("masking", whole_word="true", procedure="Hugging Face")
    assert "whole_word=True" in snippets(app)[0]
    assert len({len(roll) for roll in widgets(app)[0]["rolls"]}) > 5


def test_an_untied_output_adds_a_table():
    app = open_page("parameters", preset="gpt1", tied="false", view="Vocabulary")
    assert app.metric[0].value == f"{116_534_784 + 40_478 * 768:,}"
    assert f"{19_743 * 769:,}" in markup(app)  # RoBERTa's further tokens: a row and a bias each.


def test_one_visitors_heads_stay_on_for_another():
    before = widgets(open_page("inside"))
    app = open_page("inside")
    healthy(app.multiselect[0].select("0.1").run())
    assert widgets(app)[0]["silenced"] == [[0, 1]]
    assert widgets(open_page("inside")) == before


def test_words_after_the_blank_move_every_model_but_the_gpt():
    texts = ["She opened the [MASK] and read.", "She opened the [MASK] and went out."]
    first, second = (widgets(open_page("predict", text=text))[0]["panels"] for text in texts)
    assert [a == b for a, b in zip(first, second, strict=True)] == [True, False, False]


def test_a_blank_at_the_start_stops_only_the_gpt():
    app = open_page("predict", text="[MASK] opened the door.")
    assert "course-gpt: A GPT needs some text" in app.text[0].value
    titles = [panel["title"] for panel in widgets(app)[0]["panels"]]
    assert titles == ["course-bert", "course-roberta"]
