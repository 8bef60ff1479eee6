"""Turns an arm and a seed into a record, adding only the scores that it lacks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lmcore.checkpoints.checkpoint import weights_fingerprint
from lmcore.errors import DivergedError, InputError
from lmcore.experiments.design.declarations import Arm
from lmcore.experiments.design.measures import MEASURES, TASK_NAMES
from lmcore.experiments.keys import digest, method_settings
from lmcore.experiments.records import Record, read_record, source_version
from lmcore.experiments.running.labelled import Labelled
from lmcore.experiments.running.pretrained import Pretrained, Pretrainer, given_weights
from lmcore.experiments.running.real_tasks import TaskScorer
from lmcore.experiments.running.scoring import Scorer
from lmcore.hardware import Hardware
from lmcore.storage import locked

CURVE_POINTS = 20


@dataclass(frozen=True)
class _Subject:
    """What is scored."""

    pretrained: Pretrained | None  # None for the linear model.
    scorer: TaskScorer
    sources: dict[str, str]


@dataclass
class Workbench:
    experiment: str
    measures: Sequence[str]
    tasks: dict[str, Labelled]
    pretrainer: Pretrainer
    hardware: Hardware
    folder: Path
    _given: _Subject | None = None  # The last arm with given weights, which all its seeds share.

    def complete(self, arm: Arm, seed: int) -> Record:
        scale, texts = self.pretrainer.scale, self.pretrainer.texts
        record = Record(
            arm=arm.settings(),
            scale=scale.settings(),
            seed=seed,
            text_sha256=texts.sha256,
            text=texts.name,
            scale_name=scale.name,
            method=method_settings(self.pretrainer.method),
            commit=source_version(),
            hardware=self.hardware.describe(),
        )
        records = self.folder / "records"
        with locked(self.folder / "locks" / record.key):  # Another process may be at the same run.
            path = records / f"{record.key}.json"
            stored = read_record(path) if path.is_file() else record
            record = replace(stored, labels=stored.labels | {self.experiment: arm.name})
            sources = {TASK_NAMES[name]: task.fingerprint() for name, task in self.tasks.items()}
            if arm.weights and Path(arm.weights).expanduser().is_dir():  # It may have changed.
                sources |= self._subject(arm, seed).sources
            record = _with_sources(record, sources, path)
            if missing := [measure for measure in self.measures if measure not in record.scores]:
                subject = self._subject(arm, seed)
                return self._score(_with_sources(record, subject.sources, path), subject, missing)
            if record != stored:
                record.save(records)
            return record

    def _subject(self, arm: Arm, seed: int) -> _Subject:
        if self._given and self._given.scorer.arm == arm:
            return self._given
        self._given, pretrained, sources = None, None, {}
        if arm.weights:
            pretrained = given_weights(arm)
            sources = {arm.weights: weights_fingerprint(pretrained.checkpoint.model.state_dict())}
        elif not arm.linear:
            pretrained = self.pretrainer(arm, seed)
        checkpoint = pretrained.checkpoint if pretrained else None
        method, scale = self.pretrainer.method, self.pretrainer.scale
        scorer = TaskScorer(method, arm, scale, self.hardware, checkpoint)
        # Random weights of a given shape differ from one kind of processor to another.
        subject = _Subject(pretrained, scorer, sources if arm.pretrained else {})
        self._given = subject if arm.weights else None
        return subject

    def _score(self, record: Record, subject: _Subject, measures: list[str]) -> Record:
        arm, made, plain = subject.scorer.arm, subject.pretrained, None
        if made:
            method, scale, texts = (
                subject.scorer.method,
                subject.scorer.scale,
                self.pretrainer.texts,
            )
            plain = Scorer(method, arm, scale, record.seed, texts, made, self.hardware)
            record = replace(record, config=made.config)
            if made.run:
                if made.run.status == "diverged":
                    raise DivergedError
                record = replace(
                    record,
                    seconds=round(made.run.seconds, 1),
                    context_gain=plain.context_gain(),
                    curve=_curve(made.run.history),
                    zero_shot_curve=made.zero_shot_curve,
                    rates_tried=made.rates_tried,
                )
        for measure in measures:
            if MEASURES[measure].protocol:
                record, score = self._real_score(record, subject.scorer, measure)
            else:
                score = plain(measure) if plain else None
            record.scores[measure], baseline = score or (None, None)
            if baseline is not None:
                record.baselines[measure] = baseline
            record.save(self.folder / "records")
        return record

    def _real_score(
        self, record: Record, scorer: TaskScorer, measure: str
    ) -> tuple[Record, tuple[float, float | None] | None]:
        protocol = MEASURES[measure].protocol
        assert protocol
        task = self.tasks[protocol.task]
        search = digest([replace(record, seed=0).key, measure, task.fingerprint()])
        found = scorer(protocol, task, record.seed, self.folder / "rates" / f"{search}.json")
        if found is None:
            return record, None
        if found.rates_tried:
            record.task_rates_tried[measure] = found.rates_tried
        if found.curve and scorer.arm.weights:
            record = replace(record, task_curve=found.curve)
        return record, (found.accuracy, found.baseline)


def _with_sources(record: Record, sources: dict[str, str], path: Path) -> Record:
    for name, fingerprint in sources.items():
        if record.sources.get(name, fingerprint) != fingerprint:
            raise InputError(
                f"{name} has changed since {path} was scored with it. Give another --out, so that "
                "the two are not mixed."
            )
    return replace(record, sources=record.sources | sources)


def _curve(history: list[dict[str, Any]]) -> dict[str, list[float]]:
    rows = history[:: -max(len(history) // CURVE_POINTS, 1)][::-1]
    return {
        "tokens": [row["tokens"] for row in rows],
        "loss": [round(row["token_loss"], 3) for row in rows],
    }
