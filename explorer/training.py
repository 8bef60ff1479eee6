"""Pre-training on a reader's own text, in a thread that a page can watch and stop."""

import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import lmcore
from lmcore.errors import InputError
from lmcore.explorer import catalogue


class _StoppedError(Exception):
    pass


def read_uploads(files: Iterable[tuple[str, bytes]], encoding: str | None) -> tuple[list[str], str]:
    """The documents of some named files, read as the command line would, and their encodings."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = []
        for number, (name, content) in enumerate(files):
            # A browser may send any name, so only its last part is kept, in a folder of its own.
            plain = "".join(c for c in PureWindowsPath(name).name if c.isalnum() or c in " .-_")
            paths.append(Path(scratch, str(number), plain[-80:].strip(". ") or "text.txt"))
            paths[-1].parent.mkdir()
            paths[-1].write_bytes(content)
        try:
            corpus = lmcore.Corpus(paths, encoding=encoding)
            documents = [document.text for document in corpus.documents()]
        except InputError as error:
            message = str(error).replace("--encoding", "the Encoding menu")
            for path in paths:
                message = message.replace(str(path), path.name)
            raise InputError(message) from error
    return documents, ", ".join(sorted(set(corpus.encodings.values())))


@dataclass
class Training:
    family: str
    corpus: "lmcore.Corpus"
    tokens: int
    history: list[dict[str, Any]] = field(default_factory=list)
    outcome: str = ""  # In words, once it is over.

    def __post_init__(self) -> None:
        name = f"{self.family}-{self.tokens}-{self.corpus.fingerprint[0][:8]}"
        self.folder = lmcore.runs_folder() / name
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self._train, daemon=True)
        self.thread.start()

    def _train(self) -> None:
        self.outcome = "The run failed. The terminal has the reason."
        try:
            options = {"tokens": self.tokens, "progress": False, "watch": self._watch}
            run = lmcore.pretrain(self.family, self.folder, self.corpus, **options)  # type: ignore[arg-type]
        except _StoppedError:
            self.outcome = "Stopped. Start again to resume from its last save."
        except InputError as error:
            self.outcome = str(error)
        else:
            self.history = run.history
            self.outcome = (
                f"The run ended with the status “{run.status}”: a held-out loss of "
                f"{run.heldout_loss:.2f}, where counting tokens gives {run.unigram_loss:.2f}."
            )
            if run.status != "diverged":
                catalogue.add(str(self.folder))
                self.outcome += f" It is now in the model menus, as {self.folder}."

    def _watch(self, history: list[dict[str, Any]], checkpoint: object) -> None:
        self.history = list(history)
        if self.stopping.is_set():
            raise _StoppedError
