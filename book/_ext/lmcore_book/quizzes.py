"""`{quiz}` is a question, then choices that answer back. It is plain HTML and CSS.

Each choice is a list item, `- [ ] text | why not` or `- [x] text | why`, and may wrap.
"""

import re
from dataclasses import dataclass

from docutils import nodes  # type: ignore[import-untyped, unused-ignore]
from sphinx.util.docutils import SphinxDirective

from lmcore.messages import tr


@dataclass(frozen=True)
class Choice:
    text: str
    right: bool
    reply: str

    @property
    def verdict(self) -> str:
        return tr("✓ Yes.") if self.right else tr("✗ No.")


def parse_quiz(body: str) -> tuple[str, list[Choice]]:
    question, *items = (" ".join(part.split()) for part in re.split(r"^- ", body, flags=re.M))
    found = [re.fullmatch(r"\[([ x])\] (.+?) \| (.+)", item) for item in items]
    choices = [Choice(each[2], each[1] == "x", each[3]) for each in found if each]
    if not question or len(choices) < max(len(items), 2) or sum(c.right for c in choices) != 1:
        raise ValueError("A quiz needs a question, and choices with replies, one marked [x].")
    return question, choices


class Quiz(SphinxDirective):
    has_content = True

    def run(self) -> list[nodes.Node]:
        try:
            question, choices = parse_quiz("\n".join(self.content))
        except ValueError as error:
            raise self.error(str(error)) from error
        name = f"quiz-{self.env.new_serialno('quiz')}"
        parts = [*self._wrap('<fieldset class="quiz"><legend>', question, "</legend>")]
        for choice in choices:
            kind = "right" if choice.right else "wrong"
            opening = f'<label class="{kind}"><input type="radio" name="{name}"><span>'
            parts += self._wrap(opening, choice.text, "</span>")
            opening = f'<span class="reply">{choice.verdict} '
            parts += self._wrap(opening, choice.reply, "</span></label>")
        return [nodes.container("", *parts, _html("</fieldset>"))]

    def _wrap(self, before: str, markdown: str, after: str) -> list[nodes.Node]:
        inline, problems = self.parse_inline(markdown, lineno=self.lineno)
        return [_html(before), nodes.inline("", "", *inline), _html(after), *problems]


def _html(text: str) -> nodes.raw:
    return nodes.raw("", text, format="html")
