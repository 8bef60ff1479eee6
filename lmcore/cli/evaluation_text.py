"""An evaluation, laid out for a terminal."""

from typing import TYPE_CHECKING, Any

from lmcore.cli.common import table
from lmcore.cli.task_flags import shorten

if TYPE_CHECKING:
    from lmcore.tasks.scoring import Evaluation

MAX_MATRIX_LABELS = 12


def evaluation_text(result: "Evaluation", linear: dict[str, float] | None = None) -> str:
    paper = result.published or {}
    columns = [("model", result.metrics), (shorten(result.baseline_rule, 30), result.baseline)]
    if linear:
        columns.insert(1, ("linear model", linear))
    rows = [("", *(title for title, _ in columns), "paper" if paper else "")]
    for name in result.metrics:
        theirs = (
            f"{100 * paper['value']:.1f} ({paper['source']})" if paper.get("metric") == name else ""
        )
        rows.append((name, *(f"{100 * scores[name]:.1f}" for _, scores in columns), theirs))
    parts = [
        f"{result.examples:,} examples were scored, {result.truncated:,} of them cut short.",
        table(rows, "l" + "r" * len(columns) + "l"),
    ]
    if best := result.best_null_threshold:
        parts.append(
            f"With --null-threshold {best['threshold']:.2f}, chosen on these same examples, F1 "
            f"would be {100 * best['f1']:.1f}."
        )
    if result.labels:
        parts.append(_confusion(result.labels, result.confusion))
    if result.errors:
        parts.append("The worst errors:\n" + "\n".join(map(_error, result.errors)))
    return "\n\n".join(parts + result.warnings)


def _confusion(labels: list[str], counts: list[list[int]]) -> str:
    names = [shorten(label, 14) for label in labels]
    if len(labels) <= MAX_MATRIX_LABELS:
        rows = [[name, *(f"{n:,}" for n in row)] for name, row in zip(names, counts, strict=True)]
        return table([["true \\ predicted", *names], *rows], "l" + "r" * len(names))
    cells = [(n, a, b) for a, row in enumerate(counts) for b, n in enumerate(row) if a != b and n]
    rows = [[labels[a], labels[b], f"{n:,}"] for n, a, b in sorted(cells, reverse=True)[:10]]
    return table([["true", "most often taken for", "times"], *rows], "llr")


def _error(error: dict[str, Any]) -> str:
    def shown(value: object) -> str:
        return f"{value:.2f}" if isinstance(value, float) else shorten(value, 60) or "no answer"

    where = f"line {error['line']:,}: " if error["line"] else ""
    sure = f" ({error['confidence']:.0%} sure)" if error["confidence"] else ""
    lines = [f"  {where}said {shown(error['predicted'])}{sure}; true: {shown(error['label'])}"]
    lines += [f"    {shorten(text)}" for text in (error["text"], error["pair"]) if text]
    return table([[line] for line in lines], "l")
