"""Joins the figures' JavaScript into one script, which runs on a page opened from disk too."""

import json
import re
from pathlib import Path

from lmcore.messages import LANGUAGES, catalogue

_IMPORT = re.compile(r'^import [^;]*? from "([^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def bundle(*names: str) -> str:
    """Those files, each after what it imports, and the translations of their messages.

    They share one scope, so no two may define the same name.
    """
    sources: dict[Path, str] = {}

    def add(path: Path) -> None:
        if path not in sources:
            source = path.read_text(encoding="utf-8")
            for imported in _IMPORT.findall(source):
                add((path.parent / imported).resolve())
            sources[path] = _EXPORT.sub("", _IMPORT.sub("", source))

    for name in names:
        add(find(name))
    code = "\n".join(sources.values())
    catalogues = {
        language: {
            message: translation
            for message, translation in catalogue(language).items()
            if json.dumps(message, ensure_ascii=False) in code
        }
        for language in LANGUAGES
    }
    return f"const CATALOGUES = {as_script(catalogues)};\n{code}"


def find(name: str) -> Path:
    """A script lies beside the Python that it draws for, so it is looked up by its name alone."""
    (path,) = Path(__file__).parent.rglob(name)
    return path.resolve()


def as_script(value: object) -> str:
    """Escaping "<" keeps a text such as "</script>" from ending the script."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
