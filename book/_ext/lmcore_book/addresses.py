"""Where the book is published. A local build has no address, and invents none."""

import re
from dataclasses import dataclass

BRANCH = "gh-pages"  # Colab opens notebooks from a repository, and not from a web address.


@dataclass(frozen=True)
class Addresses:
    repository: str = ""  # OWNER/NAME on GitHub.
    site: str = ""  # Left out, it is that repository's GitHub Pages.
    wheel: str = ""  # The file's name, in the site's top folder.
    edition: str = ""  # The folder of a translated edition, such as "zh-TW".

    def __post_init__(self) -> None:
        if self.repository and not re.fullmatch(r"[\w.-]+/[\w.-]+", self.repository):
            raise ValueError(f"{self.repository!r} is not a repository. Write it as OWNER/NAME.")
        if self.site and not re.fullmatch(r"https?://[^\s\"'<>()\\]+", self.site):
            raise ValueError(f"{self.site!r} is not a web address. It begins with https://")
        if self.root and not self.wheel:
            raise ValueError("Published notebooks install the wheel. Give it with --wheel.")

    @property
    def root(self) -> str:
        if self.site or not self.repository:
            return self.site.rstrip("/")
        owner, name = self.repository.split("/")
        host = f"{owner.lower()}.github.io"
        return f"https://{host}" if name.lower() == host else f"https://{host}/{name}"

    @property
    def pages(self) -> str:
        """Where this edition's pages are. The wheel is at the `root`, for every edition."""
        return self.root and f"{self.root}/{self.edition}".rstrip("/")

    def colab(self, chapter: str) -> str:
        folder = f"{self.edition}/notebooks".lstrip("/")
        path = f"{self.repository}/blob/{BRANCH}/{folder}/{chapter}.ipynb"
        return f"https://colab.research.google.com/github/{path}" if self.repository else ""
