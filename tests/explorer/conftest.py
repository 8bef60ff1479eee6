import os

import psutil
import pytest
from streamlit.components.v2.component_manager import BidiComponentManager

import lmcore
from lmcore.explorer import settings
from tests.browser import running_explorer


@pytest.fixture(autouse=True)
def local_mode(monkeypatch):
    """Pages open as under `lmcore explore`, and no test's settings reach the next."""
    monkeypatch.setenv(settings._VARIABLE, "")
    settings.Settings(hosted=False).publish()


@pytest.fixture(autouse=True)
def no_search_for_components(monkeypatch):
    """The explorer uses none from a package, and each AppTest would read every package's files."""
    monkeypatch.setattr(
        BidiComponentManager, "discover_and_register_components", lambda *_, **__: None
    )


@pytest.fixture(scope="session")
def server(tmp_path_factory, private_cache):
    own, runs = tmp_path_factory.mktemp("own-model"), tmp_path_factory.mktemp("explorer-runs")
    lmcore.load("course-roberta").save(own)
    flags = "--model", str(own), "--book", "https://book.example/"
    with running_explorer(*flags, env=os.environ | {"LMCORE_RUNS": str(runs)}) as (url, pid):
        yield {"url": url, "process": psutil.Process(pid), "own": own, "runs": runs}


@pytest.fixture(scope="session")
def hosted_server(private_cache):
    with running_explorer("--hosted", "--language", "zh-TW") as (url, _):
        yield {"url": url}


@pytest.fixture
def visit(request, browser):
    visits = []

    def open_page(path="", hosted=False, **options):
        url = request.getfixturevalue("hosted_server" if hosted else "server")["url"]
        visits.append(browser.visit(f"{url}/{path}", **options))
        return visits[-1].page

    yield open_page
    for one in visits:
        failures = one.page.get_by_test_id("stException").count()
        one.page.context.close()
        one.assert_clean()
        assert failures == 0
