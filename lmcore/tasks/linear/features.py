"""Sparse features for a linear model: of texts, of pairs, and of the words of a sentence."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from lmcore.data.items import Item

Matrix = Any  # One of SciPy's sparse matrices, with a row for each example.

# Thai, Lao, Burmese, Khmer, kana and Chinese characters are written without spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\U00020000-\U0003ffff"
_UNIT = re.compile(rf"[^\W{_UNSPACED}]+|\S")
PAIR_WORDS_WEIGHT = 0.3  # At full weight, the many words drown the few measures of overlap.


def units(text: str) -> list[str]:
    """Words and punctuation marks, and single characters where there are no spaces."""
    return _UNIT.findall(unicodedata.normalize("NFKC", text).casefold())


def terms(text: str) -> list[str]:
    """Each unit, and each two that are neighbours. Even a text with none has one term."""
    found = units(text)
    return [*found, *map(" ".join, pairwise(found))] or [""]


def text_features(
    training: Sequence[Item], asked: Sequence[Item], paired: bool, most: int
) -> tuple[Matrix, Matrix]:
    """TF-IDF over the `most` commonest terms. Only `training` sets the terms and their weights."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    tfidf = TfidfVectorizer(analyzer=terms, sublinear_tf=True, max_features=most)
    if not paired:
        known = tfidf.fit_transform(item.text for item in training)
        return known, tfidf.transform(item.text for item in asked)
    known = tfidf.fit_transform(text for item in training for text in (item.text, item.pair))
    new = tfidf.transform(text for item in asked for text in (item.text, item.pair))
    return _compared(training, known[::2], known[1::2]), _compared(asked, new[::2], new[1::2])


def _compared(items: Sequence[Item], first: Matrix, second: Matrix) -> Matrix:
    """A linear model can't compare two vectors that lie side by side, so that is done for it."""
    from scipy import sparse

    shared = first.multiply(second)
    words = PAIR_WORDS_WEIGHT * sparse.hstack([shared, abs(first - second), second])
    overlaps = np.array([_overlaps(units(item.text), units(item.pair)) for item in items])
    cosines = np.asarray(shared.sum(axis=1))
    return sparse.hstack([words, np.hstack([cosines, overlaps])], format="csr")


def _overlaps(first: list[str], second: list[str]) -> list[float]:
    """The share of each text's stems, units and pairs that the other has; and a ratio of length."""
    shares = []
    for a, b in zip(_views(first), _views(second), strict=True):
        shares += [len(a & b) / max(len(a), 1), len(a & b) / max(len(b), 1)]
    return [*shares, min(len(first), len(second)) / max(len(first), len(second), 1)]


def _views(found: list[str]) -> tuple[set[Any], ...]:
    return {unit[:4] for unit in found}, set(found), set(pairwise(found))


def word_features(words: Sequence[str]) -> list[list[str]]:
    """For each word: itself, how it starts and ends, its capitals and digits, its neighbours."""
    lower = ["<", "<", *(word.casefold() for word in words), ">", ">"]
    shapes = ["<", *map(_shape, words), ">"]
    rows = []
    for n in range(len(words)):
        _, before, word, after, _ = window = lower[n : n + 5]
        rows.append(
            [
                *(f"word{place} {near}" for place, near in enumerate(window)),
                *(f"shape{place} {shape}" for place, shape in enumerate(shapes[n : n + 3])),
                *(f"start {word[:length]}" for length in (1, 3)),
                *(f"end {word[-length:]}" for length in (1, 2, 3)),
                f"after {before} {word}",
                f"before {word} {after}",
            ]
        )
    return rows


def _shape(word: str) -> str:
    """The Unicode categories of its characters, each once: "Paris" is "LuLl"."""
    return "".join(dict.fromkeys(map(unicodedata.category, word)))
