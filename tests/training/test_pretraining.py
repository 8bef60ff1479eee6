import json
import math

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import lmcore
from lmcore.hardware import choose_hardware
from lmcore.models.tracing import Trace
from lmcore.training.pretrain.evaluation import evaluate_language_model, heldout_batches, judge
from lmcore.training.pretrain.head_start import give_head_start
from lmcore.training.runs.folder import read_metrics
from lmcore.training.runs.live_plot import loss_plot
from lmcore.training.runs.watchers import status_line
from tests.support import FAMILIES, small_config

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")


@pytest.fixture
def quick(text_folder):
    def run(family="bert", out=None, **changes):
        settings = {"tokens": 3000, "lengths": [16, 32], "batch_size": 4, "vocab_size": 600}
        settings |= {"size": small_config(family), "progress": False, "device": "cpu"}
        return lmcore.pretrain(family, out, text_folder, **(settings | changes))

    return run


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_the_course_recipe_learns_context_from_the_default_corpus(family):
    tokens = 100_000 if family == "gpt" else 800_000
    run = lmcore.pretrain(family, tokens=tokens, lengths=[32], batch_size=32, vocab_size=1024)
    assert run.status == "learning"
    assert run.heldout_loss < run.unigram_loss - (0.3 if family == "gpt" else 1)


@pytest.mark.parametrize("recipe", ["gpt1", "bert", "roberta-base"])
def test_the_papers_recipes_run_and_a_short_run_is_called_a_plateau(recipe, quick):
    with pytest.warns(lmcore.LmcoreWarning, match="plateau"):
        run = quick(recipe.removesuffix("1").removesuffix("-base"), recipe=recipe)
    assert run.checkpoint.model.config.dropout == 0.1
    assert 3000 <= run.tokens < 3000 + 128 + 32


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize("format", ["sentence-pair", "doc-sentences", "contiguous"])
def test_any_encoder_trains_on_any_format_and_reopens(family, format, quick, tmp_path):
    objective = lmcore.Objective(format=format, masking=lmcore.Masking(whole_word=True))
    run = quick(family, tmp_path, objective=objective)
    assert (run.next_sentence_accuracy is not None) == (format == "sentence-pair")
    assert lmcore.load(tmp_path).model.config == run.checkpoint.model.config


def test_the_seed_alone_decides_the_weights(quick):
    state = torch.get_rng_state()
    a, b, c = (quick(seed=s, dropout=0.1).checkpoint.model.output_weight for s in (1, 1, 2))
    assert torch.equal(a, b) and not torch.equal(a, c)
    assert torch.equal(state, torch.get_rng_state())


def test_a_diverging_run_stops_with_a_warning_and_finite_weights(quick):
    with pytest.warns(lmcore.LmcoreWarning, match="diverged"):
        run = quick(learning_rate=1e12)
    assert run.status == "diverged"
    assert all(weight.isfinite().all() for weight in run.checkpoint.model.parameters())


@pytest.mark.parametrize(
    ("heldout", "training", "causal", "status"),
    [
        (5.9, 5.9, False, "plateau"),
        (5.9, 5.9, True, "learning"),
        (4.0, 3.9, False, "learning"),
        (7.5, 1.0, False, "overfitted"),
        (9.0, 9.0, False, "diverged"),
        (8.65, 8.65, False, "undertrained"),
    ],
)
def test_the_verdict_on_a_run(heldout, training, causal, status):
    assert judge(heldout, 6.6, training, 8.7, causal) == status


def test_a_model_that_only_knows_frequencies_scores_the_unigram_baseline(corpora):
    training, heldout = corpora["roberta"].split()
    unigram = training.unigram_log_probabilities()
    model = lmcore.build_model(small_config("roberta", vocab_size=600))
    model.output_weight.data.zero_()
    model.output_bias.data.copy_(torch.from_numpy(unigram))
    batches = heldout_batches(heldout, lmcore.Objective(format="doc-sentences"), 24, 5000)
    scores = evaluate_language_model(model, batches, unigram, choose_hardware("cpu", "fp32"))
    assert scores["heldout_loss"] == pytest.approx(scores["unigram_loss"])
    assert scores["unigram_loss"] < math.log(600)


@pytest.mark.parametrize(("family", "offsets"), [("gpt", [-1, -2]), ("bert", [-1, 1])])
def test_the_head_start_points_each_head_at_a_neighbour(family, offsets, corpora):
    torch.manual_seed(0)
    model = lmcore.build_model(lmcore.preset(f"{family}-tiny", vocab_size=600)).eval()
    give_head_start(model, corpora[family].unigram_log_probabilities())
    trace = Trace()
    model.transformer(torch.randint(5, 600, (8, 40)), trace=trace)
    favourites = trace.attentions[0].mean(dim=0).argmax(dim=-1) - torch.arange(40)
    assert [set(head[2:-1].tolist()) for head in favourites] == [{offset} for offset in offsets]


@pytest.mark.parametrize("size", ["tiny", "mini"])
def test_the_head_start_shows_the_first_token_each_segment(size, corpora):
    torch.manual_seed(0)
    model = lmcore.build_model(lmcore.preset(f"bert-{size}", vocab_size=600)).eval()
    give_head_start(model, corpora["bert"].unigram_log_probabilities())
    segments = (torch.arange(40) >= 20).long()[None]
    first = model(torch.randint(5, 600, (1, 40)), None, segments, inspect=True).attentions[0]
    assert first[0, 0, 0, :20].sum() > 0.9 and first[0, 1, 0, 20:].sum() > 0.9
    assert first[0, :2, 0].max() < 0.3


def test_metrics_reach_the_file_tensorboard_and_the_live_plot(quick, tmp_path):
    seen = []
    run = quick(out=tmp_path, tensorboard=True, watch=lambda rows, _: seen.append(len(rows)))
    assert read_metrics(tmp_path) == run.history
    assert seen == list(range(len(run.history) + 1))
    assert json.loads((tmp_path / "run.json").read_bytes())["result"] == run.summary()
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("token_loss")
    assert [e.value for e in events] == pytest.approx([row["token_loss"] for row in run.history])
    assert "left" in status_line(run.history[:3])
    assert loss_plot(run.history, "<b>").count("<polyline") == 3
    assert "<b>" not in loss_plot([], "<b>")


@pytest.mark.gpu
@pytest.mark.parametrize("family", FAMILIES)
def test_a_gpu_is_chosen_and_trains_as_the_cpu_does(family, quick, tmp_path):
    on_gpu = quick(family, tmp_path, device="auto", tokens=20_000)
    assert on_gpu.checkpoint.model.output_weight.device.type != "cpu"
    assert on_gpu.heldout_loss == pytest.approx(quick(family, tokens=20_000).heldout_loss, abs=0.1)
    assert lmcore.fill_mask(on_gpu.checkpoint, "of the [MASK]")[0][0].probability > 0


@pytest.mark.gpu
def test_fp16_with_a_scaler_stays_finite_on_a_gpu(quick):
    run = quick(device="auto", precision="fp16", tokens=20_000, dropout=0.1)
    assert run.heldout_loss < run.unigram_loss + 0.2
