"""The text of the Chinese course models: old novels, and modern text that is weighted up."""

from itertools import islice
from pathlib import Path

from lmcore import Corpus
from lmcore.storage import read_json

HELD_OUT_EVERY = 10
SENTENCES_IN_A_DOCUMENT = 20


def modern_documents(data: Path) -> list[str]:
    """DRCD's Wikipedia articles without their questions, and the treebank's sentences."""
    articles = read_json(data / "drcd" / "DRCD_dev.json")["data"]
    documents = ["\n\n".join(part["context"] for part in each["paragraphs"]) for each in articles]
    lines = (data / "ud" / "zh_gsd-ud-dev.conllu").read_text(encoding="utf-8").splitlines()
    sentences = (line.removeprefix("# text = ") for line in lines if line.startswith("# text = "))
    while group := list(islice(sentences, SENTENCES_IN_A_DOCUMENT)):
        documents.append("\n\n".join(group))
    return documents


def split_modern(data: Path) -> tuple[list[str], list[str]]:
    """Documents to train on, and whole documents that are held out."""
    documents = modern_documents(data)
    kept = [text for number, text in enumerate(documents) if number % HELD_OUT_EVERY]
    return kept, documents[::HELD_OUT_EVERY]


def chinese_corpora(data: Path, modern_copies: int) -> tuple[Corpus, Corpus]:
    """The text to train on, and the held-out text, which is all modern."""
    kept, held_out = split_modern(data)
    return Corpus(data / "zh_novels", texts=kept * modern_copies), Corpus(texts=held_out)
