"""A folder gives transformers' tokens and answers, or a refusal that names the cause."""

import json

import pytest
import torch
import transformers as hf

import lmcore
from tests.support import scrambled
from tests.tasks.examples import checkpoint, made_up, untrained

TEXT = "Congress gave [E1] Warfarin [/E1] to warfarins[SEP] of <pad> the <|endoftext|> Café"
PAIRS = [("[E1] we [/E1] are here", "of the people"), ("a [SEP] b </s> c", "[E1] it")]
SHAPE = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
NAMED = {"bert": "BertTokenizer", "roberta": "RobertaTokenizer", "gpt": "OpenAIGPTTokenizer"}


def vocabulary_files(corpora, family, folder, settings, **files):
    """As the older tokenizers of transformers save themselves, with no tokenizer.json."""
    corpora[family].tokenizer.backend.model.save(str(folder))
    files["tokenizer_config"] = {"tokenizer_class": NAMED[family]} | settings
    for name, value in files.items():
        (folder / f"{name}.json").write_text(json.dumps(value))
    return folder


def their_tokenizer(corpora, family, folder):
    return hf.AutoTokenizer.from_pretrained(vocabulary_files(corpora, family, folder, {}))


def assert_as_the_pipeline(folder):
    given = [{"text": a, "text_pair": b} for a, b in PAIRS]
    wanted = hf.pipeline("text-classification", str(folder), device="cpu")(given)
    ours = lmcore.predict(folder, PAIRS, device="cpu")
    assert [guess.value for guess in ours] == [each["label"] for each in wanted]
    scores = [each["score"] for each in wanted]
    assert [guess.confidence for guess in ours] == pytest.approx(scores, abs=1e-5)


MARKERS = {"additional_special_tokens": ["[E1]", "[/E1]"]}
LISTED = {"600": {"content": "[E1]", "special": True, "lstrip": True, "normalized": False}}


@pytest.mark.parametrize("family", NAMED)
@pytest.mark.parametrize(
    ("settings", "files"),
    [
        ({}, {"added_tokens": {"warfarin": 600}}),
        (MARKERS, {}),
        ({}, {"special_tokens_map": MARKERS, "added_tokens": {"[/E1]": 600, "[E1]": 601}}),
        ({"added_tokens_decoder": LISTED}, {"added_tokens": {"warfarin": 600}}),
        ({"add_prefix_space": True, "do_lower_case": False}, {}),
    ],
)
def test_ids_are_transformers(family, settings, files, corpora, tmp_path):
    theirs = hf.AutoTokenizer.from_pretrained(
        vocabulary_files(corpora, family, tmp_path, settings, **files)
    )
    theirs.save_pretrained(tmp_path / "again")
    for folder in (tmp_path, tmp_path / "again"):
        assert lmcore.load_tokenizer(folder).encode(TEXT, "Of").ids == theirs(TEXT, "Of").input_ids


def test_a_gpt2_that_opens_every_text_with_a_marker(corpora, tmp_path):
    settings = {"tokenizer_class": "GPT2Tokenizer", "add_bos_token": True, "bos_token": "<s>"}
    vocabulary_files(corpora, "roberta", tmp_path, settings)
    wanted = hf.AutoTokenizer.from_pretrained(tmp_path)("Congress").input_ids
    assert lmcore.load_tokenizer(tmp_path).encode("Congress").ids == wanted


@pytest.mark.parametrize(
    ("settings", "files", "cause"),
    [
        ({"tokenizer_class": "BertJapaneseTokenizer"}, {}, "class BertJapaneseTokenizer"),
        ({"tokenizer_class": None}, {"config": {"tokenizer_class": "MyOwn"}}, "class MyOwn"),
        ({"auto_map": {"AutoTokenizer": ["a.B", None]}}, {}, "whose code"),
        ({"tokenizer_class": "GPT2Tokenizer"}, {}, "its vocabulary is wordpiece"),
        ({"cls_token": "<cls>"}, {}, "cls_token is '<cls>'"),
        ({}, {"added_tokens": {"warfarin": 700}}, "'warfarin' has the id 700"),
    ],
)
def test_what_would_give_other_tokens_is_refused(settings, files, cause, corpora, tmp_path):
    with pytest.raises(lmcore.InputError, match=cause):
        lmcore.load_tokenizer(vocabulary_files(corpora, "bert", tmp_path, settings, **files))


def test_a_cased_vocabulary_that_would_be_lower_cased_gets_a_note(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\nParis\npar\n##is\n")
    with pytest.warns(lmcore.LmcoreWarning, match='"do_lower_case": false'):
        tokenizer = lmcore.load_tokenizer(tmp_path)
    assert tokenizer.encode("Paris", special_tokens=False).tokens == ["par", "##is"]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_another_programs_classifier_reads_markers_as_it_was_taught(family, corpora, tmp_path):
    """transformers' RoBERTa has two segments by default, and is given only the first."""
    tokenizer = their_tokenizer(corpora, family, tmp_path)
    tokenizer.add_special_tokens(dict(MARKERS))
    config = hf.AutoConfig.for_model(family, vocab_size=602, intermediate_size=64, **SHAPE)
    scrambled(hf.AutoModelForSequenceClassification.from_config(config)).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert_as_the_pipeline(tmp_path)

    data = made_up("classes", 8, paired=True)
    run = lmcore.finetune(tmp_path, train=data, dev=data, epochs=1, device="cpu", progress=False)
    assert run.model.transformation().ids("[E1] [/E1]")[:: 2 if family == "roberta" else 1] == [
        600,
        601,
    ]
    run.model.save(tmp_path / "ours")
    assert_as_the_pipeline(tmp_path / "ours")


@pytest.mark.parametrize(
    ("family", "tokens", "changes"),
    [("gpt", "bert", {"pre_norm": True}), ("roberta", "bert", {}), ("bert", "roberta", {})],
)
def test_an_export_passes_segments_only_if_the_model_has_them(
    family, tokens, changes, corpora, tmp_path
):
    if family == "roberta":
        changes = {"first_position": 1}
    task = made_up("classes", paired=True).task
    untrained({family: corpora[tokens]}, family, task, **changes).save(tmp_path)
    assert_as_the_pipeline(tmp_path)


def test_a_gpt_that_was_given_segments_is_refused(corpora, tmp_path):
    their_tokenizer(corpora, "bert", tmp_path)
    config = hf.GPT2Config(vocab_size=600, n_embd=32, n_layer=1, n_head=2)
    hf.GPT2ForSequenceClassification(config).save_pretrained(tmp_path)
    with pytest.raises(lmcore.InputError, match="token_type_ids"):
        lmcore.predict(tmp_path, ["we the people"])


@pytest.mark.parametrize("file", ["config.json", "generation_config.json"])
def test_generation_stops_at_the_folders_own_end_token(file, corpora, tmp_path):
    ours = checkpoint({"gpt": corpora["bert"]}, "gpt", pre_norm=True)
    scrambled(ours.model)
    ours.save(tmp_path / "model")
    prompt = ours.tokenizer.encode("we must", special_tokens=False).ids
    theirs = hf.AutoModelForCausalLM.from_pretrained(tmp_path / "model")
    written = theirs.generate(torch.tensor([prompt]), max_new_tokens=9, do_sample=False)[0].tolist()
    path = tmp_path / "model" / file
    settings = json.loads(path.read_text()) if path.is_file() else {}
    path.write_text(json.dumps(settings | {"eos_token_id": [written[-1]]}))

    lmcore.load(tmp_path / "model").save(tmp_path / "again")
    wanted = ours.tokenizer.decode(written[: written.index(written[-1], len(prompt))])
    for name in ("model", "again"):
        assert lmcore.generate(lmcore.load(tmp_path / name), "we must", 9, greedy=True) == wanted
