"""Runs every arm of an experiment with every seed, and keeps a record of each."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from lmcore.arguments import plain
from lmcore.errors import DivergedError, InputError, LmcoreWarning, require_at_least, warn
from lmcore.experiments.design.declarations import Arm, Experiment, Scale, choose_scale
from lmcore.experiments.design.method import METHOD
from lmcore.experiments.keys import method_settings
from lmcore.experiments.papers.catalogue import find
from lmcore.experiments.records import Record, experiments_folder, read_record, source_version
from lmcore.experiments.reporting.results import Results
from lmcore.experiments.running.pretrained import Pretrainer
from lmcore.experiments.running.scoring import Scorer
from lmcore.experiments.running.texts import read_texts
from lmcore.hardware import Hardware, choose_hardware
from lmcore.storage import PathLike, locked, writing_to
from lmcore.text.corpus import Corpus

CURVE_POINTS = 20


def run(
    experiment: str | Experiment,
    scale: str | Scale = "quick",
    *,
    seeds: int | Iterable[int] = 3,
    arms: Sequence[str] | None = None,
    text: PathLike | Sequence[PathLike] | Corpus | None = None,
    out: PathLike | None = None,
    device: str = "auto",
    precision: str = "auto",
    progress: bool = True,
) -> Results:
    """Run an experiment. The same call resumes it, and reuses whatever other experiments share.

    seeds: how many, counting from 0, or the seeds themselves.
    arms: the names of those to run. With none, all of them.
    text: to pre-train on, in place of the default corpus. The downstream tasks stay the same.
    out: the folder of records and models. With none, it is in `lmcore.runs_folder()`.
    """
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError(
            "An experiment can't run under torchrun. Start it plainly, or once for each GPU with "
            "different arms: the runs share their folder safely."
        )
    experiment, scale = find(experiment), choose_scale(scale)
    seeds = plain(seeds)
    numbers = list(range(seeds)) if isinstance(seeds, int) else list(dict.fromkeys(seeds))
    require_at_least("The number of seeds", len(numbers), 1)
    require_at_least("A seed", min(numbers), 0)
    chosen = (
        experiment.arms if arms is None else [experiment.arm(name) for name in dict.fromkeys(arms)]
    )
    hardware, folder = choose_hardware(device, precision), experiments_folder(out)
    with writing_to(folder):
        (folder / "records").mkdir(parents=True, exist_ok=True)
    texts = read_texts(text)
    pretrainer = Pretrainer(METHOD, scale, texts, folder / "models", device, precision, progress)

    runs: dict[str, list[Record]] = {arm.name: [] for arm in chosen}
    diverged = []
    work = [(seed, arm) for seed in numbers for arm in chosen]
    with warnings.catch_warnings(), tqdm(work, unit="run", disable=not progress) as bar:
        # A plateau or a collapse is a result here, and the report gives it.
        warnings.simplefilter("ignore", LmcoreWarning)
        for seed, arm in bar:
            bar.set_description(f"{arm.name}, seed {seed}")
            try:
                record = _complete(experiment, arm, seed, pretrainer, hardware, folder / "records")
                runs[arm.name].append(record)
            except DivergedError:
                diverged.append(f"{arm.name} with seed {seed}")
    if diverged:
        warn(f"These diverged and are left out: {', '.join(diverged)}. Give them a lower rate.")
    return Results(experiment, runs, "yours")


def _complete(
    experiment: Experiment,
    arm: Arm,
    seed: int,
    pretrainer: Pretrainer,
    hardware: Hardware,
    folder: Path,
) -> Record:
    """Add whatever this experiment needs to the run's record."""
    scale, texts = pretrainer.scale, pretrainer.texts
    record = Record(
        arm=arm.settings(),
        scale=scale.settings(),
        seed=seed,
        text_sha256=texts.sha256,
        text=texts.name,
        scale_name=scale.name,
        method=method_settings(pretrainer.method),
        commit=source_version(),
        hardware=hardware.describe(),
    )
    locks = folder.with_name("locks")
    with locked(locks / record.key):  # Another process may be at the same run.
        path = folder / f"{record.key}.json"
        stored = read_record(path) if path.is_file() else record
        return _score(stored, experiment, arm, pretrainer, hardware, folder)


def _score(
    record: Record,
    experiment: Experiment,
    arm: Arm,
    pretrainer: Pretrainer,
    hardware: Hardware,
    folder: Path,
) -> Record:
    scale, texts, seed = pretrainer.scale, pretrainer.texts, record.seed
    stored, record = record, replace(record, labels=record.labels | {experiment.name: arm.name})
    if missing := [measure for measure in experiment.measures if measure not in record.scores]:
        pretrained = pretrainer(arm, seed)
        score = Scorer(pretrainer.method, arm, scale, seed, texts, pretrained, hardware)
        if (training := pretrained.run) is not None:
            if training.status == "diverged":
                raise DivergedError
            record = replace(
                record,
                config=pretrained.config,
                seconds=round(training.seconds, 1),
                context_gain=score.context_gain(),
                curve=_curve(training.history),
                zero_shot_curve=pretrained.zero_shot_curve,
                rates_tried=pretrained.rates_tried,
            )
        for measure in missing:
            value, baseline = score(measure) or (None, None)
            record.scores[measure] = value
            if baseline is not None:
                record.baselines[measure] = baseline
            record.save(folder)
    elif record != stored:
        record.save(folder)
    return record


def _curve(history: list[dict[str, Any]]) -> dict[str, list[float]]:
    rows = history[:: -max(len(history) // CURVE_POINTS, 1)][::-1]
    return {
        "tokens": [row["tokens"] for row in rows],
        "loss": [round(row["token_loss"], 3) for row in rows],
    }
