"""The course models that ship in the package."""

import pytest
import torch
import transformers as hf

import lmcore
from lmcore.checkpoints.hub import BUNDLED_FOLDER, BUNDLED_MODELS, ENGLISH_MODELS
from lmcore.storage import read_json
from lmcore.training.pretrain.probes import read_snapshots, take_probe
from lmcore.training.runs.settings import differences
from scripts.bundle_course_model import card
from scripts.course_models import COURSE_MODELS
from tests.support import CHINESE, assert_agree


def test_the_english_ones_are_under_20_mb_and_all_are_under_30():
    def size(names):
        return sum(path.stat().st_size for n in names for path in (BUNDLED_FOLDER / n).iterdir())

    assert sorted(path.name for path in BUNDLED_FOLDER.iterdir()) == sorted(BUNDLED_MODELS)
    assert 1e6 < size(ENGLISH_MODELS) < 20e6 and size(BUNDLED_MODELS) < 30e6


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_the_script_still_has_the_recipe_that_trained_it(name):
    stored = read_json(BUNDLED_FOLDER / name / "run.json")["settings"]["recipe"]
    assert list(differences(stored, COURSE_MODELS[name].recipe)) == []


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
    auto = hf.AutoModelForCausalLM if "gpt" in name else hf.AutoModelForMaskedLM
    ours, text = lmcore.load(name), "She opened the door." if name in ENGLISH_MODELS else CHINESE
    ids = hf.AutoTokenizer.from_pretrained(BUNDLED_FOLDER / name)(text)["input_ids"]
    assert ids == ours.tokenizer.encode(text).ids
    theirs = auto.from_pretrained(BUNDLED_FOLDER / name)(torch.tensor([ids])).logits
    assert_agree(ours.model(torch.tensor([ids])).logits, theirs)


@pytest.mark.parametrize("name", ["course-bert-zh", "course-gpt-zh"])
def test_the_chinese_models_have_a_token_for_each_everyday_character(name):
    tokenizer = lmcore.load_tokenizer(name)
    ids = tokenizer.encode(CHINESE, special_tokens=False).ids
    assert [tokenizer.label(id) for id in ids] == list(CHINESE)
    result = read_json(BUNDLED_FOLDER / name / "run.json")["result"]
    assert result["heldout_loss"] < result["unigram_loss"] - 1


def test_the_chinese_models_fill_a_blank_and_go_on_writing(command):
    filled = command("fill-mask", "這是一個很重要的問[MASK]。", "--model", "course-bert-zh")
    assert filled["predictions"][0][0]["token"] == "題"
    written = command("generate", "台灣的", "--model", "course-gpt-zh", "--seed", 0)["text"]
    assert written.startswith("台灣的") and len(written) > 40 and " " not in written
