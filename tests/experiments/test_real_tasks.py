"""The real labelled tasks, the controls and given weights, on made-up files and tiny models."""

import hashlib
import io
import shutil
from collections import Counter
from dataclasses import replace
from urllib.error import URLError

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel, AutoTokenizer

import lmcore
from lmcore import experiments, figures
from lmcore.checkpoints.hub import model_folder
from lmcore.data.benchmarks import downloads
from lmcore.data.items import Dataset, Item, Task
from lmcore.experiments import EXPERIMENTS, SCALES, Arm, Experiment
from lmcore.experiments.design.measures import MEASURES, STAND_INS
from lmcore.experiments.design.method import METHOD, search_rates
from lmcore.experiments.running import scoring
from lmcore.experiments.running.labelled import LabelledTask, find_tasks
from lmcore.experiments.running.pretrained import Pretrainer, objective_of, random_model
from lmcore.experiments.running.probe import mean_features
from lmcore.experiments.running.texts import read_novels
from lmcore.figures.papers.experiment_curves import curves_of
from lmcore.training.optimiser import build_optimiser
from tests.support import slow

pytestmark = pytest.mark.xdist_group("real tasks")
SMALL = replace(
    SCALES["quick"], name="small", tokens=1024, width=16, vocab_size=300, length=32, tested=40
)
RELEASED = [name for name, each in EXPERIMENTS.items() if each.arms[0].weights]


@pytest.fixture
def run(task_folder, text_folder, tmp_path):
    def call(experiment, scale=SMALL, **options):
        given = {"data": task_folder, "text": text_folder, "out": tmp_path / "out", "seeds": 1}
        given |= {"precision": "fp32"}  # On models this small, bf16 is the slower.
        return experiments.run(experiment, scale, progress=False, **given | options)

    return call


@pytest.fixture(scope="module")
def thin_models(corpora, tmp_path_factory):
    """As deep as the released models, so that they can stand in for them."""
    folder = tmp_path_factory.mktemp("thin")
    for family in ("gpt", "bert"):
        tokenizer = corpora[family].tokenizer
        shape = {"layers": 12, "width": 16, "heads": 2, "vocab_size": tokenizer.vocab_size}
        model = random_model(Arm(family), lmcore.preset(f"{family}-tiny", **shape), 1)
        lmcore.Checkpoint(model, tokenizer).save(folder / family)
    return folder


def design(*arms, measures):
    return Experiment(name="x", title="x", arms=arms, measures=measures)


@pytest.mark.parametrize("name", [slow(n) if n == "gpt1-ablations" else n for n in RELEASED])
def test_an_experiment_on_given_weights_runs_and_is_drawn(name, run, thin_models, monkeypatch):
    size = lmcore.load(thin_models / "bert").model.config.vocab_size
    monkeypatch.setattr(scoring, "BERT_VOCABULARY", size)
    arms = tuple(
        replace(arm, weights=str(thin_models / arm.family)) if arm.weights else arm
        for arm in EXPERIMENTS[name].arms
    )
    results = run(replace(EXPERIMENTS[name], arms=arms))
    assert all(finding.gap is not None for finding in results.findings())
    assert 0 < len(figures.experiment(results).data["measures"]) <= 6
    for curve in curves_of(results.experiment):
        assert len(figures.experiment_curves(results, curve).data) == len(arms)
    if name == "gpt1-ablations":  # Equal curves would mean that a setting is being ignored.
        assert len({tuple(record.task_curve) for [record] in results.runs.values()}) == len(arms)
    if name == "features":
        assert len({str(record.scores) for [record] in results.runs.values()}) > 2
    if name == "labels":  # The made-up tasks are wholly decided by one word.
        linear = "linear model on words"
        assert results.scores(linear, "sst2-labels-256") == [100]
        assert results.scores(linear, "pos-labels-25") == [100]
        assert results.baseline("sst2-labels-256") == 50


def test_a_control_gets_its_own_rate_once_and_a_rerun_repeats_it(run, tmp_path):
    gpt = Arm("trained", family="gpt")
    both = design(gpt, replace(gpt, name="random", pretrained=False), measures=("pos-64",))
    results = run(both, seeds=2)
    first, second = (each.task_rates_tried["pos-64"] for each in results.runs["random"])
    assert first == second and {"0.002", "0.006", "0.018"} <= set(first)
    assert not results.runs["trained"][0].task_rates_tried
    assert len(list((tmp_path / "out" / "rates").iterdir())) == 1
    again = run(both, seeds=[1], out=tmp_path / "again")
    assert all(again.runs[arm][0].scores == runs[1].scores for arm, runs in results.runs.items())


def test_real_tasks_decide_the_claims_and_stand_ins_can_be_left_out(run):
    results = run("formats", arms=["segment-pair", "sentence-pair"], stand_ins=False)
    [record] = results.runs["segment-pair"]
    assert set(record.scores) == set(EXPERIMENTS["formats"].measures) - set(STAND_INS)
    assert set(record.sources) == {"QNLI", "UD English EWT", "UD English EWT (relations)"}
    assert results.findings()[0].claim.measure == "qnli-frozen" and results.findings()[0].gap


def test_changed_data_or_weights_are_not_mixed_with_old_scores(run, task_folder, tmp_path):
    data, model = shutil.copytree(task_folder, tmp_path / "data"), tmp_path / "model"
    shutil.copytree(model_folder("course-bert"), model)
    mine = design(Arm("mine", weights=str(model)), measures=("pos-labels-25", "pos-layers-12"))
    assert run(mine, data=data).runs["mine"][0].scores["pos-layers-12"] is None
    checkpoint = lmcore.load(model)
    checkpoint.model.transformer.embeddings.token.weight.data *= 2
    checkpoint.save(model, overwrite=True)
    with pytest.raises(lmcore.InputError, match="model has changed"):
        run(mine, data=data)
    test = data / "ud" / "en_ewt-ud-test.conllu"
    test.write_text(test.read_text().replace("ship", "boat"))
    with pytest.raises(lmcore.InputError, match="has changed"):
        run(replace(mine, arms=(Arm("mine", weights=str(model)),)), data=data)


def test_the_quick_scale_downloads_nothing(run, refusal, monkeypatch, tmp_path):
    monkeypatch.delenv("LMCORE_DATA", raising=False)
    monkeypatch.setattr(downloads, "urlopen", lambda *a, **k: pytest.fail("a download"))
    with pytest.warns(lmcore.LmcoreWarning, match="needs real labelled tasks"):
        assert not any(run("labels", data=None).runs.values())
    with pytest.warns(lmcore.LmcoreWarning, match="left out: GPT-1"):
        assert not any(run("labels", arms=["GPT-1"]).runs.values())
    assert "--data" in refusal("experiment", "run", "labels", "--out", tmp_path)
    assert "no folder" in refusal("experiment", "run", "labels", "--data", tmp_path / "none")


def test_the_treebank_is_downloaded_once_and_checked(task_folder, monkeypatch, tmp_path):
    files = {path.name: path.read_bytes() for path in (task_folder / "ud").iterdir()}
    monkeypatch.setenv("LMCORE_CACHE", str(tmp_path))
    monkeypatch.setattr(
        downloads, "urlopen", lambda url, **options: io.BytesIO(files[url.rpartition("/")[2]])
    )
    with pytest.warns(lmcore.LmcoreWarning, match="another file.*--data"):
        assert find_tasks(["pos"], None, may_download=True) == {}
    assert not list(tmp_path.rglob("*.conllu"))
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    monkeypatch.setattr(downloads, "SHA256", sums)
    assert len(find_tasks(["pos"], None, may_download=True)["pos"].test) == 40

    def offline(*arguments, **options):
        raise URLError("no network")

    monkeypatch.setattr(downloads, "urlopen", offline)
    assert len(find_tasks(["pos"], None, may_download=True)["pos"].test) == 40


def test_the_novels_are_found_or_downloaded_and_checked(monkeypatch, tmp_path, run):
    books = {f"{n}.txt": "".join(f"Book {n} has page {k}. " for k in range(300)) for n in range(3)}
    sums = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in books.items()}
    (tmp_path / "list.tsv").write_text("".join(f"{name}\t{sums[name]}\n" for name in books))
    monkeypatch.setattr(downloads, "NOVELS", tmp_path / "list.tsv")
    monkeypatch.setenv("LMCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(downloads, "urlopen", lambda url, **options: io.BytesIO(b"<html>"))
    with pytest.raises(lmcore.InputError, match=r"another file.*--data.*--text"):
        read_novels(None)
    monkeypatch.setattr(
        downloads, "urlopen", lambda url, **options: io.BytesIO(books[url[-5:]].encode())
    )
    fetched = read_novels(None)
    monkeypatch.setattr(downloads, "urlopen", lambda *a, **k: pytest.fail("a download"))
    local = shutil.copytree(tmp_path / "cache" / "novels", tmp_path / "data" / "books").parent
    masked = design(Arm("a"), measures=("masked-loss",))
    [record] = run(masked, replace(SMALL, novels=True), text=None, data=local).runs["a"]
    assert (record.text, record.text_sha256) == ("the novels", fetched.sha256)
    next(local.rglob("2.txt")).unlink()
    with pytest.raises(lmcore.InputError, match=r"lacks 2\.txt"):
        read_novels(local)


def test_relations_lose_their_subtypes_and_cola_is_balanced(task_folder):
    found = find_tasks(["relations", "cola"], task_folder, may_download=False)
    assert found["relations"].pool.task.labels == ("det", "nsubj", "obj", "root")
    assert sorted(Counter(item.label for item in found["cola"].test.items).values()) == [20, 20]


def test_every_arm_is_tuned_alike_on_the_first_seed_whichever_seed_runs_first(run, tmp_path):
    one, scale = design(Arm("a"), measures=("pos-64",)), replace(SMALL, tunes_all=True)
    first, second = run(one, scale, seeds=2).runs["a"]
    [alone] = run(one, scale, seeds=[1], out=tmp_path / "alone").runs["a"]
    assert len(first.task_rates_tried["pos-64"]) >= 3
    assert first.task_rates_tried == second.task_rates_tried == alone.task_rates_tried
    assert alone.scores == second.scores


def test_both_directions_start_from_the_same_weights_and_read_the_same_sequences(run, tmp_path):
    arms = [EXPERIMENTS["objective"].arm(name) for name in ("masked LM", "left to right")]
    run(design(*(replace(arm, rate=1e-20) for arm in arms), measures=("masked-loss",)))
    models = [lmcore.load(folder) for folder in (tmp_path / "out" / "models").iterdir()]
    assert sorted(each.model.config.causal for each in models) == [False, True]
    torch.testing.assert_close(*(each.model.state_dict() for each in models))
    corpus = lmcore.tokenize_corpus(lmcore.Corpus(texts=["We won. " * 99]), models[0].tokenizer)
    masked, causal = (lmcore.BatchStream(corpus, objective_of(arm)).take(1, 32) for arm in arms)
    whole = torch.where(masked.labels < 0, masked.ids, masked.labels)
    assert torch.equal(causal.ids, whole[:, :-1]) and torch.equal(causal.labels, whole[:, 1:])


def test_a_bert_that_is_made_causal_does_not_see_the_next_word():
    items = [Item(text, label=("a", "a")) for text in ("we won", "we lost")]
    dataset = Dataset(Task(kind="tags", labels=("a", "b")), items)
    for is_causal in (False, True):
        arm = Arm("a", weights="course-bert", left_to_right=is_causal)
        model = Pretrainer(METHOD, SMALL, None, None, None, False)(arm, 0).checkpoint
        won, lost = (each[0, 0] for each in mean_features(model, dataset, False).vectors)
        assert torch.allclose(won, lost, atol=1e-5) == is_causal


def test_a_task_has_its_parts_apart_and_only_whole_sentences(task_folder):
    sst2 = find_tasks(["sst2"], task_folder, may_download=False)["sst2"]
    parts = [{item.text for item in each.items} for each in (sst2.pool, sst2.validation, sst2.test)]
    assert list(map(len, parts)) == [1050, 200, 40] and len(set.union(*parts)) == 1290


@given(st.lists(st.integers(0, 9), min_size=3, max_size=40), st.integers(0, 5), st.data())
def test_no_question_is_both_learnt_and_tested(questions, seed, data):
    items = [Item(f"q{q}", str(n), "a") for n, q in enumerate(questions)]
    task = LabelledTask("x", Dataset(Task(kind="classes", labels=("a", "b"), paired=True), items))
    count = data.draw(st.integers(1, len(items) - 1))
    learnt, rest = task.draw(count, seed, 0)
    assert len(set(learnt)) == count and np.array_equal(learnt, task.draw(count, seed, 0)[0])
    assert not {questions[n] for n in learnt} & {questions[n] for n in rest}


@pytest.mark.parametrize("name", ["course-bert", "course-roberta"])
def test_a_words_vector_is_the_mean_of_its_tokens_in_transformers(name):
    words, tags = ["Unquestionably", "we", "outmanoeuvred", "them"], ("a", "b", "a", "b")
    items = [Item(" ".join(words), label=tags), Item("So", label=("a",))]
    ours = mean_features(
        lmcore.load(name), Dataset(Task(kind="tags", labels=("a", "b")), items), True
    )
    inputs = AutoTokenizer.from_pretrained(model_folder(name))(" ".join(words), return_tensors="pt")
    with torch.no_grad():
        model = AutoModel.from_pretrained(model_folder(name))
        layers = torch.cat(model(**inputs, output_hidden_states=True).hidden_states)
    owners = inputs.word_ids()
    theirs = [layers[:, [w == n for w in owners]].mean(dim=1) for n in range(len(words))]
    torch.testing.assert_close(ours.vectors[0], torch.stack(theirs, dim=1), atol=1e-4, rtol=0)
    assert ours.of([0], np.array([1]))[1].tolist() == [0]


@pytest.mark.parametrize(
    "peak, tried", [(1, [0.5, 1, 2]), (4, [0.5, 1, 2, 4, 8]), (99, [0.5, 1, 2, 4, 8])]
)
def test_the_search_for_a_rate_stops_past_the_best_or_at_its_limit(peak, tried):
    assert list(search_rates(lambda rate: -abs(rate - peak), 1, 2, 3)) == tried


@pytest.mark.parametrize(
    "settings", [{"weights": "x", "depth": 2}, {"linear": True, "pretrained": False}]
)
def test_a_setting_that_given_weights_would_ignore_is_refused(settings):
    with pytest.raises(lmcore.InputError, match="change nothing"):
        Arm("a", **settings)


def test_a_large_body_learns_more_slowly_than_its_new_head():
    recipe = METHOD.real_finetuning_for(
        Arm("a"), lmcore.preset("bert-base"), MEASURES["pos-64"].protocol
    )
    model = torch.nn.ModuleDict(
        {name: torch.nn.Linear(2, 2, bias=False) for name in ("transformer", "head")}
    )
    groups = build_optimiser(model, recipe.optimisation).param_groups
    assert [group["lr"] * group["rate_share"] for group in groups] == pytest.approx([2e-4, 6e-3])
