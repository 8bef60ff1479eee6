"""What `lmcore explore` tells the app, by way of the environment."""

import json
import os
from dataclasses import asdict, dataclass

_VARIABLE = "LMCORE_EXPLORER_SETTINGS"


@dataclass(frozen=True)
class Settings:
    hosted: bool = False  # Visitors may then not name models, download, train or see saved runs.
    book: str = ""  # The address of the book's front folder, if there is one.

    def publish(self) -> None:
        os.environ[_VARIABLE] = json.dumps(asdict(self))


def current() -> Settings:
    return Settings(**json.loads(os.environ.get(_VARIABLE, "{}")))
