"""Wherever a model is given text that it can't read, the user is told."""

import warnings
from dataclasses import replace

import pytest

import lmcore
from lmcore import figures
from lmcore.cli.main import main
from lmcore.text.tokenizers import pipelines
from lmcore.text.tokenizers.coverage import unreadable
from tests.support import CHINESE
from tests.tasks.examples import checkpoint, made_up, untrained

FOR_CHINESE = r"can't read \d+% .* course-(bert|gpt)-zh or google-bert/bert-base-chinese"


def knowing(*tokens, lowercase=True):
    spellings = [*pipelines.SPECIAL_TOKENS["wordpiece"], *tokens]
    vocabulary = {token: id for id, token in enumerate(spellings)}
    return lmcore.Tokenizer(pipelines.wordpiece(vocabulary, lowercase))


def test_the_share_counts_characters_and_not_tokens():
    tokenizer = knowing("a")
    assert unreadable(tokenizer, ["a " * 10 + "b", ""]) is None
    assert "can't read 50% of the text: it takes 'bcde' for [UNK]" in unreadable(
        tokenizer, ["a a bcde", "a a"]
    )
    assert unreadable(tokenizer, []) is None


def test_the_sample_reaches_the_end_of_a_long_file():
    assert "can't read 25%" in unreadable(knowing("a"), ["a"] * 4800 + ["b"] * 1600)


@pytest.mark.parametrize(
    ("tokenizer", "text", "remedy"),
    [
        (knowing("a"), "股市今天大漲", "course-bert-zh or google-bert/bert-base-chinese"),
        (knowing("們", "說"), "他们说", "bert-base-chinese knows more characters"),
        (knowing("iphone", "買", lowercase=False), "買iPhone", "lower-case the text"),
        (knowing("a"), "東京都です", "course-roberta reads any text"),
        (knowing("a"), "שלום", "course-roberta reads any text"),
    ],
)
def test_the_note_names_what_can_read_the_text(tokenizer, text, remedy):
    assert remedy in unreadable(tokenizer, [text])


def test_bytes_read_anything(corpora):
    assert unreadable(corpora["roberta"].tokenizer, [CHINESE]) is None


@pytest.mark.parametrize("command", ["tokenize", "mask", "fill-mask", "generate"])
def test_commands_say_so(command, capsys):
    main([command, "we 股市今天大漲 [MASK]"])
    assert capsys.readouterr().err.count("-zh or google-bert/bert-base-chinese") == 1
    main([command, "We must [MASK]" if command == "fill-mask" else "We must go"])
    assert "can't read" not in capsys.readouterr().err


def test_every_use_of_a_model_says_so(corpora, tmp_path):
    data = made_up("classes", 8)
    items = [replace(item, text=CHINESE[n:][:20]) for n, item in enumerate(data.items)]
    data, bert = replace(data, items=items), checkpoint(corpora, "bert")
    tuned = untrained(corpora, "bert", data.task)
    (tmp_path / "text.txt").write_text(CHINESE, encoding="utf-8")
    for use in (
        lambda: lmcore.predict(tuned, [CHINESE]),
        lambda: lmcore.evaluate(tuned, data),
        lambda: lmcore.extract_features(bert, [CHINESE]),
        lambda: lmcore.tokenize_corpus(lmcore.Corpus(tmp_path / "text.txt"), bert.tokenizer),
    ):
        with pytest.warns(lmcore.LmcoreWarning, match=FOR_CHINESE):
            use()
    with warnings.catch_warnings(action="ignore"):
        run = lmcore.finetune(bert, train=data, dev=data, epochs=1, progress=False)
    assert "can't read" in run.warnings[0]
    assert not any("more epochs" in message for message in run.warnings)
    for figure in (
        figures.task_answer(tuned, CHINESE[:20]),
        figures.task_inputs(CHINESE[:20], "a", tokenizer=bert.tokenizer),
        figures.token_comparison(CHINESE[:20], {"bert": bert.tokenizer}),
        figures.bpe_merges(CHINESE[:5], corpora["gpt"].tokenizer),
    ):
        assert any("bert-base-chinese" in note for note in figure.data["notes"])
