"""Fits scikit-learn's linear models to the features. Nothing is tuned on the dev set."""

import warnings
from collections.abc import Sequence
from itertools import islice
from typing import Any

from lmcore.data.items import Dataset, Item
from lmcore.tasks.linear.features import Matrix, text_features, word_features

MAX_TERMS, MAX_WEIGHTS = 300_000, 10_000_000  # There is a weight for each term and each label.


def features(training: Dataset, asked: Sequence[Item]) -> tuple[Matrix, Matrix]:
    most = _most_terms(training.task.outputs)
    return text_features(training.items, asked, bool(training.task.paired), most)


def classify(
    known: Matrix, labels: Sequence[Any], asked: Matrix, balanced: bool = False
) -> list[Any]:
    """By a linear support-vector machine, with each class set against the rest.

    balanced: the classes weigh the same however rare they are, which suits F1 and not accuracy.
    """
    from sklearn.svm import LinearSVC

    if len(set(labels)) == 1:  # As in a small sample, or for a label that no row has.
        return [labels[0]] * int(asked.shape[0])
    weights = "balanced" if balanced else None
    svm = LinearSVC(C=0.5, dual=True, tol=0.01, class_weight=weights, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # Its advice names settings that are ours.
        fitted = svm.fit(known, labels)
    said: list[Any] = fitted.predict(asked).tolist()
    return said


def regress(known: Matrix, scores: Sequence[float], asked: Matrix) -> list[float]:
    from sklearn.linear_model import Ridge

    said: list[float] = Ridge().fit(known, scores).predict(asked).tolist()
    return said


def tag(
    sentences: Sequence[Sequence[str]],
    tags: Sequence[Sequence[str]],
    asked: Sequence[Sequence[str]],
) -> list[tuple[str, ...]]:
    """Each word is classed alone, by its own form and its neighbours'."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    labels = [name for names in tags for name in names]
    counter = TfidfVectorizer(
        analyzer=list, use_idf=False, max_features=_most_terms(len(set(labels)))
    )
    known = counter.fit_transform(row for words in sentences for row in word_features(words))
    new = counter.transform(row for words in asked for row in word_features(words))
    said = iter(classify(2 * known, labels, 2 * new))
    return [tuple(islice(said, len(words))) for words in asked]


def _most_terms(outputs: int) -> int:
    return min(MAX_TERMS, MAX_WEIGHTS // outputs)
