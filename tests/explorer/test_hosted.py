"""The explorer as a class meets it."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from lmcore import figures
from lmcore.explorer import calls, catalogue, settings
from tests.explorer.support import drawers, markup, open_page, snippets

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.errors.LmcoreWarning")
VISITORS = 20


@pytest.fixture
def hosted(monkeypatch):
    monkeypatch.setattr(settings, "current", lambda: settings.Settings(hosted=True))
    monkeypatch.setattr(catalogue, "is_downloaded", lambda name, weights: False)


def test_visitors_can_not_name_models_download_or_train(hosted):
    app = open_page("predict", bert="google-bert/bert-base-uncased", tuned="dslim/bert-base-NER")
    assert [menu.options for menu in app.selectbox] == [
        ["course-gpt", "course-gpt-zh"],
        ["course-bert", "course-bert-zh"],
        ["course-roberta"],
    ]
    assert not app.main.button and not drawers(app, "Add a model")
    app = open_page("learning")
    assert not app.main.button and not app.get("file_uploader")
    assert "Train on your own text" not in markup(app)


def test_visitors_do_not_see_the_hosts_own_runs(hosted, monkeypatch):
    monkeypatch.setattr("lmcore.experiments.saved", lambda name: pytest.fail("read"))
    assert "saved" not in snippets(open_page("experiments"))[0]


def test_what_visitors_share_is_bounded():
    assert all(load.cache_parameters()["maxsize"] <= 8 for load in calls._SHARED.values())


def page_elements(url, name, address, everyone):
    """One visitor, speaking Streamlit's protocol as a browser does."""
    stream = url.replace("http", "ws") + "/_stcore/stream"
    with connect(stream, origin=url, subprotocols=["streamlit"], max_size=None, proxy=None) as ws:
        request = BackMsg()
        request.rerun_script.page_name = name
        request.rerun_script.query_string = urlencode(address, doseq=True)
        everyone.wait(timeout=120)
        ws.send(request.SerializeToString())
        elements = []
        while not (message := ForwardMsg.FromString(ws.recv(timeout=300))).HasField(
            "script_finished"
        ):
            elements.append(message.delta.new_element)
        return elements


@pytest.mark.slow
def test_twenty_visitors_at_once_each_get_their_own_text_and_heads(hosted_server):
    texts = [f"Visitor {1000 + n} took off [MASK] hat." for n in range(VISITORS)]
    heads = [[(n % 4, n // 4)] if n < 16 else [] for n in range(VISITORS)]
    everyone = threading.Barrier(VISITORS)
    with ThreadPoolExecutor(VISITORS) as pool:

        def visit(text, off):
            address = {"text": text, "course-bert.off": [f"{a}.{b}" for a, b in off]}
            return page_elements(hosted_server["url"], "inside", address, everyone)

        pages = list(pool.map(visit, texts, heads))
    for text, off, elements in zip(texts, heads, pages, strict=True):
        assert not any(element.HasField("exception") for element in elements)
        sent = [e.bidi_component.json for e in elements if e.HasField("bidi_component")]
        attention, prediction = (json.loads(json.loads(each)["json"]) for each in sent[1:])
        assert attention["silenced"] == [list(head) for head in off]
        expected = figures.silenced_heads(text, "course-bert", off).payload
        assert prediction["description"] == expected["description"]
        whole = "".join(map(str, elements))
        assert [other for other in texts if other in whole] == [text]
