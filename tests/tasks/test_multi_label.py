"""Several labels a text: the metrics, the commands, and transformers' reading of the folder."""

import csv
import json
from itertools import compress

import numpy as np
import pytest
import transformers as hf
from sklearn import metrics as reference

import lmcore
from lmcore import Dataset, Item, Task, figures
from lmcore.cli.main import main
from lmcore.tasks.kinds import kind_named
from tests.support import FAMILIES
from tests.tasks.examples import made_up, untrained

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")
KIND, TASK = kind_named("multi-label"), Task(kind="multi-label", labels=tuple("abcd"))
QUICK = {"batch_size": 16, "device": "cpu", "precision": "fp32"}


@pytest.mark.parametrize("seed", range(3))
def test_the_metrics_are_scikit_learns(seed):
    gold, said = np.random.default_rng(seed).random((2, 40, 4)) < [0.6, 0.3, 0.2, 0.1]
    items = [Item("", label=tuple(compress("abcd", row))) for row in gold]
    values = [tuple(compress("abcd", row)) for row in said]
    assert KIND.metrics(TASK, items, values) == pytest.approx(
        {
            "micro_f1": reference.f1_score(gold, said, average="micro"),
            "macro_f1": reference.f1_score(gold, said, average="macro"),
            "exact_match": reference.accuracy_score(gold, said),
        }
    )
    ours = KIND.by_label(TASK, items, values).values()
    wanted = reference.precision_recall_fscore_support(gold, said, zero_division=0)
    for name, column in zip(("precision", "recall", "f1", "examples"), wanted, strict=True):
        assert [own[name] for own in ours] == pytest.approx(column)


def test_the_trivial_baseline_is_the_best_fixed_answer():
    items = [Item("", label=tuple(names)) for names in ["ab"] * 5 + ["a"] * 4 + ["c"]]
    # Micro F1 is 18/25 for a alone, 28/35 with b, and 30/45 with c as well.
    assert KIND.baseline(Dataset(TASK, items), items[:1]) == ("always a, b", [("a", "b")])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_pipeline_gives_the_same_probabilities(family, corpora, tmp_path):
    untrained(corpora, family, TASK).save(tmp_path)
    texts = ["Of the people.", "the " * 90]
    pipeline = hf.pipeline("text-classification", str(tmp_path), device="cpu", top_k=None)
    ours = lmcore.predict(tmp_path, texts, device="cpu")
    for guess, scores in zip(ours, pipeline(texts, truncation=True), strict=True):
        theirs = {each["label"]: each["score"] for each in scores}
        assert guess.probabilities == pytest.approx(theirs, abs=1e-5)
        assert guess.value == tuple(name for name in "abcd" if theirs[name] > 0.5)


def test_another_programs_folder_opens(corpora, tmp_path):
    model = untrained(corpora, "bert", TASK)
    model.save(tmp_path)
    config = json.loads((tmp_path / "config.json").read_bytes())
    del config["lmcore_task"]
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert lmcore.predict(tmp_path, ["of the"]) == lmcore.predict(model, ["of the"])


def test_a_gpt_learns_it_though_its_head_has_no_bias():
    data = {"train": made_up("multi-label", 128), "dev": made_up("multi-label", 24, seed=1)}
    run = lmcore.finetune("course-gpt", **data, **QUICK, progress=False)
    assert run.metrics["micro_f1"] >= 0.9


def test_the_commands(command, capsys, tmp_path):
    rows = [f"{item.text},{'|'.join(item.label)}" for item in made_up("multi-label", 160).items]
    table, out = tmp_path / "a.csv", tmp_path / "out"
    table.write_text("\n".join(["text,labels", *rows]))
    assert command("data", table)["kind"] == "multi-label"
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items()]
    arguments = ["finetune", "course-bert", f"--train={table}", f"--out={out}", *flags]
    report = command(*arguments)
    assert report["metrics"]["macro_f1"] >= 0.9 > report["baseline"]["macro_f1"]
    assert report["linear_baseline"]["micro_f1"] >= 0.9
    assert main(arguments) == 0 and "precision  recall" in capsys.readouterr().out

    (tmp_path / "b.csv").write_text("text,us,no\nof not a we,1,1\nof all a,0,0\n")
    assert command("evaluate", out, "--data", tmp_path / "b.csv")["metrics"]["exact_match"] == 1
    (tmp_path / "c.csv").write_text("id,text\n1,\n2,of not a we\n3,of all a\n")
    said = command("predict", out, tmp_path / "c.csv", "--out", tmp_path / "d.csv")
    assert said["predictions"] == [None, ["no", "us"], []]
    with (tmp_path / "d.csv").open(encoding="utf-8-sig") as file:
        written = list(csv.DictReader(file))
    assert [row["prediction"] for row in written] == ["", '["no", "us"]', "[]"]
    assert float(written[1]["p(us)"]) == said["probabilities"][1]["us"]
    drawn = dict(figures.task_answer(out, "of not a we").data["guesses"])
    assert drawn == pytest.approx(said["probabilities"][1], abs=1e-3)
