"""Encoders with no head, and their sentence vectors beside sentence-transformers'."""

import json

import pytest
import torch
import transformers as hf
from sentence_transformers import SentenceTransformer

import lmcore
from lmcore.checkpoints.pooling import Pooling, write_pooling
from lmcore.tasks.transfer import Body
from tests.support import assert_agree, released, small_model, speeches

pytestmark = pytest.mark.filterwarnings("ignore:Only the first")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["The People.", " a [SEP] b [PAD] <pad> ", "", "Café 中文", "we go on and on " * 80]


def save_bare(family, corpora, folder):
    model = small_model(family, vocab_size=600)
    lmcore.Checkpoint(model, corpora[family].tokenizer).save(folder)
    hf.AutoModel.from_pretrained(folder).save_pretrained(folder)
    return model


def assert_same_vectors(ours, folder, texts=TEXTS):
    wanted = SentenceTransformer(str(folder), device="cpu").encode(texts, convert_to_tensor=True)
    assert_agree(torch.stack(lmcore.extract_features(ours, texts)), wanted, 1e-5)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_bare_encoder_serves_for_all_but_predicting_tokens(family, corpora, tmp_path, refusal):
    whole = lmcore.Checkpoint(save_bare(family, corpora, tmp_path), corpora[family].tokenizer)
    bare = lmcore.load(tmp_path)
    bare.save(tmp_path / "copy")
    [wanted] = lmcore.extract_features(whole, "the people")
    for source in (bare, tmp_path, str(tmp_path / "copy")):
        assert torch.equal(lmcore.extract_features(source, "the people")[0], wanted)
        assert Body.of(source).fingerprint() == Body.of(whole).fingerprint()
    assert "no language-model head" in refusal("fill-mask", "a [MASK]", "--model", tmp_path)
    with pytest.raises(lmcore.InputError, match="no language-model head"):
        lmcore.load_model(tmp_path)(torch.tensor([[5, 6]]))
    with pytest.raises(lmcore.InputError, match="no language-model head"):
        lmcore.pretrain(bare)
    with pytest.raises(lmcore.InputError, match=r"no modules\.json"):
        lmcore.extract_features(bare, "a", pool="sentence")


@pytest.mark.parametrize(
    ("family", "pooling"),
    [
        ("bert", Pooling(modes=("cls", "max", "mean"), max_length=9, prompt="query: ")),
        ("bert", Pooling(modes=("lasttoken", "weightedmean", "mean_sqrt_len_tokens"))),
        ("roberta", Pooling(normalise=True, lower_case=True, max_length=20)),
    ],
)
def test_sentence_vectors_follow_the_folder(family, pooling, corpora, tmp_path):
    folder, theirs, ours = tmp_path / "first", tmp_path / "theirs", tmp_path / "ours"
    save_bare(family, corpora, folder)
    write_pooling(folder, pooling, 32)
    # transformers' RoBERTa gives a padding token in the middle of a text a place of its own.
    texts = [text.replace("<pad>", "") for text in TEXTS]
    assert_same_vectors(folder, folder, texts)
    SentenceTransformer(str(folder), device="cpu").save(str(theirs), create_model_card=False)
    assert_same_vectors(theirs, folder, texts)
    lmcore.load(theirs).save(ours)
    assert_same_vectors(folder, ours, texts)


def test_a_model_with_its_head_keeps_to_the_mean_unless_asked(corpora, tmp_path):
    whole = lmcore.Checkpoint(small_model("bert", vocab_size=600), corpora["bert"].tokenizer)
    whole.save(tmp_path)
    write_pooling(tmp_path, Pooling(modes=("cls",)), 32)
    [tokens] = lmcore.extract_features(whole, "the people", pool="tokens")
    with pytest.warns(lmcore.LmcoreWarning, match='pool="sentence"'):
        assert torch.equal(lmcore.extract_features(tmp_path, "the people")[0], tokens.mean(dim=0))
    assert torch.equal(
        lmcore.extract_features(tmp_path, "the people", pool="sentence")[0], tokens[0]
    )


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("modules.json", json.dumps([{"type": "models.Dense"}]), "Dense"),
        ("modules.json", "[" * 90_000 + "]" * 90_000, "nested too deeply"),
        ("1_Pooling/config.json", '{"pooling_mode": "median"}', "median"),
        ("sentence_bert_config.json", '{"max_seq_length": "long"}', "damaged"),
    ],
    ids=["dense", "nested", "mode", "length"],
)
def test_pooling_that_we_cannot_follow_is_refused(file, content, cause, corpora, tmp_path):
    save_bare("bert", corpora, tmp_path)
    write_pooling(tmp_path, Pooling(), 32)
    (tmp_path / file).write_text(content)
    with pytest.raises(lmcore.InputError, match=cause):
        lmcore.extract_features(tmp_path, "a")
    assert lmcore.extract_features(tmp_path, "a", pool="mean")[0].shape == (32,)


@pytest.mark.hub
def test_minilm_gives_sentence_transformers_vectors():
    assert_same_vectors(MINILM, released(MINILM), [*TEXTS, speeches(1)[0][:3000]])
