"""What we save, transformers runs with the same answers; and the reverse."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import transformers as hf

import lmcore
from lmcore.tasks.batches import TaskBatch
from lmcore.tasks.losses import run_batch, summed_task_losses
from lmcore.tasks.transfer import NOTHING, Body, attach_head
from tests.support import GPT2, assert_agree, released, scrambled
from tests.tasks.examples import checkpoint, made_up, untrained

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")
MODELS = {"gpt": {}, "gpt2": {"pre_norm": True}, "bert": {}, "roberta": {}}
AUTO = {
    "classes": hf.AutoModelForSequenceClassification,
    "multi-label": hf.AutoModelForSequenceClassification,
    "score": hf.AutoModelForSequenceClassification,
    "choice": hf.AutoModelForMultipleChoice,
    "span": hf.AutoModelForQuestionAnswering,
    "tags": hf.AutoModelForTokenClassification,
}


def saved(corpora, name, task, folder):
    model = untrained(corpora, name.removesuffix("2"), task, **MODELS[name])
    model.save(folder)
    return model


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("kind", "paired"), [("classes", False), ("classes", True), ("score", False)]
)
def test_a_pipeline_gives_the_same_predictions(name, kind, paired, corpora, tmp_path):
    saved(corpora, name, made_up(kind, paired=paired).task, tmp_path)
    texts = ["Of the people.", "A [SEP] and </s> or <end>", "the " * 90, "Zoë 中国", "of " * 61]
    rows = list(zip(texts, texts[::-1], strict=True)) if paired else texts
    ours = lmcore.predict(tmp_path, rows, device="cpu")
    given = [{"text": a, "text_pair": b} for a, b in rows] if paired else rows
    pipeline = hf.pipeline("text-classification", str(tmp_path), device="cpu")
    for guess, theirs in zip(ours, pipeline(given, truncation=True, batch_size=2), strict=True):
        assert (guess.confidence or guess.value) == pytest.approx(theirs["score"], abs=1e-5)
        assert kind == "score" or guess.value == theirs["label"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [(name, kind) for name in ("bert", "roberta") for kind in AUTO] + [("gpt2", "tags")],
)
def test_logits_and_losses_are_transformers(name, kind, corpora, tmp_path):
    dataset = made_up(kind, 6, paired=kind != "tags")
    saved(corpora, name, dataset.task, tmp_path)
    ours = lmcore.load_finetuned(tmp_path)
    theirs, loading = AUTO[kind].from_pretrained(tmp_path, output_loading_info=True)
    assert not loading["missing_keys"] and not loading["unexpected_keys"]
    inputs = ours.transformation()(dataset.items)
    # transformers lets padding into a span's softmax, and we don't.
    batch = TaskBatch(inputs[:1] if kind == "span" else inputs, kind)
    grids = dict(zip(("input_ids", "attention_mask", "token_type_ids"), batch.grids(), strict=True))
    if name != "bert":
        del grids["token_type_ids"]
    if kind == "choice":
        grids = {key: grid.unflatten(0, (6, 2)) for key, grid in grids.items()}
    labels = {"labels": batch.targets()}
    if kind == "span":
        labels = dict(zip(("start_positions", "end_positions"), batch.targets().T, strict=True))
    loss = summed_task_losses(ours.model, batch)["task"] / batch.target_counts()["task"]
    if kind == "multi-label":  # transformers takes the mean over the labels too.
        loss, labels = loss / 2, {"labels": batch.targets().float()}
    assert_agree(loss, theirs(**grids, **labels).loss)


def test_similarity_adds_the_two_orders_end_states(corpora, tmp_path):
    task = replace(made_up("score", paired=True).task, symmetric=True)
    model = saved(corpora, "gpt", task, tmp_path)
    body, tokenizer = (
        hf.AutoModel.from_pretrained(tmp_path),
        hf.AutoTokenizer.from_pretrained(tmp_path),
    )
    pairs = [("of the people", "by it"), ("by it", "of the people")]
    ends = [
        body(**tokenizer(*pair, return_tensors="pt")).last_hidden_state[0, -1] for pair in pairs
    ]
    wanted = model.model.head(sum(ends)).item()
    assert [g.value for g in lmcore.predict(model, pairs)] == pytest.approx([wanted] * 2, abs=1e-5)


def test_l3_is_the_task_loss_plus_lambda_times_each_sequences_mean_lm_loss(corpora, tmp_path):
    dataset = made_up("choice", 3)
    model = saved(corpora, "gpt", dataset.task, tmp_path)
    batch = TaskBatch(model.transformation()(dataset.items), "choice", auxiliary_weight=0.5)
    counts = batch.target_counts()
    ours = sum(total / counts[k] for k, total in summed_task_losses(model.model, batch).items())

    theirs = hf.OpenAIGPTLMHeadModel.from_pretrained(tmp_path)
    rows = [torch.tensor([s.ids]) for each in batch.inputs for s in each.sequences]
    language = sum(theirs(row, labels=row).loss for row in rows) / 6
    ends = torch.stack([theirs.transformer(row)[0][0, -1] for row in rows])
    logits = F.linear(ends, model.model.head.weight.detach()).view(3, 2)
    wanted = F.cross_entropy(logits, batch.targets()) + 0.5 * language
    (ours + wanted).backward()
    assert_agree(ours, wanted)
    table = model.model.transformer.embeddings.token.weight
    assert_agree(table.grad, theirs.transformer.tokens_embed.weight.grad)
    assert_agree(run_batch(model.model, replace(batch, auxiliary_weight=0))[0], logits)


@pytest.mark.parametrize("layers", [NOTHING, 0, 1, 2])
def test_only_the_first_k_layers_are_transferred(layers, corpora):
    source = checkpoint(corpora, "gpt")
    old = scrambled(source.model).transformer
    new = attach_head(Body.of(source), made_up("classes").task, 0.1, layers).model.transformer
    parts = [(a.embeddings.token, *(b.attention.output for b in a.blocks)) for a in (old, new)]
    same = [torch.equal(a.weight, b.weight[:600]) for a, b in zip(*parts, strict=True)]
    assert same == [depth <= layers for depth in range(3)]


@pytest.mark.hub
def test_the_new_tokens_leave_gpt2s_language_model_as_it_was():
    folder = released(GPT2)
    torch.manual_seed(0)
    source = Body.of(folder)
    body = attach_head(source, made_up("classes").task, dropout=0).model.transformer
    ids = torch.tensor([source.tokenizer.encode("A man is playing the guitar by the river.").ids])
    with torch.no_grad():
        logits = F.linear(body(ids)[0, :-1], body.embeddings.token.weight)
        wanted = hf.GPT2LMHeadModel.from_pretrained(folder)(ids, labels=ids).loss.item()
    assert logits.shape[1] == 50_257 + 3
    assert F.cross_entropy(logits, ids[0, 1:]).item() == pytest.approx(wanted, abs=0.01)


@pytest.mark.hub
def test_a_released_tagger_agrees_with_its_pipeline():
    folder = released("dslim/bert-base-NER")
    text = "Wolfgang Zoë Oyelaran flew from Reykjavik to New York for Acme Corporation ."
    [ours] = lmcore.predict(folder, [text], device="cpu")
    pieces = hf.pipeline("ner", str(folder), device="cpu")(text, ignore_labels=[])
    firsts = [p["entity"] for p in pieces if p["start"] == 0 or text[p["start"] - 1] == " "]
    assert list(ours.value) == firsts and {"B-PER", "I-LOC", "B-ORG"} <= set(firsts)
    [raw] = lmcore.predict(folder, ["He left Texas,China (Mexico)."], device="cpu")
    assert raw.words[-3:] == ("(", "Mexico", ").")
    assert [(e.type, e.start) for e in raw.entities] == [("LOC", 8), ("LOC", 14), ("LOC", 21)]


@pytest.mark.hub
@pytest.mark.parametrize("name", ["deepset/bert-base-cased-squad2", "deepset/roberta-base-squad2"])
def test_released_answer_spans_agree_with_a_search_of_transformers_logits(name):
    folder = released(name)
    filler = "The harbour was quiet that year, and few ships came in. " * 40
    passage = f"{filler}The lighthouse was built by Zoë Marchand in 1871. It is painted red."
    questions = ["Who built the lighthouse?", "What colour is it?", "Who won the election?"]
    ours = lmcore.predict(folder, [(passage, question) for question in questions], device="cpu")
    assert [guess.value for guess in ours] == ["Zoë Marchand", "red", ""]

    passage = passage[-300:]
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    model = hf.AutoModelForQuestionAnswering.from_pretrained(folder)
    ours = lmcore.predict(folder, [(passage, question) for question in questions], device="cpu")
    for question, guess in zip(questions[:2], ours, strict=False):
        encoded = tokenizer(question, passage, return_tensors="pt")
        with torch.no_grad():
            starts, ends = (logits[0].numpy() for logits in model(**encoded).to_tuple())
        inside = np.array(encoded.sequence_ids()) == 1
        scores = np.where(np.triu(np.outer(inside, inside)), starts[:, None] + ends, -np.inf)
        first, last = np.unravel_index(scores.argmax(), scores.shape)
        assert guess.span == (encoded.token_to_chars(first).start, encoded.token_to_chars(last).end)
        assert guess.null_margin == pytest.approx(starts[0] + ends[0] - scores.max(), abs=1e-3)


def test_frozen_features_are_transformers_hidden_states(corpora, tmp_path):
    source = checkpoint(corpora, "bert")
    source.save(tmp_path)
    encoded = hf.AutoTokenizer.from_pretrained(tmp_path)("the unaffable a", return_tensors="pt")
    states = hf.AutoModel.from_pretrained(tmp_path)(**encoded, output_hidden_states=True)
    wanted = torch.cat(states.hidden_states[-2:], dim=2)[0]
    [words] = lmcore.extract_features(source, ["the unaffable a"], layers=(-2, -1), pool="words")
    assert_agree(words, wanted[[1, 2, -2]])
    assert_agree(lmcore.extract_features(source, ["the unaffable a"], (1, 2))[0], wanted.mean(0))
