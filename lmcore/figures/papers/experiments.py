"""An experiment's seeds beside the paper's numbers, and all the verdicts together."""

import math
from collections.abc import Sequence
from itertools import cycle
from statistics import fmean
from typing import Any

import plotly.graph_objects as go

from lmcore.errors import InputError, require_choice
from lmcore.experiments.design.measures import MEASURES
from lmcore.experiments.papers.catalogue import EXPERIMENTS
from lmcore.experiments.reporting import wording
from lmcore.experiments.reporting.results import Finding, Results, recorded
from lmcore.experiments.reporting.verdicts import mean_interval
from lmcore.figures import colours
from lmcore.figures.chart import chart, plain
from lmcore.figures.widget import Widget

_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")


def experiment(results: str | Results, *others: Results | Sequence[Results]) -> Widget:
    """Every seed of every arm, the verdicts, and the paper's own table.

    results: an experiment's name, for its recorded runs, or what `experiments.run` returned.
    others: more runs of the same experiment, to show beside the first.
    """
    more = [each for other in others for each in ([other] if isinstance(other, Results) else other)]
    sets = [each for each in (_results(results), *more) if any(each.runs.values())]
    if not sets:
        raise InputError("That experiment has no runs yet. Run it with lmcore.experiments.run.")
    design = sets[0].experiment
    if any(each.experiment.name != design.name for each in sets):
        raise InputError("Those are runs of different experiments. Draw them one at a time.")
    measures = [found for name in design.measures if (found := _measure(sets, name))["rows"]]
    opening = design.claims[0].measure if design.claims else None
    data = {
        "name": design.name,
        "colour": colours.model_colour(design.paper) or "bert",
        "sets": [each.label for each in sets],
        "measures": measures,
        "opening": next((n for n, each in enumerate(measures) if each["name"] == opening), 0),
        "findings": [[_finding(each, finding) for finding in each.findings()] for each in sets],
        "source": f"{design.paper}, {design.source}",
        "published": wording.published_rows(design),
        "notes": [f"Held equal: {design.held_equal}" * bool(design.held_equal), design.caveat],
    }
    said = " ".join(" ".join(wording.finding_text(design, f).split()) for f in sets[0].findings())
    return Widget("experiment", f"{design.title}: each seed's score in each arm. {said}", data)


def verdicts(results: str | Results | Sequence[str | Results] | None = None) -> Widget:
    """Each claim's gap and verdict. With no argument, those of all the recorded experiments."""
    results = [results] if isinstance(results, str | Results) else results
    claims = [
        _finding(each, finding)
        | {"paper": each.experiment.paper, "experiment": each.experiment.name}
        | {"colour": colours.model_colour(each.experiment.paper) or "bert"}
        for each in map(_results, EXPERIMENTS if results is None else results)
        for finding in each.findings()
    ]
    if not claims:
        raise InputError("Those experiments make no claims. Choose others.")
    counts = {
        verdict: sum(claim["verdict"] == verdict for claim in claims)
        for verdict in wording.VERDICT_LABELS
    }
    summary = "; ".join(
        f"{label}: {counts[name]}" for name, label in wording.VERDICT_LABELS.items()
    )
    note = (
        "Each bar is the 95% interval of a gap, on a scale of its own. Right of the line is the "
        "paper's way. Pick a claim for its numbers."
    )
    data = {"claims": claims, "counts": counts, "labels": wording.VERDICT_LABELS, "notes": [note]}
    return Widget(
        "verdicts", f"The verdicts on {len(claims)} claims of the papers. {summary}.", data
    )


def experiment_curves(results: str | Results, curve: str = "loss") -> go.Figure:
    """Each seed's training "loss", or its mean "zero-shot" accuracy, along pre-training."""
    require_choice("curve", curve, ("loss", "zero-shot"))
    results, traces = _results(results), []
    styles = zip(cycle(colours.SERIES), cycle(_DASHES))
    for (arm, records), (colour, dash) in zip(results.runs.items(), styles, strict=False):
        for record in records:
            series = dict(record.curve if curve == "loss" else record.zero_shot_curve)
            if tokens := series.pop("tokens", None):
                means = [fmean(point) for point in zip(*series.values(), strict=True)]
                traces.append(
                    go.Scatter(
                        x=tokens,
                        y=means if curve == "loss" else [100 * mean for mean in means],
                        mode="lines",
                        line={"color": colour, "dash": dash, "width": 1.6},
                        name=plain(results.experiment.label(arm)),
                        legendgroup=arm,
                        showlegend=record is records[0],
                        hovertemplate=f"seed {record.seed}: %{{y:.2f}} at %{{x:,}} tokens",
                    )
                )
    if not traces:
        raise InputError(f"These runs have no {curve} curve. Only a GPT has a zero-shot one.")
    title = "training loss (nats)" if curve == "loss" else "zero-shot accuracy (%)"
    endings = "; ".join(f"{t.name} ends at {t.y[-1]:.2f}" for t in traces if t.showlegend)
    description = f"The {title} by tokens trained on, with a line for each seed. {endings}."
    return chart(traces, description, 360, xaxis={"title": "tokens"}, yaxis={"title": title})


def _results(results: str | Results) -> Results:
    return results if isinstance(results, Results) else recorded(results)


def _measure(sets: list[Results], name: str) -> dict[str, Any]:
    measure, rows = MEASURES[name], []
    for arm in dict.fromkeys(arm for each in sets for arm in each.runs):
        for number, each in enumerate(sets):
            if scores := each.scores(arm, name):
                interval = mean_interval(scores)
                rows.append(
                    {"arm": wording.arm_text(each, arm), "set": number}
                    | {"seeds": [round(score, measure.digits) for score in scores]}
                    | {"ends": _ends(interval.low, interval.high)}
                    | {"text": wording.interval_text(interval, measure.digits)}
                )
    baseline = next((b for each in sets if (b := each.baseline(name)) is not None), None)
    meaning = f"{measure.meaning} {'Lower' if measure.lower_is_better else 'Higher'} is better."
    if baseline is not None:
        meaning += f" A trivial method scores {baseline:.{measure.digits}f}."
    return {"name": name, "title": measure.title, "meaning": meaning, "rows": rows}


def _finding(results: Results, finding: Finding) -> dict[str, Any]:
    gap = finding.gap
    return {
        "claim": finding.claim.text,
        "verdict": finding.verdict,
        "evidence": wording.evidence_text(results.experiment, finding),
        "gap": gap and _ends(gap.low, gap.high),
    }


def _ends(low: float, high: float) -> list[float] | None:
    return [round(low, 4), round(high, 4)] if math.isfinite(high - low) else None
