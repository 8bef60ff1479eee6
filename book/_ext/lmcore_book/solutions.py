"""Folds everything between `{solution-start}` and `{solution-end}`.

It takes two markers because a cell inside a directive would not be run, and solutions must be.
"""

from docutils import nodes  # type: ignore[import-untyped, unused-ignore]
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from lmcore.messages import tr

OPEN = f'<details class="solution"><summary>{tr("Solution")}</summary>'
CLOSE = "</details>"


class SolutionStart(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        return [nodes.raw("", OPEN, format="html")]


class SolutionEnd(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        return [nodes.raw("", CLOSE, format="html")]


def check_solutions(app: Sphinx, doctree: nodes.document) -> None:
    """A forgotten marker would fold the rest of the page away in silence."""
    for section in doctree.findall(nodes.section):
        raw = [child.astext() for child in section.children if isinstance(child, nodes.raw)]
        markers = [text for text in raw if text in (OPEN, CLOSE)]
        if markers != [OPEN, CLOSE] * (len(markers) // 2):
            logging.getLogger(__name__).warning(
                "Each solution-start needs a solution-end under the same heading.", location=section
            )
