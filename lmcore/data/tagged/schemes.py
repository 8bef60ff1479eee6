"""How tags mark where an entity begins and ends: IOB1, IOB2, BIOES, BILOU, BMES and plain IO."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

OUTSIDE = ("O", "o", "0")
# Begin, Inside or Middle, End or Last, and Single or Unit.
_PLACES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}
_PREFIXED = re.compile(r"(?P<place>[BIMELSU])(?:[-_](?P<type>\S.*))?", re.IGNORECASE)
_SUFFIXED = re.compile(r"(?P<type>\S+)[-_](?P<place>[BIMELSU])")


@lru_cache(maxsize=4096)
def parse_tag(tag: str) -> tuple[str, str]:
    """Its place in an entity (B, I, E, S, O, or "" if it doesn't say) and the entity's type."""
    if tag in OUTSIDE:
        return "O", ""
    found = _PREFIXED.fullmatch(tag) or _SUFFIXED.fullmatch(tag)
    return (_PLACES[found["place"].upper()], found["type"] or "") if found else ("", tag)


def has_places(tags: Iterable[str]) -> bool:
    """Whether most of the different tags say where they are in an entity, as B-PER does."""
    parsed = [parse_tag(tag) for tag in set(tags)]
    inner = [(place, type_) for place, type_ in parsed if place != "O"]
    if sum(bool(place and type_) for place, type_ in inner) > len(inner) / 2:
        return True
    # Bare letters could as well be grades or sizes, so they must make up a scheme.
    places = {place for place, _ in parsed}
    is_bare = not any(type_ for _, type_ in inner)
    return is_bare and any(set(scheme) <= places for scheme in ("BI", "BE", "BO", "IO"))


def marks_entities(tags: Iterable[str]) -> bool:
    """As opposed to parts of speech, say. O beside plain types such as PER does too."""
    names = set(tags)
    return has_places(names) or ("O" in names and all(len(name) > 1 for name in names - {"O"}))


def entities(tags: Sequence[str]) -> list[tuple[str, int, int]]:
    """Each (type, first word, last word). As for CoNLL's scorer, a stray I begins an entity."""
    found: list[tuple[str, int, int]] = []
    open_type = None
    for position, (place, type_) in enumerate(map(parse_tag, tags)):
        if type_ == open_type and place in ("I", "E", ""):
            found[-1] = (type_, found[-1][1], position)
        elif place != "O":
            found.append((type_, position, position))
        open_type = type_ if place in ("B", "I", "") else None
    return found
