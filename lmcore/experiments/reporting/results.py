"""An experiment's records, and the findings that are computed from them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from lmcore.experiments.design.declarations import Claim, Experiment
from lmcore.experiments.design.measures import MEASURES, MIN_CONTEXT_GAIN
from lmcore.experiments.design.method import METHOD
from lmcore.experiments.keys import digest, method_settings
from lmcore.experiments.papers.catalogue import find
from lmcore.experiments.records import Record, experiments_folder, read_records, shipped_records
from lmcore.experiments.reporting.verdicts import (
    MIN_SEEDS,
    UNRESOLVED,
    Interval,
    gap_interval,
    mean_interval,
    verdict,
)
from lmcore.storage import PathLike

ORIGIN_LABELS = {"recorded": "recorded", "yours": "yours"}


@dataclass(frozen=True)
class Finding:
    claim: Claim
    verdict: str
    gap: Interval | None  # In the measure's unit, and positive where `claim.better` is better.
    published_gap: float | None  # In the unit of the paper's column.
    reason: str = ""  # Why the arms were not compared.


@dataclass(frozen=True)
class Results:
    """Get one from `run`, `recorded` or `saved`. `figures.experiment` draws it."""

    experiment: Experiment = field(repr=False)
    runs: dict[str, list[Record]] = field(repr=False)  # Each arm's records, one for each seed.
    origin: str  # "recorded" or "yours".

    @property
    def label(self) -> str:
        origin = ORIGIN_LABELS.get(self.origin, self.origin)
        first = next((records[0] for records in self.runs.values() if records), None)
        if first is None:
            return origin
        label = f"{origin}: {first.scale_name} scale, {first.text}"
        if first.method != method_settings(METHOD):
            label += f", another recipe ({digest(first.method)[:6]})"
        return label

    def scores(self, arm: str, measure: str) -> list[float]:
        """One for each seed: a percentage, or a loss in nats."""
        values = (record.scores.get(measure) for record in self.runs.get(arm, ()))
        return [value * MEASURES[measure].factor for value in values if value is not None]

    def baseline(self, measure: str) -> float | None:
        """The majority class, chance, or the unigram loss."""
        found = (record.baselines.get(measure) for runs in self.runs.values() for record in runs)
        return next((each * MEASURES[measure].factor for each in found if each is not None), None)

    def on_plateau(self, arm: str) -> bool:
        """Only a masked model stalls so. A causal one that has learnt little is just early."""
        masked = (run for run in self.runs.get(arm, ()) if run.arm.get("format") != "contiguous")
        gains = (run.context_gain for run in masked)
        return any(gain is not None and not gain >= MIN_CONTEXT_GAIN for gain in gains)

    def findings(self) -> list[Finding]:
        return [self._finding(claim) for claim in self.experiment.claims]

    def _beats_baseline(self, arm: str, measure: str) -> bool:
        scores, baseline = self.scores(arm, measure), self.baseline(measure)
        if not scores or baseline is None:
            return False
        interval = mean_interval(scores)
        return (
            interval.high < baseline
            if MEASURES[measure].lower_is_better
            else interval.low > baseline
        )

    def _finding(self, claim: Claim) -> Finding:
        column = self.experiment.published.get(claim.column or "")
        published = round(abs(column[claim.better] - column[claim.worse]), 2) if column else None
        arms = (claim.better, claim.worse)
        better, worse = (self.scores(arm, claim.measure) for arm in arms)
        if not better or not worse:
            return Finding(claim, UNRESOLVED, None, published, "an arm has not been run")
        lower = MEASURES[claim.measure].lower_is_better
        gap = gap_interval(worse, better) if lower else gap_interval(better, worse)
        if min(len(better), len(worse)) < MIN_SEEDS:
            return Finding(claim, UNRESOLVED, gap, published, f"it takes {MIN_SEEDS} seeds")
        if stuck := [arm for arm in arms if self.on_plateau(arm)]:
            stalled = f"“{self.experiment.label(stuck[0])}” is on the plateau"
            return Finding(claim, UNRESOLVED, gap, published, stalled)
        if claim.provided and not self._beats_baseline(*claim.provided):
            unlearnt = f"{MEASURES[claim.provided[1]].title} was not learnt"
            return Finding(claim, UNRESOLVED, gap, published, unlearnt)
        return Finding(claim, verdict(gap), gap, published)


def recorded(experiment: str | Experiment) -> Results:
    """The runs at laptop scale that come with lmcore."""
    return _gather(find(experiment), shipped_records(), "recorded")


def saved(experiment: str | Experiment, out: PathLike | None = None) -> list[Results]:
    """Your own runs in `out`: one set for each scale, text and recipe that you have used."""
    experiment, sets = find(experiment), dict[str, list[Record]]()
    for record in read_records(experiments_folder(out) / "records"):
        if experiment.name in record.labels:
            conditions = digest([record.scale, record.text_sha256, record.method])
            sets.setdefault(conditions, []).append(record)
    found = [_gather(experiment, records, "yours") for records in sets.values()]
    return sorted(found, key=lambda results: results.label)


def _gather(experiment: Experiment, records: Iterable[Record], origin: str) -> Results:
    """Arms are matched by their settings. One that a reader added goes by the name it was given."""
    runs: dict[str, list[Record]] = {arm.name: [] for arm in experiment.arms}
    declared = [(arm.name, arm.settings()) for arm in experiment.arms]
    for record in sorted(records, key=lambda record: record.seed):
        names = [name for name, settings in declared if settings == record.arm]
        if not names and (name := record.labels.get(experiment.name)):
            while any(other.arm != record.arm for other in runs.get(name, ())) or name in dict(
                declared
            ):
                name += "′"  # The name was used again for other settings.
            names = [name]
        for name in names:
            runs.setdefault(name, []).append(record)
    return Results(experiment, runs, origin)
