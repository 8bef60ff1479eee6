"""Classifiers that transformers wrote, or wrote again."""

import json

import pytest
import torch
import transformers as hf

import lmcore
from lmcore.tasks.transfer import Body, attach_head
from tests.support import scrambled, small_model

TEXTS = ["The people of this nation.", "Peace", "We will not go back to war, and they know it."]
Classifier = hf.AutoModelForSequenceClassification


def pretrained(family, corpora, **changes):
    model = small_model(family, vocab_size=600, max_length=64, **changes)
    return lmcore.Checkpoint(model, corpora[family].tokenizer)


@pytest.fixture
def ours(corpora, tmp_path):
    task = lmcore.Task(kind="classes", labels=("bad", "good"), columns={"text": "review"})
    tuned = attach_head(Body.of(pretrained("bert", corpora)), task, dropout=0.0)
    scrambled(tuned.model)
    tuned.save(tmp_path)
    return tmp_path


def assert_answers_as_the_pipeline(folder, texts=TEXTS):
    rows = [
        dict(zip(("text", "text_pair"), t, strict=True)) if type(t) is tuple else t for t in texts
    ]
    wanted = hf.pipeline("text-classification", str(folder), device="cpu")(rows)
    guesses = lmcore.predict(folder, texts, device="cpu")
    assert [guess.value for guess in guesses] == [each["label"] for each in wanted]
    assert [g.confidence for g in guesses] == pytest.approx([w["score"] for w in wanted], abs=1e-5)


@pytest.mark.parametrize("labels", [("good", "bad"), ("LABEL_0", "LABEL_1"), ("a", "b", "c")])
def test_labels_that_were_changed_in_transformers_win(ours, labels):
    model = Classifier.from_pretrained(
        ours, id2label=dict(enumerate(labels)), ignore_mismatched_sizes=True
    )
    scrambled(model).save_pretrained(ours)
    assert "lmcore_task" in json.loads((ours / "config.json").read_bytes())
    task = lmcore.load_finetuned(ours).task
    assert task.labels == labels
    assert bool(task.columns) == (len(labels) == 2)  # The rest holds while the head does.
    assert_answers_as_the_pipeline(ours)


def test_another_head_from_transformers_is_another_task(ours):
    hf.AutoModelForTokenClassification.from_pretrained(ours).save_pretrained(ours)
    assert lmcore.load_finetuned(ours).task.kind == "tags"
    hf.AutoModel.from_pretrained(ours).save_pretrained(ours)
    with pytest.raises(lmcore.InputError, match="not fine-tuned"):
        lmcore.load_finetuned(ours)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"problem_type": "regression"}, "gives 2 scores"),
        ({"id2label": None, "num_labels": 10**10}, "num_labels"),
        ({"lmcore_task": {"format_version": 1, "max_length": 10**12}}, "max_length"),
    ],
)
def test_a_head_that_we_would_misread_is_refused(ours, changes, cause):
    path = ours / "config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))
    with pytest.raises(lmcore.InputError, match=cause):
        lmcore.load_finetuned(ours)


@pytest.mark.parametrize(
    ("family", "changes"), [("bert", {}), ("gpt", {}), ("gpt", {"pre_norm": True})]
)
def test_an_untied_classifier_and_a_gpt_without_markers_open(family, changes, corpora, tmp_path):
    pretrained(family, corpora, **changes).save(tmp_path)
    torch.manual_seed(0)
    model = Classifier.from_pretrained(tmp_path, num_labels=3, tie_word_embeddings=False)
    scrambled(model).save_pretrained(tmp_path)
    assert_answers_as_the_pipeline(tmp_path)
    assert_answers_as_the_pipeline(tmp_path, [(TEXTS[0], TEXTS[1]), (TEXTS[1], TEXTS[2])])
    assert lmcore.extract_features(tmp_path, ["Peace"])[0].shape == (32,)
    with pytest.raises(lmcore.InputError, match="load_finetuned"):
        lmcore.load(tmp_path)
