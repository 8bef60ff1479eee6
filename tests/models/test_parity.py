"""transformers is the independent reference for every number that a model computes."""

import pytest
import torch
import transformers as hf

import lmcore
from lmcore.checkpoints.hub_weights import to_hub_weights
from lmcore.objectives.batches import Batch
from lmcore.objectives.losses import next_token_labels
from tests.support import (
    BERT,
    FAMILIES,
    GPT1,
    GPT2,
    ROBERTA,
    assert_agree,
    padded_pairs,
    released,
    scrambled,
    small_model,
)

DECODER = {"vocab_size": 99, "n_positions": 24, "n_embd": 32, "n_layer": 3, "n_head": 4}
ENCODER = {
    "vocab_size": 99,
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "intermediate_size": 80,
    "max_position_embeddings": 26,
}
REFERENCES = {
    "gpt1": lambda: hf.OpenAIGPTLMHeadModel(hf.OpenAIGPTConfig(**DECODER)),
    "gpt2": lambda: hf.GPT2LMHeadModel(hf.GPT2Config(**DECODER)),
    "bert": lambda: hf.BertForPreTraining(hf.BertConfig(**ENCODER)),
    "bert without pairs": lambda: hf.BertForMaskedLM(hf.BertConfig(**ENCODER)),
    "roberta": lambda: hf.RobertaForMaskedLM(hf.RobertaConfig(**ENCODER, type_vocab_size=1)),
}


def their_inputs(config, ids, is_real, segments):
    inputs = {"input_ids": ids, "attention_mask": is_real.long()}
    return inputs | ({"token_type_ids": segments} if config.segments > 1 else {})


@torch.no_grad()
def assert_same_outputs(model, reference, ids, is_real, segments):
    reference.config._attn_implementation = "eager"
    inputs = their_inputs(model.config, ids, is_real, segments)
    theirs = reference(**inputs, output_hidden_states=True, output_attentions=True)
    ours = model(ids, is_real, segments, inspect=True)

    assert len(ours.hidden_states) == model.config.layers + 1
    for mine, wanted in zip(ours.hidden_states, theirs.hidden_states, strict=True):
        assert_agree(mine[is_real], wanted[is_real])
    for mine, wanted in zip(ours.attentions, theirs.attentions, strict=True):
        assert_agree(mine.transpose(1, 2)[is_real], wanted.transpose(1, 2)[is_real])
    logits = theirs.get("prediction_logits", theirs.get("logits"))
    assert_agree(ours.logits[is_real], logits[is_real])
    assert_agree(model(ids, is_real, segments).logits[is_real], logits[is_real])  # The fused path.
    if model.config.next_sentence_head:
        assert_agree(ours.next_sentence_logits, theirs.seq_relationship_logits)


@pytest.fixture(params=REFERENCES)
def twins(request, tmp_path):
    torch.manual_seed(0)
    reference = scrambled(REFERENCES[request.param]())
    reference.save_pretrained(tmp_path)
    return lmcore.load_model(tmp_path), reference


def test_we_open_what_transformers_saves(twins):
    model, reference = twins
    assert_same_outputs(model, reference, *padded_pairs(model.config))


def test_losses_and_gradients_agree(twins):
    model, reference = twins
    ids, is_real, segments = padded_pairs(model.config)
    inputs = their_inputs(model.config, ids, is_real, segments)
    is_random = torch.tensor([0, 1, 0]) if model.config.next_sentence_head else None
    if model.config.causal:
        labels, inputs["labels"] = next_token_labels(ids, is_real), ids.masked_fill(~is_real, -100)
    else:
        is_target = is_real & (torch.arange(ids.shape[1]) % 3 == 2)
        labels = inputs["labels"] = (ids + 1).remainder(99).masked_fill(~is_target, -100)
    if is_random is not None:
        inputs["next_sentence_label"] = is_random

    ours = lmcore.pretraining_loss(model, Batch(ids, is_real, segments, labels, is_random))
    theirs = reference(**inputs).loss
    assert_agree(ours, theirs)
    ours.backward()
    theirs.backward()
    gradients = to_hub_weights(model.config, {n: w.grad for n, w in model.named_parameters()})
    wanted = dict(reference.named_parameters())
    assert gradients.keys() == wanted.keys()
    for name, gradient in gradients.items():
        # A key's bias can't change a softmax, so its gradient is rounding error on both sides.
        assert_agree(gradient, wanted[name].grad, floor=1e-7 * name.endswith("key.bias"))


@pytest.mark.parametrize(
    ("family", "changes"), [*((family, {}) for family in FAMILIES), ("gpt", {"pre_norm": True})]
)
def test_transformers_opens_what_we_save(family, changes, corpora, tmp_path):
    tokenizer = corpora[family].tokenizer
    model = small_model(family, vocab_size=tokenizer.vocab_size, **changes)
    lmcore.Checkpoint(model, tokenizer).save(tmp_path)
    reference, report = hf.AutoModelForPreTraining.from_pretrained(
        tmp_path, output_loading_info=True
    )
    assert not any(report.values())
    assert_same_outputs(model, reference, *padded_pairs(model.config))

    texts = ["The Café's 3 windows, 北京!", "A second text."]
    theirs, ours = hf.AutoTokenizer.from_pretrained(tmp_path)(*texts), tokenizer.encode(*texts)
    assert theirs["input_ids"] == ours.ids
    assert family != "bert" or theirs["token_type_ids"] == ours.segments
    assert lmcore.load(tmp_path).model.config == model.config


@pytest.mark.hub
@pytest.mark.parametrize("name", [GPT1, BERT, ROBERTA, GPT2])
def test_released_weights_agree_on_padded_pairs(name):
    folder = released(name)
    checkpoint = lmcore.load(name)
    pairs = [
        ("Who met Zoë?", "Ann met her in New York, long after the unaffable clerk had gone."),
        ("Hello world", "北京"),
    ]
    encodings = [checkpoint.tokenizer.encode(*pair) for pair in pairs]

    def padded(rows, fill):
        return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), True, fill)

    ids = padded([e.ids for e in encodings], checkpoint.tokenizer.pad_id or 0)
    is_real = padded([[True] * len(e) for e in encodings], False)
    segments = padded([e.segments for e in encodings], 0)
    reference = hf.AutoModelForPreTraining.from_pretrained(folder)
    assert_same_outputs(checkpoint.model, reference, ids, is_real, segments)
