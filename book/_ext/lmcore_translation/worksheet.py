"""What a translator reads, and the plain file that they write back."""

import re
from collections.abc import Iterator

from .catalogues import Translation
from .edition import Edition
from .faults import faults
from .units import Unit

_TARGET = re.compile(r"\]\(([^)\s]+)\)")
_LINE = re.compile(r"([0-9a-f]{5})(!?)[ \t\u3000]+(\S.*)")


def worksheet(edition: Edition, page: str, everything: bool) -> Iterator[str]:
    """What needs work, or with `everything` each unit beside its translation."""
    units, catalogue = edition.units(page), edition.catalogue(page)
    outdated, shown = catalogue.outdated(units), []
    for unit in units:
        found = catalogue.get(unit)
        wrong = _faults(edition, unit, found) if found else []
        if found and not wrong and not everything:
            continue
        shown.append(unit.text)
        kind = "" if unit.kind == "paragraph" else f"[{unit.kind}] "
        yield f"{unit.id} {kind}{_numbered(unit.text, unit)}"
        if found:
            yield f"  now: {_numbered(found.text, unit)}"
            yield from (f"  fault: it {fault}" for fault in wrong)
        elif old := outdated.get(unit):
            yield f"  old English: {_numbered(old.english, unit)}"
            yield f"  old translation: {_numbered(old.text, unit)}"
    if terms := list(_glossary_terms(edition, " ".join(shown).lower())):
        yield f"\n# The glossary has: {'; '.join(terms)}"


def store(edition: Edition, page: str, lines: str) -> list[str]:
    """Keeps each line that is sound, and returns the reason for each that is not."""
    units, catalogue = edition.units(page), edition.catalogue(page)
    by_id, outdated, refused = {unit.id: unit for unit in units}, catalogue.outdated(units), []
    for number, line in enumerate(map(str.strip, lines.split("\n")), start=1):
        if not line or line.startswith("#"):
            continue
        if not (parts := _LINE.fullmatch(line)):
            refused.append(f"line {number}: write an id, a space and the translation, on one line")
        elif (unit := by_id.get(parts[1])) is None:
            refused.append(f"line {number}: {page} has no {parts[1]}. Has its English changed?")
        elif parts[3] == "~" and unit not in outdated:
            refused.append(f"line {number}: {unit.id} has no old translation to keep")
        else:
            text = outdated[unit].text if parts[3] == "~" else _spelt_out(parts[3], unit)
            made = Translation(unit.text, text, unit.context, waived=bool(parts[2]))
            wrong = _faults(edition, unit, made)
            refused += [f"line {number}: {unit.id} {fault}" for fault in wrong]
            if not wrong:
                catalogue.put(made)
    catalogue.save(units)
    return refused


def _faults(edition: Edition, unit: Unit, made: Translation) -> list[str]:
    return [] if made.waived else list(faults(unit, made.text, edition.settings["avoid"]))


def _numbered(text: str, unit: Unit) -> str:
    """Each link's target as @1, @2 and so on, so that nobody retypes one."""
    for number, target in enumerate(_TARGET.findall(unit.text), start=1):
        text = text.replace(f"]({target})", f"](@{number})")
    return text


def _spelt_out(text: str, unit: Unit) -> str:
    for number, target in enumerate(_TARGET.findall(unit.text), start=1):
        text = text.replace(f"](@{number})", f"]({target})")
    return unit.text if text == "=" else text.removeprefix(f"[{unit.kind}] ")


def _glossary_terms(edition: Edition, text: str) -> Iterator[str]:
    glossary = edition.sources.get("reference/glossary", "")
    for english, chinese in re.findall(r"^(\S.*) · (.+)$", glossary, re.M):
        if re.search(rf"\b{re.escape(english.partition(' (')[0].lower())}(?:e?s)?\b", text):
            yield f"{english} {chinese}"
