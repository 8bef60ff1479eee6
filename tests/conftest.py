import gc
import json
import os
from importlib.util import find_spec

import pytest
import torch

import lmcore
from lmcore.cli.main import main
from lmcore.hardware import choose_hardware
from tests.devices import pretend
from tests.experiments.support import write_tasks
from tests.support import FAMILIES, speeches

if find_spec("hypothesis"):  # The GPU tests do without it.
    from hypothesis import settings

    settings.register_profile(
        "seeded", derandomize=True, deadline=None, max_examples=60, database=None
    )
    settings.load_profile("seeded")

# The models here are too small to gain from threads, and child processes must match this one.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)
gc.set_threshold(50_000)  # Imports and JSON make many objects, and hardly any cycles.


if os.environ.get("LMCORE_DEVICE") == pretend.NAME:
    pretend.install()


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked hub or slow")


def is_quick_run(config):
    """Choosing by marker, or naming a test, runs just what was asked for."""
    return not (config.option.all or config.option.markexpr or any("::" in a for a in config.args))


def pytest_report_header(config):
    if is_quick_run(config):
        return "This is the quick run. Add --all for the tests that are marked hub or slow."


@pytest.hookimpl(tryfirst=True)  # Before xdist reads the groups.
def pytest_collection_modifyitems(config, items):
    if not is_quick_run(config):
        return
    left_out = {item for item in items if {"hub", "slow"} & {m.name for m in item.iter_markers()}}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]
    for item in items:  # One worker takes a whole file, so its fixtures are made only once.
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))


def pytest_collection_finish():
    """The imported libraries hold millions of objects, which each full collection would visit."""
    gc.collect()
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and choose_hardware().device.type == "cpu":
        pytest.skip("no GPU")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["LMCORE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["LMCORE_RUNS"] = str(tmp_path_factory.mktemp("runs"))
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def text_folder(tmp_path_factory):
    """Twelve short documents."""
    folder = tmp_path_factory.mktemp("text")
    for number, text in enumerate(speeches(12)):
        (folder / f"{number:02}.txt").write_text(text[:12_000], encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def task_folder(tmp_path_factory):
    return write_tasks(tmp_path_factory.mktemp("tasks"))


@pytest.fixture(scope="session")
def corpora(text_folder, private_cache):
    """That text, tokenized each family's way."""
    corpus = lmcore.Corpus(text_folder)
    return {family: lmcore.tokenize_corpus(corpus, family, 600) for family in FAMILIES}


@pytest.fixture(scope="module")
def browser():
    from tests.browser import open_browser  # Here, so that a GPU machine needs no Playwright.

    with open_browser() as opened:
        yield opened


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and returns its JSON."""

    def run(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def refusal(capsys):
    """Runs a command that must exit 2 with one message, and returns that message."""

    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        assert (status, printed.out) == (2, "")
        assert printed.err.count("lmcore: error: ") == 1
        return printed.err.partition("lmcore: error: ")[2]

    return run
