"""Runs every arm of an experiment with every seed, and keeps a record of each."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from lmcore.arguments import plain, seed_numbers
from lmcore.checkpoints.hub import is_local
from lmcore.errors import DivergedError, InputError, LmcoreWarning, warn
from lmcore.experiments.design.declarations import Arm, Experiment, Scale, choose_scale
from lmcore.experiments.design.measures import MEASURES, STAND_INS
from lmcore.experiments.design.method import METHOD
from lmcore.experiments.papers.catalogue import find
from lmcore.experiments.records import Record, environment, experiments_folder, read_records
from lmcore.experiments.reporting.results import Results
from lmcore.experiments.running.labelled import LabelledTask, data_folder, find_tasks
from lmcore.experiments.running.pretrained import Pretrainer
from lmcore.experiments.running.recorder import Recorder
from lmcore.experiments.running.texts import read_novels, read_texts
from lmcore.hardware import choose_hardware
from lmcore.models.architectures import LanguageModel
from lmcore.models.changes import changed_code
from lmcore.models.config import ModelConfig
from lmcore.models.custom import Architecture, build
from lmcore.storage import PathLike, writing_to
from lmcore.text.corpus import Corpus


def run(
    experiment: str | Experiment,
    scale: str | Scale = "quick",
    *,
    seeds: int | Iterable[int] = 3,
    arms: Sequence[str] | None = None,
    text: PathLike | Sequence[PathLike] | Corpus | None = None,
    data: PathLike | None = None,
    stand_ins: bool = True,
    out: PathLike | None = None,
    device: str = "auto",
    precision: str = "auto",
    progress: bool = True,
) -> Results:
    """Run an experiment. The same call resumes it, and reuses whatever other experiments share.

    A saved run that other code, another device or another precision made is not run again. It is
    counted in the result's `old`, and a warning says so. To run it afresh, give a new `out`.

    experiment: its name, or a declaration of your own.
    scale: "quick", "laptop", "full", "gpu", or a `Scale` of your own. "quick" downloads nothing.
    seeds: how many, counting from 0, or the seeds themselves.
    arms: the names of those to run. With none, all of them.
    text: to pre-train on, in place of the scale's own. The downstream tasks stay the same.
    data: a folder that holds the labelled tasks and the novels. With none, they are looked for in
        $LMCORE_DATA, and then downloaded if the scale allows it.
    stand_ins: False saves the time of the tasks that are made from the default corpus.
    out: the folder of records and models. With none, it is in `lmcore.runs_folder()`.
    """
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError(
            "An experiment can't run under torchrun. Start it plainly, or once for each GPU with "
            "different arms: the runs share their folder safely."
        )
    experiment, scale = find(experiment), choose_scale(scale)
    numbers = seed_numbers(plain(seeds))
    chosen = (
        experiment.arms if arms is None else [experiment.arm(name) for name in dict.fromkeys(arms)]
    )
    hardware, folder = choose_hardware(device, precision), experiments_folder(out)
    measures, tasks = _measures(experiment, scale, data_folder(data), stand_ins)
    runs: dict[str, list[Record]] = {arm.name: [] for arm in chosen}
    if not measures:
        warn(
            f"{experiment.name} was not run: it needs real labelled tasks. Choose the laptop "
            "scale, which downloads them, or name their folder with --data."
        )
        return Results(experiment, runs, "yours")
    with writing_to(folder):
        (folder / "records").mkdir(parents=True, exist_ok=True)
    work = _in_order(_available(chosen, scale), numbers)
    pretrains = any(not (arm.weights or arm.linear) for arm in experiment.arms)
    wants_novels = text is None and scale.novels and pretrains
    texts = read_novels(data_folder(data)) if wants_novels else read_texts(text)
    pretrainer = Pretrainer(METHOD, scale, texts, folder, hardware, progress)
    recorder = Recorder(experiment.name, measures, tasks, pretrainer)

    diverged = []
    with warnings.catch_warnings(), tqdm(work, unit="run", disable=not progress) as bar:
        # A plateau or a collapse is a result here, and the report gives it.
        warnings.simplefilter("ignore", LmcoreWarning)
        for arm, seed in bar:
            bar.set_description(f"{arm.name}, seed {seed}")
            try:
                runs[arm.name].append(recorder.complete(_with_changed_code(arm), seed))
            except DivergedError:
                diverged.append((arm.name, seed))
    if diverged:
        named = ", ".join(f"{name} with seed {seed}" for name, seed in diverged)
        warn(f"These diverged and are left out: {named}. Give them a lower rate.")
    now = environment(hardware)
    old = [each for records in runs.values() for each in records if each.environments != [now]]
    if old:
        before = sorted({used for each in old for used in each.environments} - {now})
        warn(
            f"{len(old)} run(s) of {experiment.name} are old: they were made with other code, "
            f"another device or another precision ({'; '.join(before)}; now: {now}). To run them "
            "afresh, give a new folder with --out."
        )
    failed, others = {name for name, _ in diverged}, read_records(folder / "records")
    return Results(experiment, runs, "yours", len(diverged), len(old), failed, others)


def _with_changed_code(arm: Arm) -> Arm:
    """If the library's own model has been edited, this is another arm, with its own records."""
    if arm.linear or not (edits := changed_code()):
        return arm
    return replace(arm, architecture=partial(_edited_model, arm.architecture, edits))


def _edited_model(own: Architecture | None, edits: object, config: ModelConfig) -> LanguageModel:
    return build(own, config)


def _measures(
    experiment: Experiment, scale: Scale, root: Path | None, stand_ins: bool
) -> tuple[list[str], dict[str, LabelledTask]]:
    """Those that can be scored here, and the real tasks that they need."""
    needs = {name: p.task for name in experiment.measures if (p := MEASURES[name].protocol)}
    tasks = find_tasks(needs.values(), root, scale.downloads)
    left_out = {name for name, task in needs.items() if task not in tasks}
    left_out |= set() if stand_ins else set(STAND_INS)
    return [name for name in experiment.measures if name not in left_out], tasks


def _available(arms: Sequence[Arm], scale: Scale) -> list[Arm]:
    remote = [a for a in arms if a.weights and not scale.downloads and not is_local(a.weights)]
    if remote:
        warn(
            f"The {scale.name} scale downloads nothing, so these are left out: "
            f"{', '.join(arm.name for arm in remote)}. Choose the laptop scale."
        )
    return [arm for arm in arms if arm not in remote]


def _in_order(arms: Sequence[Arm], seeds: Sequence[int]) -> list[tuple[Arm, int]]:
    """Seed by seed, so that a run cut short still compares its arms. Given weights load once."""
    trained = [(arm, seed) for seed in seeds for arm in arms if not arm.weights]
    return trained + [(arm, seed) for arm in arms if arm.weights for seed in seeds]
