"""A plausible call does what was meant, or says what it got and what it takes."""

import numpy as np
import pandas as pd
import pytest
import torch

import lmcore
from lmcore import InputError
from tests.tasks.examples import checkpoint, made_up

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")
TEXTS = ["of the people", "by it"]


@pytest.fixture(scope="module")
def bert(corpora):
    return checkpoint(corpora, "bert")


def test_a_name_works_as_its_model_does():
    gpt, options = lmcore.load("course-gpt"), {"max_tokens": np.int64(3), "seed": np.int32(1)}
    assert lmcore.generate("course-gpt", "We", **options) == lmcore.generate(gpt, "We", 3, seed=1)
    assert lmcore.next_tokens("course-gpt", "We") == lmcore.next_tokens(gpt, "We")
    assert lmcore.fill_mask("course-gpt", "We [MASK]") == lmcore.fill_mask(gpt, "We [MASK]")
    real = sum(weight.numel() for weight in gpt.model.parameters())
    assert {lmcore.count_parameters(each).total for each in ("course-gpt", gpt, gpt.model)} == {
        real
    }
    assert lmcore.rough_count("bert-base") == lmcore.rough_count(lmcore.preset("bert-base"))
    assert lmcore.build_model("gpt-tiny").config == lmcore.preset("gpt-tiny")


def test_features_of_a_table(bert):
    wanted = torch.stack(lmcore.extract_features(bert, TEXTS))
    frame = pd.DataFrame({"id": [1, 2], "remark": TEXTS}, index=["b", "a"])
    for texts in (frame, frame.to_dict("list"), frame["remark"], np.array(TEXTS)):
        for layers in (-1, np.array([-1]), pd.Series([-1])):
            assert torch.equal(torch.stack(lmcore.extract_features(bert, texts, layers)), wanted)
    table = lmcore.extract_features(bert, frame, as_frame=True)
    assert list(table.index) == ["b", "a"] and np.array_equal(table, wanted)
    words = lmcore.extract_features(bert, frame, pool="words", as_frame=True)
    assert list(words.index) == list("bbbaa")
    with pytest.warns(lmcore.LmcoreWarning, match="missing. The first is 2"):
        assert len(lmcore.extract_features(bert, ["of", np.nan])) == 2


def test_features_are_saved_and_opened_as_any_list_of_tensors(bert, tmp_path):
    features = lmcore.extract_features(bert, pd.Series(TEXTS))
    torch.save(features, tmp_path / "a.pt")
    assert torch.equal(torch.stack(torch.load(tmp_path / "a.pt")), torch.stack(features))


def test_pretraining_takes_a_notebooks_values(bert, text_folder):
    texts = pd.Series([path.read_text(encoding="utf-8") for path in text_folder.iterdir()] + [None])
    options = {"tokens": "2k", "lengths": 32, "batch_size": np.int64(8), "seed": np.uint8(1)}
    options |= {"learning_rate": np.float32(1e-3), "device": "cpu", "progress": False}
    size = lmcore.preset("bert-tiny", layers=np.int64(1), width=16.0)
    run = lmcore.pretrain(
        "bert", None, lmcore.Corpus(texts=texts), size=size, tokenizer=bert, **options
    )
    assert run.history[-1]["steps"] == 8 and run.checkpoint.model.config.max_length == 32
    assert run.checkpoint.tokenizer.encode("the").ids == bert.tokenizer.encode("the").ids
    assert lmcore.fill_mask(run, "a [MASK]") == lmcore.fill_mask(run.checkpoint, "a [MASK]")


def test_a_tokenizer_learns_from_a_file_and_not_from_its_name(text_folder):
    path = text_folder / "00.txt"
    sources = lmcore.Corpus(path), path, str(path), [str(path)]
    made = [lmcore.train_tokenizer("wordpiece", each, np.int64(200)) for each in sources]
    assert len({tokenizer.backend.to_str() for tokenizer in made}) == 1


def test_home_and_auto(bert, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    bert.save("~/saved")
    assert lmcore.load(tmp_path / "saved", device="auto").model.config == bert.model.config


def test_a_note_points_at_the_line_that_called():
    with pytest.warns(lmcore.LmcoreWarning, match="left to right") as notes:
        lmcore.fill_mask("course-gpt", "We [MASK]")
    assert notes[0].filename == __file__


def test_decoding_passes_over_places_with_no_target(bert):
    assert bert.tokenizer.decode([lmcore.IGNORE, 200]) == bert.tokenizer.decode([200])


REFUSED = {
    "`layers` takes a whole number, but it was given 2.5": lambda m: lmcore.preset(
        "gpt1", layers=2.5
    ),
    "`text` takes one string": lambda m: lmcore.fill_mask(m, ["a [MASK]"]),
    "`text` takes one string, but it was given nan": lambda m: lmcore.generate(m, np.nan),
    "call encode for each text": lambda m: m.tokenizer.encode(TEXTS),
    "-1 is no token's id": lambda m: m.tokenizer.decode([-1]),
    "`top_k` takes a whole number": lambda m: lmcore.fill_mask(m, "a [MASK]", top_k=None),
    "`seed` takes a whole number": lambda m: lmcore.finetune(m, task="era", seed=None),
    "`out` takes a path, but it was given a Dataset": lambda m: lmcore.finetune(
        m, made_up("score")
    ),
    r"Checkpoint\(model, tokenizer\)": lambda m: lmcore.finetune(m.model, train=made_up("score")),
    "lmcore.load opens a trained model": lambda m: lmcore.build_model("course-bert"),
    r"Corpus\(texts=": lambda m: lmcore.pretrain("gpt", text="It was so. " * 99),
    "one column of a table": lambda m: lmcore.Corpus(texts=pd.DataFrame({"text": TEXTS})),
    "one column of texts": lambda m: lmcore.extract_features(m, {"a": TEXTS, "b": TEXTS}),
    "no-such.txt": lambda m: lmcore.train_tokenizer("wordpiece", "no-such.txt", 100),
    "Unknown device 'gpu'": lambda m: lmcore.load("course-gpt", device="gpu"),
    "no cuda device": lambda m: lmcore.load("course-gpt", device="cuda"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_cause(cause, bert, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=cause):
        REFUSED[cause](bert)
