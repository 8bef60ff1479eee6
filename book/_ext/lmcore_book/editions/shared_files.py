"""Puts a built edition under the English site, less the scripts and pictures that both have."""

import filecmp
import re
import shutil
from functools import partial
from pathlib import Path

_ASSET = re.compile(r"""\b((?:src|href)=["'])((?:\.\./)*)(_[\w-]+/[^"'?#]+)""")


def join_site(edition: Path, site: Path, language: str) -> None:
    target = site / language
    for file in sorted(path for path in edition.rglob("*") if path.is_file()):
        name = file.relative_to(edition)
        is_asset = name.parts[0].startswith("_")
        if is_asset and not (site / name).exists():
            _move(file, site / name)  # A shared script looks for its files beside itself.
        elif not (is_asset and filecmp.cmp(file, site / name, shallow=False)):
            _move(file, target / name)
    for page in target.rglob("*.html"):
        html = _ASSET.sub(partial(_redirect, target), page.read_text(encoding="utf-8"))
        page.write_text(html, encoding="utf-8")


def _redirect(edition: Path, link: re.Match[str]) -> str:
    return link[0] if (edition / link[3]).exists() else f"{link[1]}../{link[2]}{link[3]}"


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, target)
