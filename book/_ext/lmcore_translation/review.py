"""Compares a page's translations with its English as it is today."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from . import own
from .edition import SITE, Edition
from .faults import faults, read, wording_faults
from .units import blocks, rewrite, short_id, units_in


@dataclass(frozen=True)
class Finding:
    state: str  # "missing", "stale" or "faulty".
    page: str
    id: str
    detail: str

    def __str__(self) -> str:
        return f"{self.page} {self.id} {self.state}: {self.detail}"


def review(edition: Edition, page: str) -> Iterator[Finding]:
    units, catalogue = edition.units(page), edition.catalogue(page)
    outdated = catalogue.outdated(units)
    for unit in units:
        if (found := catalogue.get(unit)) is None:
            state = "stale" if unit in outdated else "missing"
            yield Finding(state, page, unit.id, unit.text[:60])
        elif not found.waived:
            for fault in faults(unit, found.text, edition.settings["avoid"]):
                yield Finding("faulty", page, unit.id, fault)
    if page != SITE:
        yield from _review_own(edition, page)


def strays(edition: Edition) -> Iterator[Finding]:
    """Files whose English page was renamed or removed."""
    for path in sorted([*edition.folder.rglob("*.po"), *edition.folder.rglob("*.md")]):
        page = path.relative_to(edition.folder).with_suffix("").as_posix()
        if page not in edition.pages:
            yield Finding("stale", page, path.suffix, "no English page has this name")


def _review_own(edition: Edition, page: str) -> Iterator[Finding]:
    parts, english = edition.parts(page), blocks(edition.sources[page])
    ids = set(map(short_id, english))
    for part in parts:
        for each in (each for each in part.ids if each not in ids):
            yield Finding("stale", page, each, f"{page}.md names a block that has changed or gone")
        # Such a section may have to show simplified characters, and can do so as `code`.
        for unit in units_in(partial(rewrite, part.text)):
            for fault in wording_faults(read(unit.text, unit.kind).text, edition.settings["avoid"]):
                yield Finding("faulty", page, ".md", f"{unit.text[:12]}… {fault}")
    yield from (Finding("faulty", page, ".md", fault) for fault in own.faults(parts, english))
