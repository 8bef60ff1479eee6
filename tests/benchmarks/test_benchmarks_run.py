"""Each benchmark runs at a small scale, and gives both sides the same work. Nothing is timed."""

import pytest
import torch

from benchmarks import cores, explorer, in_page, time_to_loss
from benchmarks.rivals import Workload, our_step, their_step
from benchmarks.timing import peak_bytes
from lmcore.hardware import choose_hardware
from tests.support import small_config

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")
CPU = choose_hardware("cpu", "fp32")


@pytest.mark.parametrize("family", ["gpt", "roberta"])
def test_both_rivals_read_the_same_tokens(family, corpora):
    config = small_config(family, vocab_size=600, max_length=128, dropout=0.1)
    workload = Workload(config, corpora[family], 8)
    ours, theirs = our_step(workload, CPU), their_step(workload, CPU)
    assert ours(0) == theirs(0) > 700


def test_peak_memory_is_what_is_held_at_once():
    assert peak_bytes(lambda: [torch.zeros(1000).shape for _ in range(5)], CPU) == 4000


@pytest.mark.slow
def test_the_explorers_controls_are_timed(capsys):
    explorer.print_table(1, ["parameters"])
    assert capsys.readouterr().out.splitlines()[-1].startswith("| parameters | Layers (slider) | ")


@pytest.mark.slow
def test_time_to_a_loss_is_printed_for_each_recipe(text_folder, capsys):
    time_to_loss.main(["--text", str(text_folder), "--families", "gpt", "bert", "--share", "1e-3"])
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()[4:]]
    assert [row[1] for row in rows] == ["adam", "course", "transformers"] * 2
    assert all(3 < float(row[3]) < 9 for row in rows)


@pytest.mark.slow
def test_the_cores_are_measured_alone_and_beside_a_busy_process(text_folder, capsys):
    cores.main(["--text", str(text_folder), "--families", "gpt", "--tokens", "1"])
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    assert [row[1] for row in rows] == list(cores.CASES)


def test_a_model_in_the_page_is_weighed_and_timed(capsys):
    in_page.print_table(1, ["causal_test"])
    name, megabytes, *times = capsys.readouterr().out.splitlines()[-1].strip("| ").split(" | ")
    assert (name, len(times)) == ("`causal_test`", 6) and 3.7 < float(megabytes) <= 6
