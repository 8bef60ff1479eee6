"""The generated reference leaves nothing public out, and nothing without a description."""

import importlib
import inspect
import pkgutil
import re

import pytest
from lmcore_book.reference.commands import commands
from lmcore_book.reference.interface import entries, returned_classes, split_docstring
from lmcore_book.reference.pages import MARKER, generated, read_shared

import lmcore
from lmcore.cli.main import build_parser
from tests.book.support import BOOK, PAGES, source

SHARED = read_shared(BOOK)
ON_PAGES = [name for page in PAGES for name in MARKER.findall(source(page))]
MODULES = [name for name in ON_PAGES if name != "commands"]
HOW = "Describe each in its docstring, as `name: what it is.`"


def test_every_public_module_is_on_a_page():
    packages = [each.name for each in pkgutil.iter_modules(lmcore.__path__) if each.ispkg]
    modules = [lmcore, *(importlib.import_module(f"lmcore.{name}") for name in packages)]
    public = [module.__name__ for module in modules if hasattr(module, "__all__")]
    assert sorted(ON_PAGES) == sorted([*public, "commands"])


@pytest.mark.parametrize("name", MODULES)
def test_every_name_and_argument_is_shown_and_described(name):
    module = importlib.import_module(name)
    assert [gap for entry in entries(module, SHARED) for gap in entry.undescribed()] == [], HOW
    sections = dict(re.findall(r"### `(\w+)`\n(.*?)(?=\n### |\Z)", generated(name, BOOK), re.S))
    for public in module.__all__:
        value = getattr(module, public)
        assert public in sections or inspect.ismodule(value)
        if inspect.isfunction(value):
            listed = re.findall(r"^\*\*`(\w+)`", sections[public], re.M)
            assert listed == list(inspect.signature(value).parameters)


def test_what_calls_return_is_described():
    results = returned_classes(entries(lmcore, SHARED), SHARED)
    assert {"PretrainingRun", "Evaluation", "Guess", "Encoding"} <= {e.name for e in results}
    assert [gap for entry in results for gap in entry.undescribed() if "(" not in gap] == [], HOW
    gaps = [f"{e.name}.{a.name}" for e in results for a in e.arguments if not a.description]
    assert gaps == [], HOW


def test_every_flag_that_help_prints_is_shown_and_described(capsys):
    found = list(commands(build_parser(), SHARED["commands"]))
    assert [(c.name, f.spelling) for c in found for f in c.flags if not f.description] == []
    sections = dict(
        re.findall(r"## `(.+?)`\n(.*?)(?=\n##+ |\Z)", generated("commands", BOOK), re.S)
    )
    for command in found:
        with pytest.raises(SystemExit):
            build_parser().parse_args([*command.name.split()[1:], "--help"])
        printed = re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.M)
        assert [flag for flag in printed if f"**`{flag}" not in sections[command.name]] == []
    assert "--top-k" in sections["lmcore generate"] and "--dev-share" in sections["lmcore finetune"]


def test_a_docstring_is_split_into_prose_and_arguments():
    docstring = "Does it.\n\nNote: prose.\na, b: both,\n    at length.\nc: the last."
    described = {"a": "both, at length.", "b": "both, at length.", "c": "the last."}
    assert split_docstring(docstring, {"a", "b", "c"}) == ("Does it.\n\nNote: prose.", described)
