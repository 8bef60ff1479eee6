"""Text and cells that only one edition has, in a MyST file beside the page's catalogue.

Each part follows a line such as `<!-- after 3fa9c -->`, which names a block of the English page.
"""

import re
import symtable
from collections.abc import Iterator
from dataclasses import dataclass

from .units import short_id

OWN_TAG = "edition-only"
_MARKER = re.compile(r"^<!-- (before|after|instead of) ([0-9a-f]{5}(?: [0-9a-f]{5})*) -->\n", re.M)
_CELL = re.compile(r"^```\{code-cell\}\n(?::tags: \[([^\n]*)\]\n)?(.*?)\n```$", re.M | re.S)


@dataclass(frozen=True)
class Part:
    place: str  # "before", "after" or "instead of".
    ids: list[str]
    text: str


def read_parts(text: str, title: str) -> list[Part]:
    """`<!-- after title -->` holds however the English title is worded."""
    text = text.replace("<!-- after title -->", f"<!-- after {short_id(title)} -->")
    opening, *pieces = _MARKER.split(text)
    if opening.strip():
        raise ValueError("It must begin with a line such as <!-- after 3fa9c -->.")
    return [
        Part(place, ids.split(), with_tag(body.strip(), OWN_TAG) + "\n\n")
        for place, ids, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)
    ]


def replaced(parts: list[Part]) -> set[str]:
    return {each for part in parts if part.place == "instead of" for each in part.ids}


def with_tag(text: str, tag: str) -> str:
    def tagged(cell: re.Match[str]) -> str:
        tags = ", ".join(filter(None, [cell[1], tag]))
        return f"```{{code-cell}}\n:tags: [{tags}]\n{cell[2]}\n```"

    return _CELL.sub(tagged, text)


def is_cell(block: str) -> bool:
    return bool(_CELL.match(block))


def names_passed_on(earlier: str, later: str) -> set[str]:
    """The variables that the cells of one text set, and that the cells of another mention."""
    mentioned = {name for _, code in _CELL.findall(later) for name in re.findall(r"\w+", code)}
    return _variables(earlier, with_imports=True) & mentioned


def faults(parts: list[Part], english: list[str]) -> Iterator[str]:
    """In a notebook, the edition's cells and the shared ones run in the same kernel."""
    ids = [short_id(block) for block in english]
    for part in parts:
        if any(ids.count(each) > 1 for each in part.ids):
            yield f"{' '.join(part.ids)}: the page has that block twice. Name another."
        elif part.ids[0] in ids:
            at = ids.index(part.ids[0]) + (part.place != "before")
            needed = names_passed_on("".join(english[:at]), "".join(english[at:]))
            for name in sorted(_variables(part.text) & needed):
                yield f"{part.ids[0]}: a cell changes `{name}`, which later cells use. Rename it."


def _variables(text: str, with_imports: bool = False) -> set[str]:
    cells = [re.sub(r"(?m)^[%!].*", "", code) for _, code in _CELL.findall(text)]
    symbols = [s for code in cells for s in symtable.symtable(code, "cell", "exec").get_symbols()]
    return {s.get_name() for s in symbols if s.is_assigned() or (with_imports and s.is_imported())}
