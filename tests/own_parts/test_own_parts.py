"""A reader's own parts are trained, saved, opened, resumed and drawn."""

import json

import pytest
import torch
import torch.nn.functional as F
import transformers as hf

import lmcore
from lmcore import figures
from lmcore.assignments.solutions import models as solutions
from lmcore.assignments.solutions.objectives import mask_tokens
from lmcore.fingerprints import fingerprint
from lmcore.models.custom import build
from lmcore.objectives.losses import summed_losses
from tests.assignments import other_design
from tests.own_parts import parts
from tests.processes import run_on_two_ranks
from tests.support import assert_agree, scrambled, small_config, small_model
from tests.training.test_resume import assert_same_run, at_step, press_ctrl_c

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")
QUIET = {"progress": False, "device": "cpu", "precision": "fp32"}
SMALL = {"tokens": 1500, "lengths": [24], "batch_size": 8, "vocab_size": 600, "head_start": False}
ROWS = (["The sea was still.", "It blew hard.", "We cut taxes.", "Peace at last."], [*"abab"])
TUNING = {"train": ROWS, "dev": ROWS, "epochs": 2, "linear_baseline": False} | QUIET
IDS = torch.arange(5, 17)[None]
OWN = [
    ("gpt", parts.with_relu),
    ("bert", parts.with_swiglu),
    ("gpt", parts.with_shared_blocks),
    ("roberta", parts.with_a_hook),
    ("roberta", parts.RotaryBlock),
    ("gpt", parts.ShiftBlock),
    ("bert", solutions.Block),
    ("gpt", solutions.GPT),
    ("bert", solutions.BERT),
    ("gpt", other_design.GPT),
    ("bert", other_design.BERT),
]
each_own = pytest.mark.parametrize(
    ("family", "own"), OWN, ids=[f"{own.__module__[-9:]}.{own.__name__}" for _, own in OWN]
)


@pytest.fixture
def pretrain(text_folder):
    def run(family, out=None, **changes):
        options = SMALL | QUIET | {"size": small_config(family)} | changes
        return lmcore.pretrain(family, out, text_folder, **options)

    return run


def checkpoint(corpora, family, own):
    torch.manual_seed(0)
    model = scrambled(build(own, small_config(family, vocab_size=600)))
    return lmcore.Checkpoint(model, corpora[family].tokenizer)


@each_own
def test_it_is_pretrained_resumed_finetuned_and_opened_again(family, own, pretrain, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        pretrain(family, tmp_path / "stopped", architecture=own, watch=at_step(3, press_ctrl_c))
    pretrain(family, tmp_path / "stopped", architecture=own)
    run = pretrain(family, tmp_path / "run", architecture=own)
    assert_same_run(tmp_path / "stopped", tmp_path / "run")
    assert run.history[-1]["token_loss"] < run.history[0]["token_loss"]

    reopened = pretrain(family, tmp_path / "run", architecture=own).checkpoint
    for again in (reopened, lmcore.load(tmp_path / "run", architecture=own)):
        assert torch.equal(again.model(IDS).logits, run.checkpoint.model(IDS).logits)
    with pytest.raises(lmcore.InputError, match=r"was changed.*architecture="):
        lmcore.load(tmp_path / "run")
    with pytest.raises(ValueError, match="lmcore"):
        hf.AutoConfig.from_pretrained(tmp_path / "run")
    with pytest.raises(lmcore.InputError, match=r"different run \(code was"):
        pretrain(family, tmp_path / "run")

    tuned = lmcore.finetune(run, tmp_path / "tuned", **TUNING)
    assert list(map(type, tuned.model.model.transformer.modules())) == list(
        map(type, run.checkpoint.model.transformer.modules())
    )
    wanted = [guess.confidence for guess in lmcore.predict(tuned, ROWS[0])]
    opened = lmcore.load_finetuned(tmp_path / "tuned", architecture=own)
    for again in (opened, lmcore.finetune(run, tmp_path / "tuned", **TUNING)):
        assert [guess.confidence for guess in lmcore.predict(again, ROWS[0])] == wanted


@each_own
def test_the_figures_look_inside_it(family, own, corpora):
    start, text = checkpoint(corpora, family, own), "The people of the [MASK]"
    output = start.model(IDS, inspect=True)
    assert [len(output.hidden_states), len(output.attentions)] == [3, 2]
    assert_agree(output.attentions[1].sum(dim=-1), torch.ones(1, 4, 12))
    assert_agree(start.model.token_logits(output.hidden), output.logits)
    best = lmcore.fill_mask(start, text)[0][0].probability
    stages = figures.layer_lens(text, start).data["stages"]
    assert stages[-1]["guesses"][0][1] == pytest.approx(best, rel=1e-3)
    on, off = figures.silenced_heads(text, start, [(0, 1)]).data["panels"]
    assert on["guesses"] != off["guesses"]
    assert len(figures.attention_heads(text, start).data["scores"]) == 2
    causal, both_ways = figures.causal_test("The people of the world", start).data["views"]
    assert causal["moved"][3][0] == 0 < both_ways["moved"][3][0]
    assert f"{lmcore.count_parameters(start).total:,}" in figures.describe(
        figures.parameter_treemap(start)
    )
    assert figures.embedding_sum(text, start).data["total"]
    assert lmcore.count_parameters(start).total == sum(w.numel() for w in start.model.parameters())


@pytest.mark.parametrize(("family", "own"), [("gpt", solutions.GPT), ("bert", solutions.BERT)])
def test_a_checkpoint_takes_the_assignments_model_as_it_is(family, own, corpora, text_folder):
    torch.manual_seed(0)
    solutions.initialise(model := own(600, 24, 32, 4, 3))
    start = lmcore.Checkpoint(model, corpora[family].tokenizer)
    config, before = start.model.config, model.blocks[2].widen.weight.clone()
    assert (config.family, config.max_length, config.heads, config.layers) == (family, 24, 4, 3)
    trained = lmcore.pretrain(start, None, text_folder, tokens=1000, **QUIET).checkpoint.model
    theirs = trained.transformer.module
    assert type(theirs) is own and not torch.equal(theirs.blocks[2].widen.weight, before)
    assert torch.equal(model.blocks[2].widen.weight, before)
    logits = theirs(IDS) if family == "gpt" else theirs(IDS, IDS * 0, IDS > 0)[0]
    assert torch.equal(trained(IDS).logits, logits)


def test_a_swapped_activation_is_the_one_that_trains(corpora, text_folder):
    usual, relu = (checkpoint(corpora, "bert", own) for own in (None, parts.with_relu))
    runs = [lmcore.pretrain(each, None, text_folder, tokens=800, **QUIET) for each in (usual, relu)]
    assert runs[0].heldout_loss != pytest.approx(runs[1].heldout_loss, abs=1e-4)
    activation = runs[1].checkpoint.model.transformer.blocks[0].feed_forward.activation
    assert isinstance(activation, torch.nn.ReLU)


@pytest.mark.parametrize("family", ["gpt", "bert"])
def test_the_plain_loss_of_a_changed_model_is_the_fast_one(family, corpora, pretrain):
    class Same(lmcore.Block):
        pass

    usual, same = (pretrain(family, architecture=own, head_start=True) for own in (None, Same))
    for name in ("token_loss", "gradient_norm"):
        wanted = [row[name] for row in usual.history]
        assert [row[name] for row in same.history] == pytest.approx(wanted, rel=2e-3)


def test_a_model_that_cannot_have_the_head_start_is_told_so(pretrain):
    with pytest.warns(lmcore.LmcoreWarning, match="compare it with a run that has head_start"):
        pretrain("gpt", architecture=parts.ShiftBlock, head_start=None)
    with pytest.raises(lmcore.InputError, match="head start sets weights"):
        pretrain("gpt", architecture=solutions.GPT, head_start=True)


def test_other_code_neither_takes_over_a_run_nor_opens_its_folder(pretrain, tmp_path):
    def scaled(factor):
        class Scaled(lmcore.Block):
            def forward(self, hidden, context):
                return super().forward(hidden, context) * factor

        return Scaled

    pretrain("gpt", tmp_path, architecture=scaled(2))
    with pytest.warns(lmcore.LmcoreWarning, match="already holds this run"):
        pretrain("gpt", tmp_path, architecture=scaled(2))
    with pytest.raises(lmcore.InputError, match="code was"):
        pretrain("gpt", tmp_path, architecture=scaled(3))
    with pytest.raises(lmcore.InputError, match="gives other outputs"):
        lmcore.load(tmp_path, architecture=scaled(3))
    with pytest.raises(lmcore.InputError, match="has other weights"):
        lmcore.load(tmp_path, architecture=parts.ShiftBlock)
    with pytest.raises(lmcore.InputError, match="a config can't describe"):
        lmcore.count_parameters(tmp_path)


def test_a_fingerprint_follows_helpers_and_constants_but_not_comments():
    def made(source):
        exec(source, names := {})
        return fingerprint(names["f"])

    source = "BASE = {'a': 1}\ndef g(x): return x * BASE['a']\ndef f(x): return g(x)"
    assert made(source) == made(f"\n\n{source}  # A comment.")
    assert len({made(source.replace(*edit)) for edit in [("", ""), ("1", "2"), ("*", "+")]}) == 3


@pytest.mark.parametrize(
    "edit",
    [
        lambda model: setattr(model.transformer.blocks[0].attention_norm, "eps", 0.1),
        lambda model: setattr(model.transformer.blocks[0].dropout, "p", 0.5),
        lambda model: model.transformer.blocks.pop(1),
        lambda model: setattr(model.transform, "activation", torch.nn.Tanh()),
        lambda model: setattr(model.transformer.final_norm, "forward", torch.tanh),
    ],
)
@pytest.mark.parametrize("half", [False, True])
def test_no_edit_is_lost_on_the_way_to_disk(edit, half, corpora, tmp_path):
    start = checkpoint(corpora, "bert", None)
    edit(start.model)
    start.save(tmp_path, half=half)
    with pytest.raises(lmcore.InputError, match="was changed"):
        lmcore.load(tmp_path)
    opened = lmcore.load(tmp_path, architecture=start.model)
    assert_agree(opened.model(IDS).logits, start.model(IDS).logits, 1e-2 * half)
    tuned = lmcore.finetune(start, learning_rate=1e-9, **TUNING).model.model
    assert_agree(tuned.transformer(IDS), start.model.transformer(IDS))


def test_a_module_put_into_a_loaded_model_has_no_dropout_in_prediction(tmp_path):
    start = lmcore.load("course-gpt")
    start.model.transformer.blocks[3].feed_forward = layer = parts.SwiGLU(start.model.config.width)
    layer.register_buffer("counts", torch.ones(3, dtype=torch.uint8))
    layer.gain = torch.nn.Parameter(torch.tensor(1.0))
    assert lmcore.finetune(start, **TUNING).model.model.transformer.blocks[3].feed_forward.gain == 1
    start.save(tmp_path)
    models = start, start, lmcore.load(tmp_path, architecture=start.model)
    assert len({lmcore.next_tokens(model, "It was")[0].probability for model in models}) == 1
    assert layer.training and not start.model.training


def test_a_block_may_name_its_arguments_as_it_likes():
    class Passing(lmcore.Block):
        def __init__(self, *given):
            super().__init__(*given)

    class Named(torch.nn.Identity):
        def __init__(self, settings, number):
            super().__init__()

    for block in (Passing, Named):
        assert isinstance(build(block, small_config("gpt")).transformer.blocks[1], block)


def test_a_hook_that_only_watches_leaves_an_ordinary_folder(corpora, tmp_path):
    start = checkpoint(corpora, "bert", None)
    start.model.transformer.blocks[0].register_forward_hook(lambda *_: None)
    start.save(tmp_path)
    assert hf.AutoConfig.from_pretrained(tmp_path).model_type == "bert"


def test_released_weights_open_in_a_block_of_ones_own():
    usual, own = (lmcore.load("course-gpt", architecture=a).model for a in (None, parts.with_relu))
    assert torch.equal(usual.output_weight, own.output_weight)
    assert not torch.allclose(usual(IDS).logits, own(IDS).logits, atol=1e-2)


def test_a_function_that_holds_the_callers_modules_is_refused(corpora, text_folder):
    start = checkpoint(corpora, "gpt", None)
    before = start.model.transformer.blocks[0].forward
    start.model.transformer.blocks[0].forward = lambda *given: 2 * before(*given)
    with pytest.raises(lmcore.InputError, match="Write the change as a subclass"):
        lmcore.pretrain(start, None, text_folder, tokens=500, **QUIET)


def test_weights_that_the_reader_froze_stay_as_they_are(corpora, text_folder):
    start, name = checkpoint(corpora, "bert", None), "transformer.blocks.0.attention.output.weight"
    before = start.model.get_parameter(name).requires_grad_(False)
    pretrained = lmcore.pretrain(start, None, text_folder, tokens=500, **QUIET).checkpoint.model
    for model in (pretrained, lmcore.finetune(start, **TUNING).model.model):
        assert torch.equal(model.get_parameter(name), before)
        assert not torch.equal(*(m.get_parameter(name[:-6] + "bias") for m in (model, start.model)))


@pytest.mark.parametrize(("family", "own"), [("bert", parts.with_swiglu), ("gpt", solutions.GPT)])
def test_blocks_that_are_not_transferred_start_afresh(family, own, corpora):
    start = checkpoint(corpora, family, own)
    tuned = lmcore.finetune(start, layers=1, learning_rate=1e-9, **TUNING).model.model
    blocks = zip(tuned.transformer.blocks, start.model.transformer.blocks, strict=True)
    for number, pair in enumerate(blocks):
        weights = zip(*(block.parameters() for block in pair), strict=True)
        assert {torch.allclose(*two, atol=1e-5) for two in weights} == {number == 0}


def test_a_loss_of_ones_own_is_the_one_that_is_lowered(corpora, pretrain, tmp_path):
    model = small_model("roberta", vocab_size=600)
    batch = lmcore.BatchStream(corpora["roberta"], lmcore.Objective(format="full-sentences"))
    batch = batch.take(100, 24)
    logits = model(batch.ids, batch.attention_mask).logits
    wanted = F.cross_entropy(logits.mT, batch.labels, label_smoothing=0.3, reduction="sum")
    assert_agree(summed_losses(model, batch, parts.smoothed)["token"], wanted)

    pretrain("gpt", tmp_path, loss=parts.smoothed)
    with pytest.raises(lmcore.InputError, match="loss was"):
        pretrain("gpt", tmp_path, loss=lambda logits, labels: F.cross_entropy(logits, labels))
    with pytest.raises(lmcore.InputError, match="must return the mean loss"):
        pretrain("gpt", loss=lambda logits, labels: 1.0)


@pytest.mark.parametrize(
    ("labels", "loss"), [([*"abab"], F.cross_entropy), ([0.5, -1.25, 1.5, 0.1], F.mse_loss)]
)
def test_finetuning_takes_a_loss_too(labels, loss, corpora):
    rows = {"train": (ROWS[0], labels), "dev": (ROWS[0], labels)}
    start = checkpoint(corpora, "bert", None)
    once, twice = (
        lmcore.finetune(start, loss=own, **TUNING | rows).history[0]["task_loss"]
        for own in (loss, lambda *given: 2 * loss(*given))
    )
    assert twice == pytest.approx(2 * once) and once > 0


@pytest.mark.parametrize("rule", [parts.mask_every_third, mask_tokens])
def test_a_masking_rule_of_ones_own_makes_the_batches(rule, corpora, pretrain, tmp_path):
    objective = lmcore.Objective(format="full-sentences", masking=lmcore.Masking(rule=rule))
    batch = lmcore.BatchStream(corpora["roberta"], objective).take(4000, 64)
    share = batch.target_counts()["token"] / batch.tokens
    assert share == pytest.approx(0.15 if rule is mask_tokens else 0.32, abs=0.02)
    with pytest.raises(KeyboardInterrupt):
        pretrain("roberta", tmp_path / "a", objective=objective, watch=at_step(3, press_ctrl_c))
    for name in "ab":
        pretrain("roberta", tmp_path / name, objective=objective)
    assert_same_run(tmp_path / "a", tmp_path / "b")
    with pytest.raises(lmcore.InputError, match="rule was"):
        pretrain("roberta", tmp_path / "a", objective=lmcore.Objective(format="full-sentences"))
    with pytest.raises(lmcore.InputError, match="objective of your own"):
        lmcore.pretrain(tmp_path / "a")


def test_two_cores_resume_it_bit_for_bit(pretrain, tmp_path):
    torch.set_num_threads(2)
    try:
        with pytest.raises(KeyboardInterrupt):
            pretrain(
                "bert",
                tmp_path / "a",
                architecture=parts.with_swiglu,
                watch=at_step(3, press_ctrl_c),
            )
        for name in "ab":
            pretrain("bert", tmp_path / name, architecture=parts.with_swiglu)
    finally:
        torch.set_num_threads(1)
    assert_same_run(tmp_path / "a", tmp_path / "b")


def test_two_ranks_train_it_as_one_does(pretrain, text_folder, tmp_path):
    script = f"""
import sys, lmcore
from tests.own_parts import parts
from tests.support import small_config
lmcore.pretrain("gpt", sys.argv[1], sys.argv[2], size=small_config("gpt"), loss=parts.smoothed,
                architecture=parts.RotaryBlock, **{SMALL | QUIET})
"""
    run_on_two_ranks(script, tmp_path, text_folder)
    alone = pretrain("gpt", architecture=parts.RotaryBlock, loss=parts.smoothed).checkpoint.model
    shared = lmcore.load(tmp_path, architecture=parts.RotaryBlock).model
    assert_agree(shared(IDS).logits, alone(IDS).logits, 1e-2)


def test_every_command_takes_an_architecture(command, refusal, text_folder, tmp_path):
    own, table = ["--architecture", f"{parts.__file__}:RotaryBlock"], tmp_path / "rows.csv"
    rows = [f"{text} {n},{label}" for n in range(5) for text, label in zip(*ROWS, strict=True)]
    table.write_text("\n".join(["text,label", *rows]), encoding="utf-8")
    sizes = ["--tokens", 1000, "--vocab-size", 600, "--lengths", 16]

    command("pretrain", "gpt", "--text", text_folder, "--out", tmp_path / "a", *sizes, *own)
    assert "--architecture" in refusal("generate", "The", "--model", tmp_path / "a")
    assert command("generate", "The", "--model", tmp_path / "a", *own)
    command(
        "finetune", tmp_path / "a", "--train", table, "--epochs", 1, "--out", tmp_path / "b", *own
    )
    assert len(command("predict", tmp_path / "b", table, *own)["predictions"]) == 20
    stored = json.loads((tmp_path / "b" / "config.json").read_bytes())
    assert stored["changes"]["parts"]["transformer.blocks.0"] == "RotaryBlock"
    assert "defines no class" in refusal("generate", "The", own[0], f"{parts.__file__}:Other")
