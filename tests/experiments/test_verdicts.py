from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import scale

from lmcore.experiments import Arm, Claim, Experiment, Results, recorded
from lmcore.experiments.design.method import METHOD
from lmcore.experiments.records import Record
from lmcore.experiments.reporting.verdicts import gap_interval, mean_interval
from lmcore.experiments.running import probe
from lmcore.tasks.metrics import average_precision

SCORES = st.lists(st.integers(0, 1000).map(lambda n: n / 10), min_size=2, max_size=6, unique=True)


@given(SCORES, SCORES)
def test_the_intervals_are_scipys(first, second):
    ours, theirs = gap_interval(first, second), stats.ttest_ind(first, second, equal_var=False)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval()), abs=1e-6)
    ours, theirs = mean_interval(first), stats.ttest_1samp(first, 0)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval()), abs=1e-6)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30))
def test_average_precision_is_scikit_learns_even_with_ties(pairs):
    labels, scores = map(np.array, zip((True, 2), *pairs, strict=True))
    assert average_precision(labels, scores) == pytest.approx(
        average_precision_score(labels, scores)
    )


def test_the_probe_is_logistic_regression():
    vectors = torch.randn(300, 5, generator=torch.Generator().manual_seed(0))
    labels = (vectors[:, :3] + vectors[:, 3:4] ** 2 * vectors[:, 4:] * torch.arange(3)).argmax(1)
    penalty, steps = METHOD.probe_penalty, METHOD.probe_steps
    ours = probe.logistic_regression(vectors, labels, 3, vectors, penalty, steps).softmax(dim=1)
    reference = LogisticRegression(C=1 / (2 * penalty * 300), tol=1e-8, max_iter=1000)
    theirs = reference.fit(scale(vectors), labels).predict_proba(scale(vectors))
    assert np.abs(ours.numpy() - theirs).max() < 0.005


def finding(a, b, measure="era", **record):
    claim = Claim("a wins", measure, "a", "b")
    design = Experiment(
        name="x", title="", arms=(Arm("a"), Arm("b")), measures=(measure,), claims=(claim,)
    )
    blank = Record(arm={}, scale={}, seed=0, text_sha256="", text="", scale_name="", **record)
    runs = {"a": a, "b": b}
    runs = {name: [replace(blank, scores={measure: s}) for s in runs[name]] for name in runs}
    return Results(design, runs, "yours").findings()[0]


def test_the_rule():
    high, low, mixed = [0.60, 0.61, 0.62], [0.50, 0.51, 0.52], [0.50, 0.60, 0.70]
    assert finding(high, low).verdict == finding(low, high, "masked-loss").verdict == "agrees"
    assert finding(low, high).verdict == finding(high, low, "masked-loss").verdict == "disagrees"
    assert (
        finding(high, mixed).verdict == finding(high, high).verdict == "not resolved at this scale"
    )
    # By hand: the gap is 10 points, its error is sqrt(2 / 3), and t is 2.776 with 4 degrees.
    assert finding(high, low).gap.low == pytest.approx(10 - 2.776 * (2 / 3) ** 0.5, abs=1e-3)


def test_a_clear_gap_is_no_verdict_with_two_seeds_or_on_the_plateau():
    high, low = [0.900, 0.901, 0.902], [0.100, 0.101, 0.102]
    for found, reason in [
        (finding(high[:2], low), "3 seeds"),
        (finding(high, low, context_gain=0.2), "plateau"),
        (finding(high, []), "not been run"),
    ]:
        assert found.verdict.startswith("not resolved") and reason in found.reason


def test_a_claim_about_nsp_waits_until_nsp_is_learnt():
    def verdict(accuracies):
        results = recorded("objective")
        arm = "masked LM with NSP"
        runs = [
            replace(run, scores=run.scores | {"next-sentence": accuracy, "order-frozen": 0.99})
            for run, accuracy in zip(results.runs[arm], accuracies, strict=True)
        ]
        return replace(results, runs=results.runs | {arm: runs}).findings()[-1].verdict

    assert verdict([0.90, 0.91, 0.92]) == "agrees"
    assert verdict([0.48, 0.50, 0.52]).startswith("not resolved")
