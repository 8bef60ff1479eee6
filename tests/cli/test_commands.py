import json
import os

import pytest

from lmcore.cli.main import build_parser
from tests.support import BERT, FAMILIES, released, run_python

QUICK = ["--tokens", "2k", "--lengths", "16,32", "--batch-size", "4", "--device", "cpu"]
COMMANDS = list(build_parser()._subparsers._group_actions[0].choices)


def test_help_and_the_light_commands_import_nothing_heavy():
    script = f"""
import contextlib, sys
from lmcore.cli.main import main
for name in {COMMANDS}:
    with contextlib.suppress(SystemExit):
        main([name, "--help"])
assert not {{"numpy", "tokenizers"}} & set(sys.modules)
for arguments in (["params", "gpt1"], ["tokenize", "a"], ["mask", "a"]):
    assert main(arguments) == 0
assert not {{"torch", "streamlit", "sphinx", "transformers"}} & set(sys.modules)
"""
    result = run_python("-c", script)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("examples:") == len(COMMANDS)


def test_opening_a_model_does_not_import_the_compiler():
    script = """
import sys
from lmcore.cli.main import main
assert main(["fill-mask", "A [MASK]."]) == main(["generate", "A"]) == 0
from lmcore import figures
assert "refusal" not in figures.model_flow("A cat.").data["views"][1]
assert not {"torch._dynamo", "sympy", "sklearn"} & set(sys.modules)
"""
    result = run_python("-c", script)
    assert result.returncode == 0, result.stderr


def test_params(command):
    report = command("params", "roberta-large")
    assert report["total"] == sum(report["parts"].values()) == 355_412_057
    assert report["rough"] + sum(report["differences"].values()) == report["total"]


@pytest.mark.hub
def test_params_and_tokenize_take_a_hub_id(command):
    released(BERT, weights=False)
    assert command("params", BERT)["total"] == 110_106_428
    assert command("tokenize", "a", "--model", BERT)["ids"] == [101, 1037, 102]


@pytest.mark.hub
def test_the_locale_does_not_decide_the_encoding(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeffCafé 中国\r\n".encode())
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = ["-m", "lmcore", "mask", "--model", released(BERT, weights=False)]
    for source in (["--file", tmp_path / "a.txt"], ["Café 中国"]):
        printed = run_python(*command, *source, "--json", env=ascii_locale).stdout
        assert json.loads(printed)["tokens"] == ["[CLS]", "cafe", "中", "国", "[SEP]"]
    assert "中" in run_python(*command, "中", "--mix", "0/0/100", env=ascii_locale).stdout


@pytest.mark.parametrize("flags", [[], ["--whole-word"]])
def test_mask(command, flags):
    text = "The unaffable clerk shut the door of his office and walked home. " * 20
    report = command("mask", text, "--seed", 1, *flags)
    assert set(report["actions"]) == {"none", "mask", "random", "keep"}
    for token, seen, action in zip(
        *(report[k] for k in ("tokens", "corrupted", "actions")), strict=True
    ):
        assert action == "random" or seen == ("[MASK]" if action == "mask" else token)
    assert report == command("mask", text, "--seed", 1, *flags) != command("mask", text, *flags)


@pytest.mark.parametrize("family", FAMILIES)
def test_pretrain_on_a_users_file_then_use_the_result(family, command, text_folder, tmp_path):
    report = command(
        "pretrain", family, "--out", tmp_path, "--text", text_folder / "00.txt", *QUICK
    )
    assert report["tokens"] >= 2000 and report["tokens_per_second"] > 0
    assert report["heldout_loss"] == pytest.approx(report["unigram_loss"], abs=1)
    if family == "gpt":
        text = command("generate", "The", "--model", tmp_path, "--greedy", "--max-tokens", 3)[
            "text"
        ]
        assert text.startswith("The") and len(text) > 3
    [guesses] = command("fill-mask", "of the [MASK] .", "--model", tmp_path)["predictions"]
    probabilities = [guess["probability"] for guess in guesses]
    assert len(guesses) == 5 and probabilities == sorted(probabilities, reverse=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["params", "./nowhere"], "no folder"),
        (["mask", " "], "empty"),
        (["mask"], "required"),
        (["mask", "a", "--seed", "-1"], "seed"),
        (["mask", "a", "--mix", "80/20"], "three percentages"),
        (["mask", "a", "--model", "course-gpt"], "no mask token"),
        (["mask", "--file", "missing.txt"], "no file missing.txt"),
        (["mask", "ab", "--words", "a/c"], "spell the text"),
        (["fill-mask", "word " * 600 + "[MASK]"], "Shorten"),
        (["generate", "a", "--max-tokens", "-1"], "max_tokens"),
    ],
)
def test_bad_input_exits_2(arguments, cause, refusal):
    assert cause in refusal(*arguments)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--tokens", "0"], "tokens"),
        (["--tokens", "many"], "not a count"),
        (["--lengths", "64,32"], "must grow"),
        (["--lengths", "2"], "length"),
        (["--dropout", "1.5"], "Dropout"),
        (["--vocab-size", "3"], "vocabulary"),
        (["--vocab-size", "50B"], "GiB"),
        (["--whole-word"], "masks nothing"),
        ([], "too short"),
    ],
)
def test_a_bad_training_request_leaves_no_folder(flags, cause, refusal, tmp_path):
    (tmp_path / "a.txt").write_text("Far too little.")
    out = tmp_path / "out"
    assert cause in refusal("pretrain", "gpt", "--out", out, "--text", tmp_path / "a.txt", *flags)
    assert not out.exists()
