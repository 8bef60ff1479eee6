"""Rewrites the book's MyST as the Markdown that Jupyter and Colab show."""

import ast
import posixpath
import re
from html import escape
from pathlib import Path

from lmcore.messages import tr

from .pictures import picture
from .quizzes import parse_quiz

_DIRECTIVE = re.compile(r"^```\{([\w-]+)\} ?([^\n]*)\n(.*?)^```$", re.M | re.S)
_LINK = re.compile(r"(?<!!)\[([^\[\]]+)\]\((?!https?:)([^)\s]+)\)")
_CODE = re.compile(r"(^```\w*\n.*?^```$)", re.M | re.S)
_LEFTOVER = re.compile(r"^(?:```|:::)\{.*|\{[\w-]+\}`|^\(.+\)=$|^:[\w-]+:|^: .*", re.M)


def plain_markdown(text: str, book: Path, site: str) -> str:
    """`text` is from a chapter. With no `site`, a link to another page becomes its words."""

    def directive(found: re.Match[str]) -> str:
        name, argument, body = found.groups()
        options = dict(re.findall(r"^:([\w-]+): *(.*)$", body, re.M))
        body = re.sub(r"^:[\w-]+:.*\n", "", body, flags=re.M).strip()
        match name:
            case "diagram":
                caption = " ".join(body.replace("*", "").split())
                return f"{_picture(book, argument, site)}\n\n*{caption}*"
            case "literalinclude":
                source = _definition(book / "chapters" / argument, options["pyobject"])
                origin = tr("From `{file}`:", file=options["caption"])
                return f"{origin}\n\n```python\n{source}\n```"
            case "table":
                return f"*{argument}*\n\n{body}"
            case "admonition":
                return "\n".join(f"> {line}" for line in [f"**{argument}**", "", *body.split("\n")])
            case "quiz":
                question, choices = parse_quiz(body)
                replies = (
                    f"<details><summary>{escape(c.text.replace('`', ''))}</summary>\n\n"
                    f"{c.verdict} {c.reply}\n\n</details>"
                    for c in choices
                )
                return "\n\n".join([f"**{question}** {tr('Open your choice.')}", *replies])
        return found[0]

    def link(found: re.Match[str]) -> str:
        page, _, anchor = found[2].partition("#")
        if not site or not page:
            return found[1]
        path = posixpath.normpath(f"chapters/{page.removesuffix('.md')}.html")
        return f"[{found[1]}]({site}/{path}{'#' * bool(anchor)}{anchor})"

    parts = _CODE.split(_DIRECTIVE.sub(directive, text))
    parts[::2] = [_LINK.sub(link, prose) for prose in parts[::2]]
    if leftover := _LEFTOVER.search("".join(parts[::2])):
        raise ValueError(f"A notebook can't show {leftover[0]!r}. Write it as plain Markdown.")
    return "".join(parts).strip()


def _definition(path: Path, name: str) -> str:
    text = path.read_text(encoding="utf-8")
    node: ast.AST = ast.parse(text)
    for part in name.split("."):
        node = next(
            each for each in ast.iter_child_nodes(node) if getattr(each, "name", "") == part
        )
    assert isinstance(node, ast.FunctionDef | ast.ClassDef)
    first = min(each.lineno for each in (node, *node.decorator_list))
    return "\n".join(
        line[node.col_offset :] for line in text.split("\n")[first - 1 : node.end_lineno]
    )


def _picture(book: Path, name: str, site: str) -> str:
    svg = (book / "diagrams" / f"{name}.svg").read_text(encoding="utf-8")
    sheet = (book / "_static" / "book.css").read_text(encoding="utf-8")
    return picture(svg, sheet, published=bool(site))
