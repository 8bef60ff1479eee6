"""The three course models that ship in the package."""

import pytest
import torch
import transformers as hf

import lmcore
from lmcore.checkpoints.hub import BUNDLED_FOLDER, BUNDLED_MODELS
from lmcore.storage import read_json
from lmcore.training.pretrain.probes import read_snapshots, take_probe
from scripts.bundle_course_model import card
from tests.support import assert_agree


def test_together_they_are_under_20_mb():
    assert 1e6 < sum(path.stat().st_size for path in BUNDLED_FOLDER.glob("*/*")) < 20e6


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_the_card_and_the_last_snapshot_describe_these_weights(name):
    checkpoint, folder = lmcore.load(name), BUNDLED_FOLDER / name
    result = read_json(folder / "run.json")["result"]
    assert (folder / "README.md").read_text(encoding="utf-8") == card(name, checkpoint, result)
    first, *_, last = read_snapshots(name)
    assert (first.tokens, last.tokens) == (0, result["tokens"])
    for before, after in zip(first.probes, last.probes, strict=True):
        now = take_probe(checkpoint, after.text).answer_probability
        assert now == pytest.approx(after.answer_probability, abs=0.01)
        assert now > before.answer_probability


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_transformers_opens_them(name):
    auto = hf.AutoModelForCausalLM if name == "course-gpt" else hf.AutoModelForMaskedLM
    ours, text = lmcore.load(name), "She opened the door."
    ids = hf.AutoTokenizer.from_pretrained(BUNDLED_FOLDER / name)(text)["input_ids"]
    assert ids == ours.tokenizer.encode(text).ids
    theirs = auto.from_pretrained(BUNDLED_FOLDER / name)(torch.tensor([ids])).logits
    assert_agree(ours.model(torch.tensor([ids])).logits, theirs)
