"""What `lmcore explore` tells the app, by way of the environment."""

import json
import os
import re
from dataclasses import asdict, dataclass

from lmcore.errors import InputError, require_choice
from lmcore.messages import LANGUAGES

_VARIABLE = "LMCORE_EXPLORER_SETTINGS"


@dataclass(frozen=True)
class Settings:
    hosted: bool  # Visitors may then not name models, download, train or see saved runs.
    book: str = ""  # The address of the book's front folder, if there is one.
    language: str = "en"  # For an address that names none.

    def publish(self) -> None:
        os.environ[_VARIABLE] = json.dumps(asdict(self))

    def limit_threads(self) -> None:
        """It has to come before PyTorch is imported."""
        # Idle threads would spin, and take the cores that the browser is drawing with.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        if self.hosted:  # Visitors run side by side, and would only fight over the cores.
            os.environ.setdefault("OMP_NUM_THREADS", "1")


def current() -> Settings:
    if _VARIABLE in os.environ:
        return Settings(**json.loads(os.environ[_VARIABLE]))
    # It was started by `streamlit run`, which listens on every interface.
    site = os.environ.get("LMCORE_SITE", "")
    return Settings(hosted=True, book=site and front_folder(site), language=default_language())


def default_language() -> str:
    language = os.environ.get("LMCORE_LANGUAGE") or "en"
    require_choice("LMCORE_LANGUAGE", language, list(LANGUAGES))
    return language


def front_folder(book: str) -> str:
    if not re.fullmatch(r"https?://[^\s()<>]+", book):
        raise InputError(
            f"{book!r} is not a web address. Give --book or LMCORE_SITE one that begins https://"
        )
    return book.removesuffix("index.html").rstrip("/")
