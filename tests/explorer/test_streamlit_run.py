"""`streamlit run explorer/app.py`, as a host such as Streamlit Community Cloud starts it."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from lmcore.explorer import settings
from tests.browser import open_browser
from tests.support import ROOT


@contextmanager
def streamlit_run(**variables):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        "explorer/app.py",
        "--server.headless=true",
    ]
    command += ["--server.address=127.0.0.1", f"--server.port={port}"]
    inherited = {name: value for name, value in os.environ.items() if name != settings._VARIABLE}
    variables = inherited | variables | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        command, cwd=ROOT, env=variables, stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:
        try:
            url = f"http://127.0.0.1:{port}"
            assert any(url in line for line in process.stdout)
            yield url
        finally:
            process.kill()


@pytest.mark.slow
def test_it_is_hosted_and_has_the_settings_of_the_command():
    with streamlit_run(LMCORE_SITE="https://book.example/") as url, open_browser() as browser:
        visit = browser.visit(f"{url}/learning")
        page = visit.page
        expect(page.locator(".js-plotly-plot")).to_be_visible()
        page.locator("[data-test-script-state=notRunning]").wait_for()
        for local_only in ("Add a model", "Train on your own text", "Deploy"):
            expect(page.get_by_text(local_only)).to_have_count(0)
        link = page.get_by_role("link", name="Read the chapter")
        expect(link).to_have_attribute("href", "https://book.example/chapters/gpt-pretraining.html")
        expect(page.get_by_text("What to notice.").first).to_have_css("color", "rgb(91, 72, 214)")
        visit.assert_clean()  # So no usage statistics were sent.


def test_a_host_installs_the_tested_pytorch_without_cuda():
    def torch_pins(path):
        return [pin for pin in path.read_text(encoding="utf-8").split() if "torch==" in pin]

    [tested] = torch_pins(ROOT / "constraints.txt")
    assert torch_pins(ROOT / "explorer" / "requirements.txt") == [f"{tested}+cpu"]
