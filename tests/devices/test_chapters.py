"""The book's cells that can meet a GPU, with the branches that they take beside one."""

import pytest

from scripts.brief_chapters import BRIEFEST, offline, pages, run_page
from scripts.device_cells import device_cells
from tests.devices.support import ON_A_GPU

pytestmark = ON_A_GPU
PAGES = {name: chosen for name, cells in pages().items() if (chosen := device_cells(cells))}


@pytest.fixture(scope="module", autouse=True)
def stand_ins():
    with offline(BRIEFEST):
        yield


@pytest.mark.parametrize("name", PAGES)
def test_a_page_runs_and_trains_nowhere_else(name, device):
    report = run_page(PAGES[name], BRIEFEST)
    assert not report.failure, report.failure
    assert report.devices <= {device.type}


def test_the_pages_that_train_are_found():
    assert {"gpt-pretraining", "gpt-finetuning", "bert-pretraining", "capstone"} <= PAGES.keys()


def test_only_cells_that_cannot_meet_the_device_are_left_out():
    page = {
        "import lmcore": True,
        "reader = lmcore.load_finetuned(folder)": True,
        "print(reader.task)": False,
        "def local():\n    reader = 1": False,
        "guesses = lmcore.predict(reader, texts)": True,
        "print(lmcore.preset('gpt1'))": False,
        "run(classifier.predict(texts))": False,
        "ids = [1, 2]": True,
        "scores = reader.model(ids)": True,
        "scores.numpy()": True,
        "lmcore.experiments.run('layers')": True,
    }
    assert device_cells(list(page)) == [cell for cell, is_kept in page.items() if is_kept]


def test_a_cell_that_forgets_the_device_is_caught():
    cells = [
        "import lmcore, torch",
        "model = lmcore.load('course-gpt', 'auto' if lmcore.has_gpu() else 'cpu').model",
        "model.output_weight[0, :2] + torch.ones(2)",
    ]
    assert run_page(device_cells(cells), BRIEFEST).failure.startswith(cells[-1])
