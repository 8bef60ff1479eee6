"""Pre-training that goes on from a checkpoint."""

import shutil

import pytest
import torch
import transformers as hf

import lmcore
from lmcore.checkpoints.hub import BUNDLED_FOLDER
from lmcore.training.runs.folder import read_run
from tests.support import assert_agree, released, slow, small_config
from tests.training.test_resume import at_step, contents, press_ctrl_c

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")
QUICK = {"tokens": 2500, "lengths": [32], "device": "cpu", "precision": "fp32", "progress": False}


@pytest.fixture(scope="module")
def source(text_folder, tmp_path_factory):
    """A user's own model, with an objective that its config does not imply."""
    folder = tmp_path_factory.mktemp("source")
    objective = lmcore.Objective(format="doc-sentences", masking=lmcore.Masking(whole_word=True))
    options = {"size": small_config("bert"), "vocab_size": 600, "objective": objective}
    lmcore.pretrain("bert", folder, text_folder, **options, **QUICK)
    return folder


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("course-gpt", "contiguous"),
        slow("course-bert", "segment-pair"),
        slow("course-roberta", "full-sentences"),
    ],
)
def test_a_course_model_gains_on_new_text(name, format, command, text_folder, tmp_path):
    flags = ["--text", text_folder, "--tokens", "12k", "--batch-size", 4]
    report = command("pretrain", name, "--out", tmp_path, *flags)
    assert report["heldout_loss"] < report["initial_loss"] - 0.05
    assert read_run(tmp_path)["settings"]["objective"]["format"] == format
    before, after = lmcore.load(name), lmcore.load(tmp_path)
    assert after.model.config == before.model.config
    assert after.tokenizer.backend.get_vocab() == before.tokenizer.backend.get_vocab()
    assert command("pretrain", name, "--out", tmp_path, *flags) == report


def test_both_losses_are_on_the_same_targets(source, text_folder):
    run = lmcore.pretrain(source, None, text_folder, learning_rate=1e-12, **QUICK)
    assert run.heldout_loss == pytest.approx(run.initial_loss, abs=1e-5)


def test_it_resumes_with_the_sources_objective_and_leaves_it_alone(source, text_folder, tmp_path):
    before, stop = contents(source), at_step(2, press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        lmcore.pretrain(source, tmp_path / "a", text_folder, watch=stop, **QUICK)
    a, b = (lmcore.pretrain(source, tmp_path / name, text_folder, **QUICK) for name in "ab")
    assert (a.initial_loss, a.heldout_loss) == (b.initial_loss, b.heldout_loss)
    ours, theirs = (read_run(each)["settings"]["objective"] for each in (tmp_path / "a", source))
    assert ours == theirs and ours["masking"]["whole_word"]
    assert contents(source) == before


def test_a_checkpoint_in_hand_is_not_changed(source, text_folder):
    checkpoint = lmcore.load(source)
    run = lmcore.pretrain(checkpoint, None, text_folder, **QUICK)
    assert torch.equal(checkpoint.model.output_weight, lmcore.load_model(source).output_weight)
    assert not torch.equal(checkpoint.model.output_weight, run.checkpoint.model.output_weight)


def test_other_starting_weights_are_another_run(source, text_folder, tmp_path):
    lmcore.pretrain(source, tmp_path / "a", text_folder, **QUICK)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    with pytest.raises(lmcore.InputError, match="source was"):
        lmcore.pretrain(tmp_path / "b", tmp_path / "a", text_folder, **QUICK)


def test_a_loss_that_rose_is_reported(text_folder):
    with pytest.warns(lmcore.LmcoreWarning, match="loss rose"):
        lmcore.pretrain("course-gpt", None, text_folder, learning_rate=0.02, **QUICK)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--size", "tiny"], "its own size"),
        (["--vocab-size", 500], "its own size, tokenizer"),
        (["--lengths", 256], "positions for 128"),
        (["--format", "segment-pair"], "no next-sentence head"),
        (["--out", BUNDLED_FOLDER / "course-roberta" / "more"], "in the folder of"),
    ],
)
def test_what_cannot_change_is_refused(flags, cause, refusal, tmp_path):
    assert cause in refusal("pretrain", "course-roberta", "--out", tmp_path / "run", *flags)
    assert not (tmp_path / "run").exists()


@pytest.mark.hub
def test_a_released_bert_goes_on_and_transformers_opens_it(text_folder, tmp_path):
    name = "google/bert_uncased_L-2_H-128_A-2"
    released(name)
    run = lmcore.pretrain(name, tmp_path, text_folder, **QUICK | {"tokens": 10_000})
    assert run.heldout_loss < run.initial_loss
    ids = torch.tensor([run.checkpoint.tokenizer.encode("The [MASK] is strong.").ids])
    theirs = hf.AutoModelForMaskedLM.from_pretrained(tmp_path)(ids).logits
    assert_agree(run.checkpoint.model(ids).logits, theirs)
