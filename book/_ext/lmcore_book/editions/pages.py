"""Reads a translated page, keeps its English anchors, and adds the switch between editions."""

from pathlib import Path
from typing import Any

from docutils import nodes  # type: ignore[import-untyped, unused-ignore]
from lmcore_translation.source_tree import FOR_SITE
from sphinx.application import Sphinx
from sphinx.locale import _
from sphinx.util.docutils import SphinxDirective

from lmcore.messages import LANGUAGES, current_language

_TITLE = "translated-title"


class TranslatedTitle(SphinxDirective):
    """Follows an English heading, and takes its place once the section has its anchor."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        title, problems = self.parse_inline(" ".join(self.content), lineno=self.lineno)
        return [nodes.paragraph("", "", *title, classes=[_TITLE]), *problems]


def read_translation(app: Sphinx, page: str, source: list[str]) -> None:
    if current_language() != "en":
        source[0] = Path(app.srcdir, page + FOR_SITE).read_text(encoding="utf-8")


def swap_titles(app: Sphinx, doctree: nodes.document) -> None:
    for paragraph in list(doctree.findall(nodes.paragraph)):
        if _TITLE in paragraph["classes"]:
            title = paragraph.parent.children[0]
            assert isinstance(title, nodes.title)
            title[:] = paragraph.children
            paragraph.parent.remove(paragraph)


def add_switch(app: Sphinx, page: str, template: str, context: Any, doctree: object) -> None:
    here = current_language()
    top = "../" * (page.count("/") + (here != "en"))
    context["other_editions"] = [
        {
            "language": language,
            "name": LANGUAGES[language],
            "address": top + f"{language}/" * (language != "en") + f"{page}.html",
        }
        for language in ("en", *app.config.lmcore_editions)
        if language != here
    ]


def translate_theme(app: Sphinx, page: str, template: str, context: Any, doctree: object) -> None:
    """The book theme has a catalogue of its own, which lacks some of its words."""
    theirs = context["translate"]
    context["translate"] = lambda text: _(str(theirs(text)))
