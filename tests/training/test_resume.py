"""Interruptions of every kind, and folders that must be left alone."""

import errno
import json
import os
import random
import signal
import time

import pytest
import torch

import lmcore
from lmcore.training import loop
from lmcore.training.runs.folder import STATE_FILE, RunFolder, read_metrics
from tests.processes import run_on_two_ranks, start
from tests.support import assert_agree

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")

SETTINGS = {
    "tokens": 12_000,
    "lengths": [16, 32],
    "batch_size": 8,
    "vocab_size": 600,
    "dropout": 0.1,
    "device": "cpu",
    "precision": "fp32",
    "progress": False,
}
# Saves after every step, so that a kill is as likely to land inside a save as outside one.
CHILD = """
import json, sys, lmcore
from lmcore.training import loop
loop.CHECKPOINT_SECONDS, loop.SAVING_SHARE = 0, 1e9
lmcore.pretrain("bert", sys.argv[1], sys.argv[2], **json.loads(sys.argv[3]))
"""


@pytest.fixture(scope="module")
def train(text_folder):
    return lambda out, **changes: lmcore.pretrain("bert", out, text_folder, **SETTINGS | changes)


@pytest.fixture(scope="module")
def finished(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    train(folder)
    return folder


@pytest.fixture(scope="module")
def finished_short(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("short")
    train(folder, tokens=1500)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def assert_same_run(folder, reference):
    assert contents(folder)["model.safetensors"] == contents(reference)["model.safetensors"]
    ours, wanted = ([row | {"seconds": 0} for row in read_metrics(f)] for f in (folder, reference))
    assert ours == wanted


def at_step(step, action):
    return lambda rows, _: action() if rows and rows[-1]["step"] == step else None


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


def test_kills_at_random_moments_end_in_the_same_bits(train, finished, text_folder, tmp_path):
    moments = random.Random(0)
    for rows in (1, 12, 25):
        child = start(CHILD, tmp_path, text_folder, json.dumps(SETTINGS))
        while len(read_metrics(tmp_path)) < rows and child.is_alive():
            time.sleep(0.002)
        time.sleep(moments.uniform(0, 0.08))
        child.kill()
        child.join()
        assert child.exitcode != 0
    steps = []
    train(tmp_path, watch=lambda rows, _: steps.append(len(rows)))
    assert steps[0] >= 24
    assert_same_run(tmp_path, finished)
    assert contents(tmp_path).keys() == contents(finished).keys()


@pytest.mark.parametrize("changes", [{}, {"recipe": "bert"}, {"precision": "fp16", "tokens": 2000}])
def test_ctrl_c_saves_that_very_step(changes, train, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "a", watch=at_step(5, press_ctrl_c), **changes)
    assert RunFolder(tmp_path / "a", {}).load_state()[1]["step"] == 5
    assert lmcore.fill_mask(lmcore.load(tmp_path / "a"), "the [MASK]")
    with (tmp_path / "a" / "metrics.jsonl").open("ab") as file:
        file.write(b'{"step": 6}\n{"step": 7, "cut sh')
    for name in "ab":
        train(tmp_path / name, **changes)
    assert_same_run(tmp_path / "a", tmp_path / "b")


@pytest.mark.parametrize("good_writes", range(7))
def test_a_full_disk_leaves_the_last_checkpoint_good(
    good_writes, train, finished_short, tmp_path, monkeypatch
):
    """Each value fails a different file of a checkpoint."""
    writes = iter(range(good_writes))

    def full_disk(descriptor):
        if next(writes, None) is None:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size - 5)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(loop, "SAVING_SHARE", 1e9)
        fill_disk = at_step(3, lambda: patch.setattr(os, "fsync", full_disk))
        with pytest.raises(lmcore.InputError, match="No space left"):
            train(tmp_path / "a", watch=fill_disk, tokens=1500)
    assert not list((tmp_path / "a").glob("*.partial"))
    assert lmcore.load(tmp_path / "a").model.config.family == "bert"
    train(tmp_path / "a", tokens=1500)
    assert_same_run(tmp_path / "a", finished_short)


def test_a_finished_run_is_reopened_and_not_touched(train, finished):
    before = contents(finished)
    with pytest.warns(lmcore.LmcoreWarning, match="finished"):
        run = train(finished)
    assert run.heldout_loss == run.history[-1]["heldout_loss"]
    assert contents(finished) == before


@pytest.mark.parametrize(
    ("changes", "cause"), [({"seed": 1}, "seed was 0, now 1"), ({"tokens": 99}, "tokens was 12000")]
)
def test_a_different_run_is_refused(changes, cause, train, finished):
    before = contents(finished)
    with pytest.raises(lmcore.InputError, match=cause):
        train(finished, **changes)
    assert contents(finished) == before


@pytest.mark.parametrize(
    ("name", "cause"), [("thesis.txt", "already holds thesis"), ("run.json", "format version")]
)
def test_other_files_are_never_overwritten(name, cause, train, tmp_path):
    (tmp_path / name).write_text("{}")
    with pytest.raises(lmcore.InputError, match=cause):
        train(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert (tmp_path / name).read_text() == "{}"


def test_damaged_state_is_reported_and_not_replaced(train, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, watch=at_step(2, press_ctrl_c))
    (tmp_path / STATE_FILE).write_bytes(b"cut short")
    with pytest.raises(lmcore.InputError, match="damaged"):
        train(tmp_path)
    assert (tmp_path / STATE_FILE).read_bytes() == b"cut short"


def test_a_second_trainer_is_kept_out(train, tmp_path):
    with pytest.raises(lmcore.InputError, match="Another process"):
        train(tmp_path, watch=at_step(1, lambda: train(tmp_path)))


@pytest.mark.parametrize(
    "changes",
    [{"micro_batch_tokens": 64}, {"batch_size": 1, "lengths": [32], "dropout": 0, "tokens": 300}],
    ids=["accumulating, with dropout", "fewer rows than processes"],
)
def test_two_processes_make_the_same_update_as_one(changes, train, text_folder, tmp_path):
    changes = {"tokens": 1500} | changes
    run_on_two_ranks(CHILD, tmp_path, text_folder, json.dumps(SETTINGS | changes))

    alone = train(None, **changes)
    for name in ("token_loss", "next_sentence_loss", "gradient_norm", "tokens"):
        wanted = [row[name] for row in alone.history]
        assert [row[name] for row in read_metrics(tmp_path)] == pytest.approx(wanted, rel=1e-4)
    models = lmcore.load_model(tmp_path), alone.checkpoint.model
    assert_agree(*(torch.nn.utils.parameters_to_vector(model.parameters()) for model in models))


def test_two_processes_that_are_killed_resume_to_the_same_bits(text_folder, tmp_path):
    settings = json.dumps(SETTINGS | {"tokens": 3000, "micro_batch_tokens": 64})
    dying = CHILD.replace(
        "loop.CHECKPOINT_SECONDS,",
        "import os\nfrom lmcore.training.step import Learner\nstep = Learner.step\n"
        "Learner.step = lambda *a: os._exit(0) if a[-1][1] == 6 else step(*a)\n"
        "loop.CHECKPOINT_SECONDS,",
    )
    run_on_two_ranks(dying, tmp_path / "a", text_folder, settings)
    assert 0 < RunFolder(tmp_path / "a", {}).load_state()[1]["step"] <= 6
    for name in "ab":
        run_on_two_ranks(CHILD, tmp_path / name, text_folder, settings)
    assert_same_run(tmp_path / "a", tmp_path / "b")
