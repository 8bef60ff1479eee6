"""Runs a notebook in a real JupyterLab, in a browser with no network, and looks at what it shows.

The server has an environment of its own, as a desktop app's or a shared hub's does. So it has no
plotly, and at first it has no widgets either.
"""

import json
import re
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, expect

from scripts.environments import Environment

JUPYTERLAB = "jupyterlab==4.4.*"
WIDGETS = "jupyterlab_widgets==1.1.11"  # The front end of ipywidgets 7, which Colab has.
START_SECONDS, RUN_SECONDS = 120, 600
SETTINGS = {
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},  # Draw every cell.
    "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false"},
}
LAST_CELL: dict[str, object] = {
    "cell_type": "code",
    "id": "last",
    "metadata": {},
    "execution_count": None,
}


def check_in_jupyterlab(path: Path, kernel: Environment, screenshots: Path | None) -> None:
    notebook = json.loads(path.read_text(encoding="utf-8"))
    notebook["cells"].append(LAST_CELL | {"source": "print('All', 'ran.')", "outputs": []})
    text = "".join(cell["source"] for cell in notebook["cells"])
    diagrams, labs = text.count("data:image/png"), text.count("figures.lab(")
    server = Environment(kernel.scratch, name="jupyter")
    server.install_alone(JUPYTERLAB)
    with _serving(server, kernel) as address, import_module("tests.browser").open_browser() as web:
        for has_widgets in (False, True):
            if has_widgets:
                server.install_alone(WIDGETS)
            copy = path.with_stem(f"{path.stem}-{has_widgets}")
            copy.write_text(json.dumps(notebook), encoding="utf-8")
            visit = web.visit(address.format(notebook=copy.name), dark=has_widgets, height=1200)
            page = visit.page
            _run_all(page)
            _check_figures(page, diagrams)
            notes = page.locator(".jp-OutputArea-output", has_text="install jupyterlab_widgets")
            expect(notes).to_have_count(0 if has_widgets else labs)
            if screenshots:
                page.locator(".jp-CodeCell", has_text="figures.lab(").first.screenshot(
                    path=screenshots / f"{copy.stem}.png"
                )
            if has_widgets:
                _check_a_lab_redraws(page)
            assert visit.blocked == [], f"The notebook asked for {visit.blocked}"
            page.context.close()


def _run_all(page: Page) -> None:
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
    )
    page.evaluate("void window.jupyterapp.commands.execute('notebook:run-all-cells')")
    errors = page.locator(".jp-OutputArea-output", has_text="Traceback")
    ended = page.locator(".jp-OutputArea-output", has_text="All ran.").or_(errors)
    expect(ended.first).to_be_attached(timeout=1000 * RUN_SECONDS)
    assert errors.all_inner_texts() == [], errors.all_inner_texts()


def _check_figures(page: Page, diagrams: int) -> None:
    pictures = page.locator(".jp-MarkdownOutput img")
    expect(pictures).to_have_count(diagrams)
    assert diagrams and all(pictures.evaluate_all("all => all.map((img) => img.naturalWidth)"))
    charts, drawn = page.locator(".jp-OutputArea iframe"), page.locator(".lmcore-figure")
    assert charts.count() and drawn.count(), "This notebook needs both kinds of figure."
    for chart in charts.all():
        chart.scroll_into_view_if_needed()
        expect(chart.content_frame.locator(".main-svg .trace").first).to_be_visible()
    for figure in drawn.all():
        expect(figure.locator(".figure")).to_be_visible()


def _check_a_lab_redraws(page: Page) -> None:
    lab = page.locator(".widget-vbox", has=page.locator("iframe")).filter(
        has=page.locator("select")
    )
    menu, frame = lab.first.locator("select").first, lab.first.locator("iframe")
    before = frame.get_attribute("title") or ""
    menu.select_option(index=1)
    expect(frame).not_to_have_attribute("title", re.compile(f"^{re.escape(before)}$"))
    expect(frame.content_frame.locator(".main-svg .trace").first).to_be_visible()


@contextmanager
def _serving(server: Environment, kernel: Environment) -> Iterator[str]:
    """Gives the address of a notebook, with `{notebook}` for its name."""
    home, token = server.scratch / "jupyter-home", secrets.token_hex()
    argv = [str(kernel.programs / "python"), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": argv, "display_name": "Python 3", "language": "python"}
    shared = server.programs.parent / "share" / "jupyter"
    _write(shared / "kernels" / "python3" / "kernel.json", spec)
    _write(shared / "lab" / "settings" / "overrides.json", SETTINGS)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        str(server.programs / "jupyter-lab"),
        *("--no-browser", "--allow-root", "--expose-app-in-browser"),
        "--Application.log_level=ERROR",
        *("--ip=127.0.0.1", f"--port={port}", f"--IdentityProvider.token={token}"),
        "--LabApp.extension_manager=readonly",  # These two would reach for the network.
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    folders = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"), str(home))
    with subprocess.Popen(command, cwd=server.scratch, env=server.variables | folders) as process:
        try:
            _wait_for(port)
            yield f"http://127.0.0.1:{port}/doc/tree/{{notebook}}?token={token}"
        finally:
            process.terminate()


def _wait_for(port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.5)
    raise TimeoutError("JupyterLab did not start.")


def _write(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value), encoding="utf-8")
