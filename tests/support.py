"""Helpers that tests share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import lmcore
from lmcore.checkpoints.hub import model_folder
from lmcore.text.corpus import default_corpus_folder

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("LMCORE_DATA") or ROOT.parent / "shared" / "data")
FAMILIES = ["gpt", "bert", "roberta"]
BERT = "google-bert/bert-base-uncased"
CHINESE_BERT = "google-bert/bert-base-chinese"
ROBERTA = "FacebookAI/roberta-base"
GPT1 = "openai-community/openai-gpt"
GPT2 = "openai-community/gpt2"

CHINESE = (
    "早上我們坐火車去北京，車窗外面下著小雨。弟弟問：「什麼時候才到？」媽媽說還要三個小時。"
    "到了以後，我們先去吃麵，再到公園裡看人下棋。天黑的時候，大家都走不動了！"
)


def slow(*values):
    """A costly case of a test whose other cases stay in the quick run."""
    return pytest.param(*values, marks=pytest.mark.slow)


def released(name, weights=True):
    """The folder of a released model. A test that calls this must be marked `hub`."""
    return model_folder(name, weights=weights)


def speeches(count, start=60):
    files = sorted(default_corpus_folder().glob("*.txt"))[start : start + count]
    return [file.read_text(encoding="utf-8") for file in files]


def long_text(name, fallback):
    """A real book where the project's data is at hand, and a stand-in elsewhere."""
    path = DATA / name
    return path.read_text(encoding="utf-8-sig") if path.is_file() else fallback


def small_config(family, **changes):
    shape = {"width": 32, "heads": 4, "vocab_size": 99, "max_length": 24, "dropout": 0.0}
    return lmcore.preset(f"{family}-tiny", **(shape | changes))


def scrambled(model, seed=0):
    """Fresh biases are 0 and gains 1, which would hide a mix-up between them."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn(weight.shape, generator=generator)
    return model.eval()


def small_model(family, **changes):
    torch.manual_seed(0)
    return scrambled(lmcore.build_model(small_config(family, **changes)))


def padded_pairs(config, lengths=(12, 7, 9)):
    """Random ids, their attention mask and their segments."""
    generator = torch.Generator().manual_seed(1)
    ids = torch.randint(5, config.vocab_size, (len(lengths), max(lengths)), generator=generator)
    columns = torch.arange(max(lengths))
    is_real = columns < torch.tensor(lengths)[:, None]
    segments = ((columns >= 4) & is_real & (config.segments > 1)).long()
    return ids.masked_fill(~is_real, config.pad_id or 0), is_real, segments


def assert_agree(ours, theirs, tolerance=1e-4, floor=0.0):
    """The largest difference, relative to the reference's largest value."""
    assert ours.shape == theirs.shape
    assert (ours - theirs).abs().max() <= tolerance * theirs.abs().max() + floor


def run_python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=ROOT, **options)
