"""Figures on a small site that carries the course models, served under a sub-path."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from typing import Any

from lmcore.figures import Widget

EXTENSIONS = Path(__file__).parents[2] / "book" / "_ext"


@dataclass
class Site:
    folder: Path
    url: str = ""
    sent: list[tuple[str, int]] = field(default_factory=list)  # Each request, and the bytes sent.
    pages: int = 0

    def page(self, *figures: Widget, language: str = "en") -> str:
        """Writes a page, and returns its name."""
        self.pages += 1
        head = f"<!doctype html><html lang={language}><meta charset=utf-8>"
        head += '<link rel=icon href="data:,"><script src="_static/models.js"></script>'
        name, body = f"{self.pages}.html", "".join(figure.to_html() for figure in figures)
        (self.folder / name).write_text(head + body, encoding="utf-8")
        return name


@contextmanager
def serving(folder: Path) -> Iterator[Site]:
    """Serves a folder at /its-name/, on this machine."""
    site = Site(folder)

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *given: Any) -> None:
            super().__init__(*given, directory=str(folder.parent))

        def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
            path = Path(self.translate_path(self.path))
            site.sent.append((self.path, path.stat().st_size if code == 200 else 0))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site.url = f"http://127.0.0.1:{server.server_port}/{folder.name}/"
        try:
            yield site
        finally:
            server.shutdown()


@contextmanager
def site_with_models(scratch: Path) -> Iterator[Site]:
    sys.path.append(str(EXTENSIONS))
    import_module("lmcore_book.models").write_models(scratch / "course" / "_static")
    with serving(scratch / "course") as site:
        yield site
