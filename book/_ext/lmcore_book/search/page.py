"""Puts the search page, its index and its scripts on the site, in place of Sphinx's own.

Sphinx's index is by page and drops numbers, and its excerpts need a server.
"""

import json
import shutil
from collections.abc import Iterator
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

from docutils import nodes  # type: ignore[import-untyped, unused-ignore]
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder

from lmcore.messages import tr

from .sections import sections

_STEMMERS = files("sphinx.search") / "minified-js"
SCRIPTS = [
    _STEMMERS / "base-stemmer.js",
    _STEMMERS / "porter-stemmer.js",
    Path(__file__).with_name("minisearch.js"),
    Path(__file__).with_name("search.js"),
]


class Search:
    def __init__(self, app: Sphinx) -> None:
        self.found: dict[str, list[dict[str, Any]]] = {}
        app.connect("builder-inited", self.replace_sphinxs)
        app.connect("html-page-context", self.read_page)
        app.connect("html-collect-pages", self.write)
        app.connect("build-finished", self.empty_sphinxs)

    def replace_sphinxs(self, app: Sphinx) -> None:
        if isinstance(app.builder, StandaloneHTMLBuilder):
            app.builder.search = False

    def empty_sphinxs(self, app: Sphinx, error: Exception | None) -> None:
        """The theme has every page load these, and with them no page highlights what was found."""
        if error is None and app.builder.format == "html":
            for name in ("searchindex.js", "_static/searchtools.js", "_static/language_data.js"):
                Path(app.outdir, name).write_bytes(b"")

    def read_page(
        self, app: Sphinx, page: str, template: str, context: Any, doctree: nodes.document | None
    ) -> None:
        if doctree is not None:
            place = {"page": f"{page}.html", "pageTitle": app.env.titles[page].astext()}
            self.found[page] = [place | asdict(each) for each in sections(page, doctree)]

    def write(self, app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
        # The scripts are not in book/_static, because every page loads every script there.
        folder = Path(app.outdir, "_static", "search")
        folder.mkdir(parents=True, exist_ok=True)
        for script in SCRIPTS:
            with script.open("rb") as source, (folder / script.name).open("wb") as copy:
                shutil.copyfileobj(source, copy)
        index = {
            "sections": [each for page in sorted(self.found) for each in self.found[page]],
            "found": tr("Sections found: {count}"),
            "nothing": tr("Nothing was found. Try fewer words, or other ones."),
            "similar": tr("Nothing has exactly those words. These sections come close."),
        }
        # A page opened from disk may load a script, but may not fetch a file.
        text = json.dumps(index, ensure_ascii=False, separators=(",", ":"))
        (folder / "index.js").write_text(f"const SEARCH_INDEX = {text};\n", encoding="utf-8")
        names = ["index.js", *(script.name for script in SCRIPTS)]
        yield "search", {"search_scripts": names}, "search.html"
