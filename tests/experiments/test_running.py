import json
from dataclasses import replace

import pytest

import lmcore
from lmcore import experiments, figures
from lmcore.experiments import EXPERIMENTS, SCALES, Arm, Experiment
from lmcore.experiments.design.measures import MEASURES
from lmcore.experiments.running import downstream, pretrained
from lmcore.experiments.running.texts import read_texts
from tests.support import slow

pytestmark = pytest.mark.xdist_group("experiments")
REREADING = ("dynamic-masking", "more-data")
PRETRAINING = [name for name, each in EXPERIMENTS.items() if not each.arms[0].weights]
MINIMAL = replace(
    SCALES["quick"],
    name="minimal",
    tokens=2048,
    width=32,
    vocab_size=400,
    length=64,
    batch_tokens=512,
    labelled=16,
    tested=16,
    epochs=1,
)


@pytest.fixture(scope="module")
def run(tmp_path_factory, text_folder):
    shared = tmp_path_factory.mktemp("experiments")

    def call(experiment, out=shared, seeds=1, **options):
        options |= {"text": text_folder, "out": out, "seeds": seeds, "progress": False}
        options |= {"precision": "fp32"}  # On models this small, bf16 is the slower.
        # A text that is read twenty times must still be long enough to split.
        rereads = experiment in REREADING
        scale = replace(MINIMAL, tokens=60_000, batch_tokens=4096) if rereads else MINIMAL
        return experiments.run(experiment, scale, **options)

    return call


def scores(results):
    return {
        arm: [(r.scores, r.curve, r.zero_shot_curve) for r in runs]
        for arm, runs in results.runs.items()
    }


@pytest.mark.parametrize("name", [slow(n) if n in REREADING else n for n in PRETRAINING])
def test_every_experiment_that_pre_trains_runs_without_real_tasks(name, run):
    results = run(name)
    offline = {measure for measure in EXPERIMENTS[name].measures if not MEASURES[measure].protocol}
    assert all(set(record.scores) >= offline for [record] in results.runs.values())
    assert all(finding.gap is not None for finding in results.findings())
    assert figures.experiment(results).data["measures"]
    # Arms that came out identical would mean that a setting is being ignored.
    outcomes = {json.dumps(each, sort_keys=True) for each in scores(results).values()}
    assert len(outcomes) == len(results.runs)


@pytest.mark.parametrize("name", ["pretraining", "tokenizer"])
def test_a_rerun_from_nothing_gives_the_same_scores(name, run, tmp_path):
    assert scores(run(name, tmp_path / "a")) == scores(run(name, tmp_path / "b"))


def test_an_interrupted_experiment_resumes_to_the_same_scores(run, tmp_path, monkeypatch):
    whole, calls = run("zero-shot", tmp_path / "whole", arms=["Transformer"]), iter(range(99))
    real = pretrained.zero_shot_scores

    def interrupt_once(*arguments):
        if next(calls) == 2:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(pretrained, "zero_shot_scores", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        run("zero-shot", tmp_path / "cut", arms=["Transformer"])
    assert scores(run("zero-shot", tmp_path / "cut", arms=["Transformer"])) == scores(whole)


def test_experiments_share_their_pre_training_and_seeds_do_not(run, tmp_path):
    run("auxiliary-loss", tmp_path)
    run("layers", tmp_path, arms=["half", "every layer"])
    assert len(list((tmp_path / "models").iterdir())) == 1
    assert len(list((tmp_path / "records").iterdir())) == 3
    first, second = run("layers", tmp_path, seeds=2, arms=["half"]).runs["half"]
    assert first.curve != second.curve


def test_an_added_arm_is_saved_and_shown_beside_ours(run, tmp_path):
    mix = EXPERIMENTS["masking-mix"].with_arm("40%", **{"masking.rate": 0.4})
    mine = run(mix, tmp_path, arms=["40%"])
    assert mine.runs["40%"][0].config["objective"]["masking"]["rate"] == 0.4
    [found] = experiments.saved("masking-mix", tmp_path)
    assert found.scores("40%", "commas") == mine.scores("40%", "commas")
    measures = figures.experiment("masking-mix", found).data["measures"]
    sets = {each["name"]: [row["set"] for row in each["rows"]] for each in measures}
    assert (sets["pos-frozen"], sets["commas"]) == ([0] * 6, [1])


def test_the_rate_is_chosen_on_the_validation_loss(run):
    for [record] in run("batch-size").runs.values():
        tried = record.rates_tried
        chosen = record.config["recipe"]["optimisation"]["learning_rate"]
        assert len(tried) >= 3 and float(min(tried, key=tried.get)) == pytest.approx(chosen)


def test_a_loss_is_left_out_where_it_could_not_be_compared(run):
    arms = (Arm("masked"), Arm("causal", format="contiguous"), Arm("bytes", tokenizer="roberta"))
    results = run(Experiment(name="x", title="x", arms=arms, measures=("masked-loss",)))
    assert [len(results.scores(arm.name, "masked-loss")) for arm in arms] == [1, 0, 0]


def test_no_model_reads_the_messages_that_it_is_tested_on():
    texts = read_texts(None)
    test, training = ("\n".join(map(" ".join, part)) for part in (texts.test, texts.training))
    sentences = [" ".join(item.text.split()) for item in downstream.era("dev").sample(200).items]
    assert sum(sentence in test for sentence in sentences) > 190
    assert sum(sentence in training for sentence in sentences) < 10  # Presidents repeat themselves.


def test_the_comma_task_puts_back_what_it_took_out():
    for original, item in zip(
        downstream.era("dev").items, downstream.commas("dev").items, strict=True
    ):
        tagged = zip(item.text.split(), item.label, strict=True)
        restored = [word + "," * (tag != "O") for word, tag in tagged]
        assert restored == [
            word for word in original.text.replace(",,", ",").split() if word != ","
        ]


def test_the_command(command, monkeypatch, tmp_path, text_folder):
    monkeypatch.setitem(SCALES, "quick", MINIMAL)
    flags = ["--seeds", 1, "--text", text_folder, "--out", tmp_path, "--only", "deep"]
    done = command("experiment", "run", "tokenizer", "--arm", "deep", "depth=2", *flags)
    [arm] = done["experiments"][0]["arms"]
    assert (arm["name"], arm["seeds"][0]["seed"]) == ("deep", 0)
    [report] = command("experiment", "report", "tokenizer", "--out", tmp_path)["experiments"]
    assert report["yours"][0]["arms"][-1] == arm


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["run", "formatz"], "formats"),
        (["run", "formats", "--seeds", 0], "at least 1"),
        (["run", "formats", "--only", "pairs"], "segment-pair"),
        (["run", "formats", "--arm", "x", "colour=red"], "masking.rate"),
        (["run", "formats", "--arm", "x", "depth"], "SETTING=VALUE"),
        (["run", "formats", "--arm", "x", "depth=none"], "a number"),
        (["run", "formats", "--arm", "x", "masking.rate=most"], "wrong type"),
        (["run", "formats", "--arm", "x", "masking.whole_word=no"], "true or false"),
        (["run", "formats", "--arm", "x", "static_copies=2.5"], "whole number"),
        (["run", "lstm", "--arm", "x", "masking.rate=0.4"], "change nothing"),
        (["run", "formats", "--arm", "x", "masking.rate=2"], "from 0 to 1"),
        (["run", "formats", "--arm", "doc-sentences", "depth=2"], "different names"),
        (["run", "all", "--only", "x"], "one experiment"),
        (["report", "--out", "nowhere"], "no records"),
    ],
)
def test_bad_input(arguments, cause, refusal):
    assert cause in refusal("experiment", *arguments)


def test_a_run_that_diverges_is_reported_and_the_rest_go_on(run, monkeypatch, tmp_path):
    real = pretrained.pretrain
    monkeypatch.setattr(
        pretrained,
        "pretrain",
        lambda *a, **k: replace(real(*a, **k), status="diverged" if k["seed"] else "learning"),
    )
    design = Experiment(
        name="x", title="x", arms=(Arm("odd", rate=0.7),), measures=("masked-loss",)
    )
    with pytest.warns(lmcore.LmcoreWarning, match="odd with seed 1"):
        assert [record.seed for record in run(design, tmp_path, [1, 0]).runs["odd"]] == [0]
    [later] = experiments.saved(design, tmp_path)
    assert ([each.seed for each in later.runs["odd"]], later.failed) == ([0], {"odd"})


@pytest.mark.parametrize("join", [" ".join, list], ids=["one line", "a document each"])
def test_any_text_can_be_split_and_cut_down(join):
    texts = read_texts(lmcore.Corpus(texts=join([f"Ship {n} is in." for n in range(1000)])))
    kept = sum(len(document.paragraphs) for document in texts.training_corpus(0.2).documents())
    assert 150 <= kept <= 300 and sum(map(len, texts.test)) == 100


def test_a_text_that_is_too_short():
    with pytest.raises(lmcore.InputError, match="more text"):
        experiments.run("formats", text=lmcore.Corpus(texts=["One line."]))


def test_an_experiment_refuses_torchrun_where_it_would_deadlock(monkeypatch, refusal, tmp_path):
    monkeypatch.setenv("WORLD_SIZE", "2")
    name = next(iter(experiments.EXPERIMENTS))
    assert "torchrun" in refusal("experiment", "run", name, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
