"""Fine-tuning, from a pre-trained model and labelled examples to a model and its report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lmcore.arguments import checked, is_path, model_of, seed_numbers
from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.checkpoints.hub import pinned
from lmcore.data import overlap
from lmcore.data.items import DEV_SHARE
from lmcore.data.reader import Data, Reader
from lmcore.data.splits import prepare_splits
from lmcore.data.tables.columns import Columns
from lmcore.errors import InputError, require_at_least, warn
from lmcore.hardware import choose_hardware
from lmcore.models.custom import code_settings, seeded
from lmcore.models.parameters import count_parameters
from lmcore.objectives.losses import Loss
from lmcore.storage import PathLike
from lmcore.tasks.finetuned import FineTuned, load_finetuned
from lmcore.tasks.kinds import kind_named
from lmcore.tasks.losses import balanced_loss
from lmcore.tasks.transfer import NOTHING, Body, attach_head
from lmcore.text.tokenizers.coverage import warn_if_unreadable
from lmcore.training.finetune.comparison import LinearComparison
from lmcore.training.finetune.heads import (
    copy_head,
    finetuned_source,
    holds_more_for,
    with_fitting_head,
    with_kept_labels,
)
from lmcore.training.finetune.job import FineTuning, FineTuningRun
from lmcore.training.finetune.recipes import TaskRecipe, follows_paper, task_recipe
from lmcore.training.finetune.resuming import Begun
from lmcore.training.finetune.search import Setting, grid, searched
from lmcore.training.launch import Launcher
from lmcore.training.loop import Outcome
from lmcore.training.parallel import is_first_process, join_processes
from lmcore.training.runs.folder import RunFolder, discard_state, read_metrics
from lmcore.training.runs.settings import given


@checked
def finetune(
    model: PathLike | Checkpoint | FineTuned,
    out: PathLike | None = None,
    *,
    task: str | None = None,
    data: Data | None = None,
    train: Data | None = None,
    dev: Data | None = None,
    columns: Columns | None = None,
    kind: str | None = None,
    encoding: str | None = None,
    symmetric: bool | None = None,
    dev_share: float = DEV_SHARE,
    train_limit: int | None = None,
    dev_limit: int | None = None,
    recipe: str | TaskRecipe = "auto",
    epochs: float | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    max_length: int | None = None,
    auxiliary_weight: float | None = None,
    search: bool = False,
    windows: bool = True,
    new_head: bool = False,
    layers: int | None = None,
    pretrained: bool = True,
    frozen: bool = False,
    class_weights: bool = False,
    loss: Loss | None = None,
    seed: int = 0,
    seeds: int | Sequence[int] = 1,
    device: str = "auto",
    precision: str = "auto",
    micro_batch_tokens: int | None = None,
    progress: bool = True,
    tensorboard: bool = False,
    linear_baseline: bool = True,
) -> FineTuningRun:
    """Fine-tune on a benchmark (`task`, found in `data`) or on `train`. The same call resumes it.

    model: a pre-trained or fine-tuned model, its name or its folder.
    out: the run's folder. With none, nothing is saved.
    task: a benchmark's name, such as "sst2".
    data: the benchmark's file or folder. With none, it is found or downloaded.
    train: a file, a DataFrame, a list of rows or `Item`s, (texts, labels), or a `Dataset`.
    dev: examples to test on, in any of those forms.
    kind: "classes", "multi-label", "score" or "tags". With none, it is inferred from the labels.
    symmetric: whether a GPT reads each pair in both orders. It does for scores, unless told.
    dev_share: with no `dev`, this share of the training examples is set aside.
    train_limit, dev_limit: use a random sample of this many examples.
    recipe: "paper", "course", or "auto" to choose by the model's size. The arguments from
        `epochs` to `auxiliary_weight` each replace one of its settings.
    epochs: passes over the training examples, such as 3 or 0.5.
    learning_rate: the rate at the peak of the schedule.
    batch_size: examples in a step.
    max_length: the most tokens in a sequence.
    auxiliary_weight: how much of the next-token loss a GPT adds to the task's. GPT-1 adds 0.5.
    search: try several rates and numbers of epochs, and keep the best on the dev set.
    windows: False cuts a text that is longer than `max_length`, as benchmarks always do.
    new_head: True gives a fine-tuned model a new head, even where its own would fit.
    layers: transfer the embeddings and only the first so many blocks.
    pretrained: False transfers nothing.
    frozen: True trains the head alone. On a sentence encoder, it reads that model's own vectors.
    class_weights: True makes a rare class count as much in the loss as a common one.
    loss: a function from the logits and the labels to their mean loss, in place of the task's own.
    seed: decides the new weights, the order of the examples and dropout.
    seeds: how many runs, counting up from `seed`; or the seeds themselves. The later ones go in
        `out`/seed-N.
    linear_baseline: False leaves out the linear model that the report compares this one with.
    """
    numbers = seed_numbers(seeds, seed)
    model, seed = model_of(model), numbers[0]
    require_at_least("The number of layers", layers or 0, 0)
    hardware = choose_hardware(device, precision)
    launcher = Launcher(hardware, out, micro_batch_tokens, progress, tensorboard)
    if train is None and task is None and not is_path(data):
        train, data = data, None
    if (train is None and task is None) or (train is not None and data is not None):
        raise InputError("Give either --task NAME [--data DIR] or --train FILE [--dev FILE].")

    begun = Begun(out)
    located = pinned(model, begun.origin) if isinstance(model, str) else model
    source = finetuned_source(located) if begun.may_keep_head and not new_head else None
    reader, like = Reader(columns, encoding, kind), None
    if task is None and source and holds_more_for(source.task, reader, train):
        like = source.task
    elif task is None:
        reader, like = begun.reading(reader, train)
    read = reader.training_and_dev(task, data, train, dev, like)
    body = Body.of(located)
    is_whole = pretrained and layers in (None, body.config.layers)
    source = source and with_fitting_head(source, read[0], is_whole)
    first_task = with_kept_labels(read[0], source.task) if source else read[0].task
    training, held = prepare_splits(
        *read,
        task=begun.to_split(first_task, windows),
        dev_share=dev_share,
        train_limit=train_limit,
        dev_limit=dev_limit,
        symmetric=symmetric,
    )
    task_kind = kind_named(training.task.kind)
    pools = frozen and is_whole and not task_kind.per_token
    pooling = source.task.pooling if source else body.own_pooling() if pools else ""
    own_task = begun.settled(replace(task_kind.task_for(training), pooling=pooling))

    body = replace(body, tokenizer=begun.tokenizer(body.tokenizer))
    warn_if_unreadable(body.tokenizer, training.texts())
    config = body.config
    hardware.require_room_to_train(count_parameters(config).total)
    if auxiliary_weight and (config.traits.masked_lm or frozen):
        raise InputError(
            "The auxiliary loss is for a GPT that is not frozen. Leave its weight out."
        )
    if class_weights and loss:
        raise InputError("A loss of your own replaces the class weights. Leave one of them out.")
    used_loss = balanced_loss(training) if class_weights else loss
    asked = given(
        recipe=recipe,
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        max_length=max_length,
        auxiliary_weight=auxiliary_weight,
    )
    gentle = source and len(read[0].task.labels) < len(source.task.labels) == len(own_task.labels)
    case = "unanswerable" if own_task.unanswerable else own_task.kind
    usual = task_recipe(recipe, config, case, frozen, bool(gentle))

    layers = layers if pretrained else NOTHING
    settings: dict[str, object] = {
        "job": "finetune",
        "task": replace(own_task, columns={}, pair_first=False, numbers_as_names=False),
        "layers": layers,
        "frozen": frozen,
        "training_examples": training.fingerprint(),
        "dev_examples": held.fingerprint(),
        "model": body.fingerprint(),
        **given(head=source and source.fingerprint(), class_weights=class_weights or None),
    }
    seen = overlap.digests(training.items, own_task)
    seen = np.union1d(seen, seen if source is None or source.seen is None else source.seen)

    name = "" if isinstance(model, Checkpoint | FineTuned) else str(model)
    linear = LinearComparison(training, held, name) if linear_baseline else None

    def run(number: int, setting: Setting, path: Path | None) -> FineTuningRun:
        plan = begun.recipe(usual, len(training), asked | setting)
        with seeded(number):
            fresh = attach_head(body, own_task, plan.dropout, layers)
        task_kind.start_head(fresh.model, training)
        if source:
            copy_head(source, fresh)
        own = {"seed": number, "recipe": plan} | settings | code_settings(fresh.model, loss=loss)
        if frozen:
            fresh.model.transformer.requires_grad_(False)
        fresh = replace(fresh, max_length=plan.max_length, seen=seen)
        job = FineTuning(fresh, plan, training, held, hardware, number, used_loss)
        folder = RunFolder(path, own, asked | setting, body.origin) if path else None
        return _run(job, launcher, folder, linear)

    top, setting = None if out is None else Path(out), Setting()
    # Once for all the seeds: they can't reliably join again.
    with join_processes(hardware.device) as processes:
        if not search:
            first = run(seed, setting, top)
        elif processes.size > 1:
            raise InputError("A search can't run under torchrun. Start it plainly.")
        else:
            paper = config.family if follows_paper(recipe, config, frozen) else None
            tried = grid(begun.recipe(usual, len(training), asked), paper, asked)
            identity = {"seed": seed, "asked": asked, **settings}
            first, setting = searched(tried, partial(run, seed), top, identity)
        others = {n: run(n, setting, top and top / f"seed-{n}").metrics for n in numbers[1:]}
    return replace(first, seeds={seed: first.metrics} | others) if others else first


def _run(
    job: FineTuning, launcher: Launcher, folder: RunFolder | None, linear: LinearComparison | None
) -> FineTuningRun:
    def compared(run: FineTuningRun) -> FineTuningRun:
        return linear.added_to(run) if linear else run

    def conclude(outcome: Outcome) -> FineTuningRun:
        return compared(job.conclude(outcome, launcher.shows_progress))

    if folder and (result := folder.check()):
        warn(f"{folder.path} already holds this run, finished. Nothing more was trained.")
        model = load_finetuned(folder.path, launcher.hardware.device, architecture=job.model)
        run = compared(FineTuningRun(model=model, history=read_metrics(folder.path), **result))
    else:
        run = launcher.run(job, folder, conclude)
    run = job.with_texts(run)
    if is_first_process():
        if folder and run.model.seen is not None:
            overlap.remember(run.model.fingerprint(), run.model.seen)
            discard_state(folder.path)
        for message in run.warnings:
            warn(f"Seed {run.seed}: {message}")
    return run
