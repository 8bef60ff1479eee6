"""One page's translations, in a gettext file, keyed by the English that each was made from."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po, write_po

from .units import Unit

WAIVED = "no-check"
SIMILAR = 0.5  # Above this, a new English text is taken to be an edit of one that has gone.
_HEADER = b"""\
# Model-translated. To correct a translation, edit its msgstr.
msgid ""
msgstr "Content-Type: text/plain; charset=utf-8\\n"

"""


@dataclass(frozen=True)
class Translation:
    english: str
    text: str
    context: str = ""
    waived: bool = False  # The translator holds that the checks are wrong about it.


class Catalogue:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[tuple[str, str], Translation] = {}
        if path.exists():
            with path.open("rb") as file:
                messages = [each for each in read_po(file, abort_invalid=True) if each.id]
            for each in (each for each in messages if each.string and not each.fuzzy):
                text = " ".join(str(each.string).split("\n"))
                self.put(Translation(str(each.id), text, each.context or "", WAIVED in each.flags))

    def get(self, unit: Unit) -> Translation | None:
        return self.entries.get((unit.context, unit.text))

    def put(self, translation: Translation) -> None:
        self.entries[translation.context, translation.english] = translation

    def outdated(self, units: list[Unit]) -> dict[Unit, Translation]:
        """For each unit with no translation, that of the English which it seems to replace."""
        current = {(unit.context, unit.text) for unit in units}
        gone = [each for key, each in self.entries.items() if key not in current]
        found = {}
        for unit in (unit for unit in units if gone and not self.get(unit)):
            likeness = [
                SequenceMatcher(None, each.english.split(), unit.text.split(), False).ratio()
                for each in gone
            ]
            if max(likeness) >= SIMILAR:
                found[unit] = gone[likeness.index(max(likeness))]
        return found

    def save(self, units: Iterable[Unit]) -> None:
        """In the page's order. What has left the page is kept only while it may be of use."""
        units = list(units)
        outdated = self.outdated(units)
        kept = dict.fromkeys(self.get(unit) or outdated.get(unit) for unit in units)
        messages = Catalog(fuzzy=False)
        for each in filter(None, kept):
            message = messages.add(each.english, each.text, context=each.context or None)
            message.flags = {WAIVED} if each.waived else set()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = self.path.with_suffix(".new")
        with unfinished.open("wb") as file:
            file.write(_HEADER)
            write_po(file, messages, width=0, omit_header=True)
        unfinished.replace(self.path)
