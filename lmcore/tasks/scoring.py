"""Compares guesses with the truth: metrics, the trivial baseline, and what went wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lmcore.data.benchmarks.catalogue import BENCHMARKS, PUBLISHED
from lmcore.data.items import Dataset, Item, Task
from lmcore.data.labels import label_key
from lmcore.tasks import metrics
from lmcore.tasks.prediction import Guess
from lmcore.text.sentences import split_sentences

WORST_ERRORS = 5
COLLAPSE_SHARE = 0.99
_POSITIVE = ("1", "true", "yes", "positive", "pos")


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Metrics are fractions, and the task's main one comes first."""

    examples: int
    metrics: dict[str, float]
    baseline: dict[str, float]  # The same metrics, for `baseline_rule`.
    baseline_rule: str
    published: dict[str, Any] | None  # A paper's metric, value and source, if it has one.
    labels: list[str]
    confusion: list[list[int]]  # A row for each true label and a column for each predicted one.
    errors: list[dict[str, Any]]  # The worst few.
    truncated: int  # How many examples were too long to be read whole.
    warnings: list[str]
    best_null_threshold: dict[str, float] | None = None  # Chosen on these examples, with its F1.


def assess(
    dataset: Dataset, guesses: Sequence[Guess], family: str | None, training: Dataset | None = None
) -> Evaluation:
    """The baseline learns from `training`, or failing that from the examples themselves."""
    task, items = dataset.task, dataset.items
    said = [guess.value for guess in guesses]
    scores = measure(task, items, said)
    rule, trivial = _trivial_guesses(training or dataset, items)
    baseline = measure(task, items, trivial)
    labels, counts = _confusion(task, items, said)
    figure = PUBLISHED.get(task.name or "", {}).get(family or "")
    return Evaluation(
        examples=len(items),
        metrics=scores,
        baseline=baseline,
        baseline_rule=rule,
        published=figure and {"metric": figure[0], "value": figure[1] / 100, "source": figure[2]},
        labels=list(map(str, labels)),
        confusion=counts.tolist(),
        errors=_worst_errors(task, items, guesses),
        truncated=sum(guess.truncated for guess in guesses),
        warnings=_warnings(labels, counts, scores, baseline)
        or _off_scale(task, items, said, trivial),
        best_null_threshold=best_null_threshold(items, guesses) if task.unanswerable else None,
    )


def measure(task: Task, items: Sequence[Item], said: Sequence[Any]) -> dict[str, float]:
    gold = [item.label for item in items]
    if task.kind == "score":
        return metrics.score_metrics(gold, said)
    if task.kind == "span":
        return metrics.span_metrics(list(map(_answers, items)), said)
    if task.kind == "tags":
        return metrics.tag_metrics(gold, said)
    labels, counts = _confusion(task, items, said)
    named = [n for n, label in enumerate(labels) if label_key(str(label)) in _POSITIVE]
    scores = metrics.class_metrics(counts, named[0] if named and len(labels) == 2 else None)
    if task.kind == "choice":
        return {"accuracy": scores["accuracy"]}
    official = BENCHMARKS[task.name].metrics if task.name in BENCHMARKS else ()
    return {name: scores[name] for name in (*official, *scores)}


def best_null_threshold(items: Sequence[Item], guesses: Sequence[Guess]) -> dict[str, float]:
    """Start from answering nothing, and answer the surest questions first while F1 gains."""
    ranked = sorted(zip(items, guesses, strict=True), key=lambda pair: pair[1].null_margin or 0)
    silent = [metrics.answer_scores(_answers(item), "")[1] for item, _ in ranked]
    spoken = [
        metrics.answer_scores(_answers(item), item.text[slice(*guess.span or (0, 0))])[1]
        for item, guess in ranked
    ]
    totals = sum(silent) + np.cumsum([0, *np.subtract(spoken, silent)])
    margins = [guess.null_margin or 0 for _, guess in ranked]
    edges, best = [margins[0] - 1, *margins, margins[-1] + 1], int(totals.argmax())
    threshold = (edges[best] + edges[best + 1]) / 2
    return {"threshold": threshold, "f1": float(totals[best]) / len(items)}


def _answers(item: Item) -> list[str]:
    return [answer.text for answer in item.label]


def _trivial_guesses(training: Dataset, items: Sequence[Item]) -> tuple[str, list[Any]]:
    task, labels = training.task, [item.label for item in training.items]
    if task.kind == "score":
        return "always the mean", [float(np.mean(labels))] * len(items)
    if task.kind == "span" and task.unanswerable:
        return "never an answer", [""] * len(items)
    if task.kind == "span":
        return "the first sentence", [[*split_sentences(item.text), ""][0] for item in items]
    if task.kind == "tags":
        tag = Counter(tag for tags in labels for tag in tags).most_common(1)[0][0]
        return f"always {tag}", [[tag] * len(item.label) for item in items]
    if task.kind == "choice":  # The dev set may offer fewer choices.
        labels = [label for label in labels if label < len(items[0].choices)] or [0]
    commonest = Counter(labels).most_common(1)[0][0]
    name = f"choice {commonest + 1}" if task.kind == "choice" else commonest
    return f"always {name}", [commonest] * len(items)


def _confusion(
    task: Task, items: Sequence[Item], said: Sequence[Any]
) -> tuple[list[Any], np.ndarray]:
    gold: list[Any] = [item.label for item in items]
    labels: list[Any] = list(task.labels)
    if task.kind == "tags":
        gold, said = ([tag for tags in rows for tag in tags] for rows in (gold, said))
    elif task.kind == "choice":
        labels = list(range(1, len(items[0].choices) + 1))
        gold, said = ([index + 1 for index in indices] for indices in (gold, said))
    elif task.unanswerable:
        labels = ["no answer", "an answer"]
        gold, said = ([labels[bool(answer)] for answer in answers] for answers in (gold, said))
    return labels, metrics.confusion(gold, said, labels) if labels else np.zeros((0, 0), int)


def _worst_errors(
    task: Task, items: Sequence[Item], guesses: Sequence[Guess]
) -> list[dict[str, Any]]:
    """Those that the model was surest of, or furthest off on."""

    def badness(item: Item, guess: Guess) -> float:
        if task.kind == "score":
            return float(abs(item.label - guess.value))
        if task.kind == "span":
            missed = 1 - metrics.answer_scores(_answers(item), guess.value)[1]
            return missed * (1 + abs(guess.null_margin or 0))
        if task.kind == "tags":
            return sum(a != b for a, b in zip(item.label, guess.value, strict=True))
        return float(item.label != guess.value) * (guess.confidence or 1)

    def shown(item: Item, value: Any) -> Any:
        return (
            item.choices[value]
            if item.choices
            else " ".join(value)
            if task.kind == "tags"
            else value
        )

    ranked = sorted(zip(items, guesses, strict=True), key=lambda pair: -badness(*pair))
    return [
        {
            "line": item.line,
            "text": item.text,
            "pair": item.pair,
            "label": " | ".join(_answers(item)) if task.kind == "span" else shown(item, item.label),
            "predicted": shown(item, guess.value),
            "confidence": guess.confidence,
        }
        for item, guess in ranked[:WORST_ERRORS]
        if badness(item, guess) > 0
    ]


def _off_scale(task: Task, items: Sequence[Item], said: list[Any], trivial: list[Any]) -> list[str]:
    """A correlation can be high while every score is far off."""
    if task.kind != "score":
        return []
    gold = np.array([item.label for item in items])
    ours, theirs = (float(np.abs(gold - guesses).mean()) for guesses in (said, trivial))
    message = f"The scores are off by {ours:.3g} on average, and the mean only by {theirs:.3g}."
    return [f"{message} Train for longer."] * (ours > theirs)


def _warnings(
    labels: list[Any], counts: np.ndarray, scores: dict[str, float], baseline: dict[str, float]
) -> list[str]:
    advice = "Try more epochs or examples, another learning rate or seed, or a larger model."
    if labels:
        said, true = counts.sum(axis=0), counts.sum(axis=1)
        top, total = said.argmax(), said.sum()
        # With a rare class, a good model too says one thing nearly always.
        if said[top] >= COLLAPSE_SHARE * total and total - said[top] < (total - true[top]) / 10:
            share = f"{said[top]:,} of {total:,}"
            return [
                f'The model collapsed to one class: it says "{labels[top]}" for {share}. {advice}'
            ]
    main = next(iter(scores))
    if scores[main] <= baseline[main]:
        return [f"The model's {main} is no better than the trivial baseline's. {advice}"]
    return []
