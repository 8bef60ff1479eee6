import json
import signal
from dataclasses import replace

import pytest
import torch

import lmcore
from lmcore.training.finetune import job as finetuning_job
from lmcore.training.finetune.recipes import task_recipe
from tests.processes import run_on_two_interpreters
from tests.support import FAMILIES, assert_agree
from tests.tasks.examples import checkpoint, made_up

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")
QUICK = {"learning_rate": 3e-3, "batch_size": 16, "device": "cpu", "precision": "fp32"}
QUICK |= {"progress": False, "epochs": 1, "linear_baseline": False}


def finetune(source, kind="classes", out=None, **changes):
    data = {"train": made_up(kind, 128), "dev": made_up(kind, 20, seed=1)}
    return lmcore.finetune(source, out, **data | QUICK | changes)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", ["classes", "score", "choice", "span", "tags"])
def test_every_model_learns_every_kind_of_task_and_reopens(family, kind, corpora, tmp_path):
    # On random filler, the auxiliary loss is large and would drown a small squared error.
    weight = 0 if kind == "score" else None
    run = finetune(checkpoint(corpora, family), kind, tmp_path, epochs=15, auxiliary_weight=weight)
    if (family, kind) == ("gpt", "span"):  # Its "no answer" is at position 0, which sees nothing.
        assert run.best_null_threshold["f1"] >= 0.9
    else:
        assert next(iter(run.metrics.values())) >= 0.9 and not run.warnings
    assert next(iter(run.baseline.values())) <= 0.5
    assert lmcore.evaluate(tmp_path, made_up(kind, 20, seed=1), device="cpu").metrics == run.metrics


def test_the_lstm_baseline_pretrains_generates_and_finetunes(text_folder, tmp_path):
    size = lmcore.preset("gpt-tiny", width=32, lstm_units=48)
    options = {"tokens": 3000, "lengths": [32], "vocab_size": 600, "device": "cpu"}
    lmcore.pretrain("gpt", tmp_path, text_folder, size=size, progress=False, **options)
    loaded = lmcore.load(tmp_path)
    counted = lmcore.count_parameters(loaded.model.config).total
    assert counted == sum(weight.numel() for weight in loaded.model.parameters())
    ids = loaded.tokenizer.encode("of the").ids
    for _ in range(5):
        ids.append(int(loaded.model(torch.tensor([ids])).logits[0, -1].argmax()))
    assert lmcore.generate(loaded, "of the", 5, greedy=True) == loaded.tokenizer.decode(ids)
    assert finetune(tmp_path, epochs=25).metrics["accuracy"] >= 0.9


def test_frozen_trains_the_head_alone_and_never_changes_the_source(corpora):
    source = checkpoint(corpora, "bert")
    before = torch.nn.utils.parameters_to_vector(source.model.transformer.parameters())
    for frozen in (False, True):
        model = finetune(source, frozen=frozen).model.model
        after = torch.nn.utils.parameters_to_vector(model.transformer.parameters())
        assert torch.equal(before, after) == frozen
        assert model.head.bias.any()


@pytest.mark.parametrize(("family", "recipe"), [("gpt", "paper"), ("bert", "course")])
def test_an_interrupted_run_resumes_to_the_same_bits(
    family, recipe, corpora, tmp_path, monkeypatch
):
    source, batch = checkpoint(corpora, family), finetuning_job.FineTuning.batch

    def interrupting(job, step):
        if step == 9:
            signal.raise_signal(signal.SIGINT)
        return batch(job, step)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(finetuning_job.FineTuning, "batch", interrupting)
        finetune(source, out=tmp_path / "a", epochs=2, recipe=recipe)
    runs = [finetune(source, out=tmp_path / name, epochs=2, recipe=recipe) for name in "aba"]
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in "ab"}) == 1
    assert runs[0].summary() == runs[2].summary()
    with pytest.raises(lmcore.InputError, match="different run"):
        finetune(source, out=tmp_path / "a", epochs=2, recipe=recipe, train=made_up("classes"))


def test_seeds_are_reported_with_their_spread(corpora, tmp_path):
    run = finetune(checkpoint(corpora, "bert"), "score", tmp_path, seed=4, seeds=3)
    values = sorted(metrics["pearson"] for metrics in run.seeds.values())
    assert list(run.seeds) == [4, 5, 6] and len(set(values)) == 3
    assert [run.spread()["pearson"][k] for k in ("lowest", "median", "highest")] == values
    record = json.loads((tmp_path / "seed-6" / "run.json").read_bytes())
    assert record["result"]["metrics"] == run.seeds[6]


@pytest.mark.parametrize("family", ["gpt", "bert"])
def test_large_scores_are_predicted_in_their_own_units(family, corpora, tmp_path):
    small = made_up("score", 128)
    large = replace(small, items=[replace(i, label=200 + 700 * i.label) for i in small.items])
    options = {"train": large, "dev": None, "epochs": 15, "auxiliary_weight": 0}
    run = finetune(checkpoint(corpora, family), out=tmp_path, **options)
    for model in (run.model, tmp_path):
        guesses = lmcore.predict(model, large.items[:2], device="cpu")
        assert [guess.value for guess in guesses] == pytest.approx([200, 900], abs=100)
    assert "trained on" in lmcore.evaluate(tmp_path, large).warnings[0]


def test_a_fine_tuned_model_can_be_fine_tuned_again(corpora):
    first = finetune(checkpoint(corpora, "gpt")).model
    second = finetune(first, "tags", frozen=True).model
    tables = (each.model.transformer.embeddings.token.weight for each in (first, second))
    assert torch.equal(*tables)


@pytest.mark.slow
def test_two_processes_fine_tune_several_seeds_as_one_does(corpora, tmp_path):
    checkpoint(corpora, "bert").save(tmp_path / "bert")
    script = (
        "import sys; from tests.training.test_finetuning import finetune;"
        "finetune(sys.argv[1], 'score', sys.argv[2], seeds=2, micro_batch_tokens=10_000)"
    )
    run_on_two_interpreters(script, tmp_path / "bert", tmp_path / "ranks")
    alone = finetune(tmp_path / "bert", "score", seed=1, micro_batch_tokens=80).model.model
    processes = lmcore.load_finetuned(tmp_path / "ranks" / "seed-1").model
    assert_agree(processes.head.weight, alone.head.weight, 1e-3)


def test_a_collapsed_run_warns(corpora):
    with pytest.warns(lmcore.LmcoreWarning, match="collapsed to one class"):
        finetune(checkpoint(corpora, "bert"), learning_rate=0.5)


@pytest.mark.parametrize(
    ("name", "case", "wanted"),
    [
        ("gpt1", "classes", (6.25e-5, 32, 3, 0.002, 0.01, 0.5)),
        ("bert-base", "unanswerable", (5e-5, 48, 2, 0.1, 0.01, 0)),
        ("bert-base", "choice", (2e-5, 16, 3, 0.1, 0.01, 0)),
        ("roberta-large", "choice", (1e-5, 16, 4, 0.06, 0.1, 0)),
    ],
)
def test_released_sizes_get_their_papers_recipe(name, case, wanted):
    r = task_recipe("auto", lmcore.preset(name), case)
    o = r.optimisation
    assert (
        o.learning_rate,
        r.batch_size,
        r.epochs,
        o.warmup,
        o.weight_decay,
        r.auxiliary_weight,
    ) == wanted


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("family", "kind"), [("gpt", "choice"), ("bert", "span"), ("roberta", "tags")]
)
def test_finetuning_learns_on_a_gpu(family, kind, corpora):
    run = finetune(checkpoint(corpora, family), kind, epochs=15, device="auto", precision="auto")
    assert run.model.model.head.weight.device.type != "cpu"
    assert next(iter(run.metrics.values())) >= 0.9
