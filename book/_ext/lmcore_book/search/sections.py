"""Cuts a page into what a search can find: its sections, and a glossary's entries."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from docutils import nodes  # type: ignore[import-untyped, unused-ignore]

# How likely a place is to explain a term. A chapter's section has 1.
WEIGHTS = {"chapters": 1.0, "glossary": 0.28, "reference": 0.4}
ELSEWHERE = 0.5
REVISION = {"summary", "exercises"}  # These sections use terms that others explain.
REVISION_WEIGHT = 0.3
_UNSEARCHED = {"cell_output", "reply", "signature", "untranslated", "missing-download"}
_BLOCKS = (nodes.paragraph, nodes.term, nodes.caption, nodes.title, nodes.literal_block)


@dataclass
class Section:
    anchor: str
    title: str
    weight: float
    text: str = ""
    code: str = ""
    terms: list[str] = field(default_factory=list)  # In bold: what the section defines.


def sections(page: str, doctree: nodes.document) -> Iterator[Section]:
    weight = WEIGHTS.get(page.partition("/")[0], ELSEWHERE)
    for child in doctree.children:
        if isinstance(child, nodes.section):
            yield from _sections(child, weight)


def _sections(node: nodes.section, weight: float) -> Iterator[Section]:
    if REVISION.intersection(node["ids"]):
        weight *= REVISION_WEIGHT
    section = Section(node["ids"][0], node[0].astext(), weight)
    inner: list[Section] = []
    in_solution = False  # An excerpt would give the answer away.
    for child in node.children[1:]:
        if isinstance(child, nodes.section):
            inner += _sections(child, weight)
        elif isinstance(child, nodes.raw):
            opens = 'class="solution"' in child.astext()
            in_solution = opens or (in_solution and "</details>" not in child.astext())
        elif not in_solution:
            _read(child, section, inner)
    for each in (section, *inner):
        each.text = " ".join(each.text.split())
        yield each


def _read(node: nodes.Node, section: Section, entries: list[Section]) -> None:
    if not isinstance(node, nodes.Element):
        section.text += node.astext()
        return
    if isinstance(node, nodes.raw | nodes.comment | nodes.math_block | nodes.system_message):
        section.text += " "
        return
    if _UNSEARCHED.intersection(node["classes"]):
        return
    if isinstance(node, nodes.literal_block):
        section.code += " ".join(node.astext().split()) + " "
        return
    if isinstance(node, nodes.definition_list_item) and "glossary" in node.parent["classes"]:
        term = node.children[0]
        assert isinstance(term, nodes.Element)
        section = Section(term["ids"][0], term.astext(), WEIGHTS["glossary"])
        section.terms = section.title.split(" · ")
        entries.append(section)
        _read(node.children[-1], section, entries)
        return
    if isinstance(node, nodes.strong):
        section.terms.append(node.astext())
    for child in node.children:
        _read(child, section, entries)
    section.text += " " * isinstance(node, _BLOCKS)
