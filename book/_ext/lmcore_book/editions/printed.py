"""Translates what the library printed while the English page ran, such as a checker's verdict.

Figures carry their own translations. Printed text has lost the message that it was made from, so
each line is matched against the library's catalogue.
"""

import re
from functools import cache
from typing import Any

from lmcore.assignments.sources import translate_docstrings
from lmcore.messages import catalogue, current_language

_PLACEHOLDER = re.compile(r"\{(\w+)[^{}]*\}")
_NOTE = re.compile(r'\A(<p class="[\w-]+">)([^<]+)(</p>)\Z')


def translate_output(output: Any) -> Any:
    data = output.get("data", {})
    if "text" in output:
        output["text"] = translate_printed(translate_docstrings(output["text"]))
    if "text/plain" in data:
        data["text/plain"] = translate_printed(data["text/plain"])
    if note := _NOTE.match(data.get("text/html", "")):
        data["text/html"] = note[1] + translate_printed(note[2]) + note[3]
    return output


def translate_printed(text: str) -> str:
    return re.sub(r"(?m)^( *[✓✗] |)(.+)$", lambda line: line[1] + _line(line[2], line[1]), text)


def _line(line: str, mark: str) -> str:
    if len(line.split()) < 4 and not mark:  # So short a line is more likely the cell's own.
        return line
    sentences = re.split(r"(?<=\.) ", line)
    for count in range(1, len(sentences) + 1):  # Several messages may share a line.
        if first := _message(" ".join(sentences[:count])):
            rest = " ".join(sentences[count:])
            return first + (rest and _line(rest, "✓"))
    return line


def _message(text: str) -> str:
    for pattern, translation in _patterns(current_language()):
        if found := pattern.fullmatch(text):
            values = found.groupdict()
            pieces = _PLACEHOLDER.split(translation)
            pieces[1::2] = [values.get(name, "") for name in pieces[1::2]]
            return "".join(pieces)
    return ""


@cache
def _patterns(language: str) -> list[tuple[re.Pattern[str], str]]:
    """Only whole sentences, the longest first. A bare label could match a model's own words."""
    found = []
    for message, translation in sorted(catalogue(language).items(), key=lambda m: -len(m[0])):
        pieces = _PLACEHOLDER.split(message)
        names, words = pieces[1::2], re.findall("[A-Za-z]+", "".join(pieces[::2]))
        if message.endswith(".") and len(words) >= 1 + bool(names) and len({*names}) == len(names):
            pieces[::2] = map(re.escape, pieces[::2])
            pieces[1::2] = [f"(?P<{name}>.+?)" for name in names]
            found.append((re.compile("".join(pieces)), translation))
    return found
