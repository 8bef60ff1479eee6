"""A figure drawn by a few lines of JavaScript, from data that Python has already computed."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

from lmcore.figures import colours

# Scripts and styles that only some widgets carry.
_EXTRAS: dict[str, tuple[str, ...]] = dict.fromkeys(
    ("attention_mask", "attention_heads", "learning_snapshots"), ("matrix.js",)
)
_EXTRAS |= dict.fromkeys(("experiment", "verdicts"), ("intervals.js", "intervals.css"))


@dataclass(frozen=True)
class Widget:
    """Shows itself as the last line of a notebook cell. `to_html` puts it on any web page."""

    name: str  # Of its script, which defines render(element, data, memory).
    description: str  # The text alternative.
    data: dict[str, Any] = field(repr=False)

    @property
    def payload(self) -> dict[str, Any]:
        return self.data | {"description": self.description}

    def to_html(self) -> str:
        """A fragment with everything in it: the data, the script and the styles."""
        # Escaping "<" keeps a text such as "</script>" from ending the script.
        data = json.dumps(self.payload, separators=(",", ":")).replace("<", "\\u003c")
        # The same figure may be on a page twice, so the script fills every copy that is empty.
        key = hashlib.sha256(f"{self.name}{data}".encode()).hexdigest()[:16]
        return (
            f'<div class="lmcore-figure tex2jax_ignore mathjax_ignore" data-lmcore="{key}">'
            f"{escape(self.description)}</div>\n<script>(() => {{\n{script(self.name)}\n"
            f"for (const host of document.querySelectorAll('[data-lmcore=\"{key}\"]'))\n"
            f"  if (!host.shadowRoot) mount(host.attachShadow({{ mode: 'open' }}), {data}, {{}});\n"
            "})();</script>"
        )

    def _repr_html_(self) -> str:
        return self.to_html()


def describe(figure: Any) -> str:
    """The text alternative of any figure in this package, a widget or a plotly chart."""
    return figure.description if isinstance(figure, Widget) else figure.layout.meta["description"]


@cache
def script(name: str) -> str:
    """JavaScript that defines mount(shadowRoot, data, memory) for one kind of widget."""
    palette = (colours.MODELS | colours.ACTIONS).items()
    variables = "".join(f"--{role}:{colour};" for role, colour in palette)
    files = ["widget.css", "elements.js", *_EXTRAS.get(name, ()), f"{name}.js"]
    styles, code = ([_read(f) for f in files if f.endswith(kind)] for kind in (".css", ".js"))
    sheet = "\n".join([f".figure{{{variables}}}", *styles])
    return "\n".join([f"const STYLES = {json.dumps(sheet)};", *code])


def _read(name: str) -> str:
    """A script lies beside the Python that it draws for, so it is looked up by its name alone."""
    (path,) = Path(__file__).parent.rglob(name)
    return path.read_text(encoding="utf-8")
