"""Results in words and rows, the same on the command line and in the figures."""

import math

from lmcore.experiments.design.declarations import Experiment
from lmcore.experiments.design.measures import MEASURES
from lmcore.experiments.reporting.results import Finding, Results
from lmcore.experiments.reporting.verdicts import (
    AGREES,
    DISAGREES,
    UNRESOLVED,
    Interval,
    mean_interval,
)

VERDICT_LABELS = {
    AGREES: "agrees",
    DISAGREES: "disagrees",
    UNRESOLVED: "not resolved at this scale",
}


def interval_text(interval: Interval, digits: int, sign: str = "") -> str:
    reach = interval.high - interval.mean
    return f"{interval.mean:{sign}.{digits}f}" + f" ± {reach:.{digits}f}" * math.isfinite(reach)


def gap_text(finding: Finding) -> str:
    digits = MEASURES[finding.claim.measure].digits
    return interval_text(finding.gap, digits, "+") if finding.gap else ""


def arm_text(results: Results, arm: str) -> str:
    return results.experiment.label(arm) + " (on the plateau)" * results.on_plateau(arm)


def evidence_text(experiment: Experiment, finding: Finding) -> str:
    claim, measure = finding.claim, MEASURES[finding.claim.measure]
    parts = []
    if finding.gap:
        unit = "points" if measure.unit == "%" else measure.unit
        verb = "leads" if finding.gap.mean >= 0 else "trails"
        better, worse = experiment.label(claim.better), experiment.label(claim.worse)
        lead = f"“{better}” {verb} “{worse}” by {gap_text(finding)[1:]} {unit}"
        parts.append(f"{measure.title}: {lead}.")
    if finding.reason:
        parts.append(f"Not compared: {finding.reason}.")
    if finding.published_gap is not None and claim.column:
        parts.append(
            f"In the paper: {finding.published_gap:+g} on {experiment.label(claim.column)}."
        )
    return " ".join(parts)


def finding_text(experiment: Experiment, finding: Finding) -> str:
    verdict = VERDICT_LABELS[finding.verdict]
    return f"{finding.claim.text}: {verdict}.\n  {evidence_text(experiment, finding)}"


def score_rows(results: Results, measure: str) -> list[list[str]]:
    """A header, a row for each arm that has this measure, and the baseline."""
    title, digits = MEASURES[measure].title, MEASURES[measure].digits
    rows = [
        [
            arm_text(results, arm),
            interval_text(mean_interval(scores), digits),
            " ".join(f"{score:.{digits}f}" for score in scores),
        ]
        for arm in results.runs
        if (scores := results.scores(arm, measure))
    ]
    if rows and (baseline := results.baseline(measure)) is not None:
        rows.append(["trivial baseline", f"{baseline:.{digits}f}", ""])
    return [[title, "mean", "seeds"], *rows] if rows else []


def published_rows(experiment: Experiment) -> list[list[str]]:
    columns = experiment.published
    rows = [
        [
            experiment.label(arm.name),
            *(str(column.get(arm.name, "")) for column in columns.values()),
        ]
        for arm in experiment.arms
        if any(arm.name in column for column in columns.values())
    ]
    return [["", *map(experiment.label, columns)], *rows] if rows else []
