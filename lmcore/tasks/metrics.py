"""The benchmarks' official metrics, as fractions."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from lmcore.data.tagged.schemes import entities, marks_entities
from lmcore.text.words import count_unspaced, split_words

_PUNCTUATION = str.maketrans("", "", string.punctuation)


def confusion(
    gold: Sequence[Hashable], said: Sequence[Hashable], labels: Sequence[Hashable]
) -> np.ndarray:
    """A row for each true label, and a column for each predicted one."""
    numbers = {label: number for number, label in enumerate(labels)}
    counts = np.zeros((len(labels), len(labels)), dtype=np.int64)
    for true, predicted in zip(gold, said, strict=True):
        counts[numbers[true], numbers[predicted]] += 1
    return counts


def class_metrics(counts: np.ndarray, positive: int | None) -> dict[str, float]:
    """F1 is the `positive` class's, or else the mean over the classes that occur."""
    right, true, said = np.diag(counts), counts.sum(axis=1) * 1.0, counts.sum(axis=0) * 1.0
    total = true.sum()
    f1 = 2 * right / np.maximum(true + said, 1)
    spread = np.sqrt((total**2 - true @ true) * (total**2 - said @ said))
    return {
        "accuracy": float(right.sum() / total),
        "f1": float(f1[true + said > 0].mean() if positive is None else f1[positive]),
        "matthews": float((right.sum() * total - true @ said) / spread) if spread else 0.0,
    }


def average_precision(is_positive: np.ndarray, scores: np.ndarray) -> float:
    """The mean, over the positives, of the precision among all that score at least as high."""
    wanted = scores[is_positive.astype(bool)]
    positives_above = len(wanted) - np.searchsorted(np.sort(wanted), wanted)
    all_above = len(scores) - np.searchsorted(np.sort(scores), wanted)
    return float((positives_above / all_above).mean()) if len(wanted) else 0.0


def score_metrics(gold: Sequence[float], said: Sequence[float]) -> dict[str, float]:
    return {"pearson": _pearson(gold, said), "spearman": _pearson(_ranks(gold), _ranks(said))}


def _pearson(first: Sequence[float], second: Sequence[float]) -> float:
    """0 where one side never varies."""
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0


def _ranks(values: Sequence[float]) -> list[float]:
    """Equal values share the mean of their ranks."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: list[float] = (counts.cumsum() - (counts - 1) / 2)[which].tolist()
    return ranks


def answer_words(text: str) -> list[str]:
    """SQuAD compares answers without case, punctuation or articles."""
    return re.sub(r"\b(a|an|the)\b", " ", text.lower().translate(_PUNCTUATION)).split()


def unspaced_answer_words(text: str) -> list[str]:
    """DRCD counts characters. A number or a Latin word is one, and the A of 維生素A stays."""
    kept = (c for c in text.lower() if not unicodedata.category(c).startswith("P"))
    return split_words("".join(kept))


def answer_scores(
    gold: Sequence[str], said: str, unspaced: bool | None = None
) -> tuple[float, float]:
    """Exact match and F1 against the closest true answer. With none, only silence is right.

    unspaced: whether the passage is in a script such as Chinese. Left out, the answers decide.
    """

    def f1(true: list[str]) -> float:
        shared = (Counter(true) & Counter(words)).total()
        return 2 * shared / (len(true) + len(words)) if true or words else 1.0

    unspaced = any(map(count_unspaced, gold)) if unspaced is None else unspaced
    split = unspaced_answer_words if unspaced else answer_words
    words, answers = split(said), list(filter(None, map(split, gold))) or [[]]
    return float(words in answers), max(map(f1, answers))


def tag_metrics(
    gold: Sequence[Sequence[str]], said: Sequence[Sequence[str]], labels: Sequence[str] = ()
) -> dict[str, float]:
    """Accuracy is over words. F1 is over whole entities, if the `labels` mark any."""
    pairs = list(zip(gold, said, strict=True))
    right = [a == b for true, guess in pairs for a, b in zip(true, guess, strict=True)]
    scores = {"accuracy": float(np.mean(right))}
    if not marks_entities(labels or [tag for tags in gold for tag in tags]):
        return scores
    found = [(set(entities(true)), set(entities(guess))) for true, guess in pairs]
    total = sum(len(true) + len(guess) for true, guess in found)
    return {"f1": 2 * sum(len(true & guess) for true, guess in found) / max(total, 1)} | scores
