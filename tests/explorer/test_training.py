import codecs
import gzip

import pytest

import lmcore
from lmcore.explorer import catalogue
from lmcore.explorer.training import Training, read_uploads
from tests.explorer.support import healthy, open_page, plain_text, widgets, with_drawers_open
from tests.support import CHINESE

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.errors.LmcoreWarning")


@pytest.fixture(autouse=True)
def own_menu(monkeypatch):
    before = dict(catalogue.MODELS)
    yield
    catalogue.MODELS.clear()
    catalogue.MODELS.update(before)


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.txt", codecs.BOM_UTF8 + CHINESE.encode() + b"\r\n"),
        ("a.txt", CHINESE.encode("utf-16")),
        ("../../a.txt", CHINESE.encode("big5")),
        ("C:\\texts\\a.txt.gz", gzip.compress(CHINESE.encode("gb18030"))),
        ("a.jsonl", f'{{"text": "{CHINESE}"}}'.encode()),
        ("..", CHINESE.encode()),
    ],
    ids=range(6),
)
def test_uploads_are_read_as_files_are(name, content):
    assert read_uploads([(name, content)], None)[0] == [CHINESE]


@pytest.mark.parametrize("name, content", [("a.txt", b""), ("a.png", bytes(range(32)) * 9)])
def test_a_bad_upload_is_called_by_its_own_name(name, content):
    with pytest.raises(lmcore.InputError, match=rf"(^| in ){name}"):
        read_uploads([(name, content)], None)


def test_a_finished_run_joins_the_menus(text_folder):
    training = Training("roberta", lmcore.Corpus(text_folder), 6000)
    training.thread.join()
    assert training.history[-1]["tokens"] >= 6000
    assert str(training.folder) in open_page("inside").selectbox(key="model").options


def test_a_text_that_is_too_short_is_a_message():
    training = Training("gpt", lmcore.Corpus(texts=["Too short."]), 6000)
    training.thread.join()
    assert "too short" in training.outcome


def add_model(app, name):
    with_drawers_open(app, "Add a model").run().sidebar.text_input[0].set_value(str(name))
    app.sidebar.button[0].click()
    return healthy(with_drawers_open(app, "Add a model").run())


def test_a_fine_tuned_folder_can_be_added_and_asked(tmp_path):
    options = {"train_limit": 16, "dev_limit": 8, "epochs": 1, "progress": False}
    run = lmcore.finetune("course-bert", tmp_path / "era", task="era", **options)
    app = add_model(open_page("predict", example="We must cut taxes."), tmp_path / "era")
    healthy(app.selectbox(key="tuned").set_value(str(tmp_path / "era")).run())
    [expected] = lmcore.predict(run.model, ["We must cut taxes."])
    assert widgets(app)[-1]["guesses"][0] == [expected.value, pytest.approx(expected.confidence)]


def test_a_folder_that_is_no_model_is_refused_in_plain_text(tmp_path):
    app = add_model(open_page("home"), tmp_path / "**missing**")
    assert "**missing**" in plain_text(app)
