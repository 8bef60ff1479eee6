import json
from itertools import pairwise

import pytest
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st

import lmcore
from tests.support import (
    BERT,
    CHINESE,
    CHINESE_BERT,
    DATA,
    FAMILIES,
    GPT2,
    ROBERTA,
    long_text,
    released,
    run_python,
    speeches,
)

AWKWARD = "Zoë’s CAFÉ—don't…  stop\r\n\t🙂 שלום \u200b\x00 [MASK] <mask> " + "x" * 120


@pytest.fixture(scope="module")
def books():
    novel = long_text("en_gutenberg_raw/1342-0.txt", "\n".join(speeches(8)))
    return [novel, long_text("zh_novels/23950-0.txt", CHINESE)[:30_000], AWKWARD]


@pytest.fixture(scope="module")
def gpt1_files(tmp_path_factory, corpora):
    """OpenAI's files where they are at hand; elsewhere a trained vocabulary in their format."""
    folder = DATA / "gpt1_tokenizer"
    if not folder.is_dir():
        folder = tmp_path_factory.mktemp("gpt1")
        vocabulary, merges = corpora["gpt"].tokenizer.backend.model.save(str(folder))
        (folder / vocabulary).rename(folder / "encoder_bpe_40000.json")
        (folder / merges).rename(folder / "vocab_40000.bpe")
    lines = (folder / "vocab_40000.bpe").read_text(encoding="utf-8").split("\n")[1:-1]
    vocabulary = json.loads((folder / "encoder_bpe_40000.json").read_bytes())
    return folder, vocabulary, [tuple(line.split(" ")) for line in lines]


@pytest.mark.hub
@pytest.mark.parametrize("name", [BERT, CHINESE_BERT, ROBERTA, GPT2])
def test_ids_equal_the_released_tokenizers(name, books, tmp_path):
    folder = released(name, weights=False)
    for file in folder.iterdir():  # The older layout makes us assemble the pipeline ourselves.
        if file.name in ("vocab.txt", "vocab.json", "merges.txt", "tokenizer_config.json"):
            (tmp_path / file.name).write_bytes(file.read_bytes())
    reference = hf.AutoTokenizer.from_pretrained(folder)
    tokenizers = [lmcore.load_tokenizer(name), lmcore.load_tokenizer(tmp_path)]
    for text in books:
        wanted = reference(text)["input_ids"]
        assert all(tokenizer.encode(text).ids == wanted for tokenizer in tokenizers)


def test_gpt1_as_transformers_saves_it_keeps_the_ids_it_has_there(gpt1_files, books, tmp_path):
    _, vocabulary, merges = gpt1_files
    reference = hf.OpenAIGPTTokenizer(vocab=vocabulary, merges=merges)
    reference.save_pretrained(tmp_path)
    tokenizer = lmcore.load_tokenizer(tmp_path)
    for text in books:
        assert tokenizer.encode(text).ids == reference(text)["input_ids"]
    if len(vocabulary) == 40_478:
        assert tokenizer.encode("very positive negative").ids == [963, 6353, 9503]
        assert tokenizer.encode("Don't").tokens == ["don</w>", "'</w>", "t</w>"]


def test_gpt1_merges_as_the_paper_describes(gpt1_files, books):
    folder, vocabulary, merges = gpt1_files
    rank = {pair: number for number, pair in enumerate(merges)}
    words = sorted({word for word in books[0].lower().split() if word.isascii() and word.isalpha()})
    words = [word for word in words if not word.endswith(("nt", "nnot", "nna", "tta"))]  # can|not
    wanted = []
    for word in words:
        pieces = [*word[:-1], word[-1] + "</w>"]
        while known := [(rank[p], n) for n, p in enumerate(pairwise(pieces)) if p in rank]:
            n = min(known)[1]
            pieces[n : n + 2] = [pieces[n] + pieces[n + 1]]
        wanted += [vocabulary.get(piece, 0) for piece in pieces]
    assert lmcore.load_tokenizer(folder).encode(" ".join(words)).ids == wanted


@pytest.mark.hub
def test_leading_spaces_and_pair_layouts():
    bert, roberta = (lmcore.load_tokenizer(released(name, False)) for name in (BERT, ROBERTA))
    assert roberta.encode("world").ids == [0, 8331, 2]
    assert roberta.encode(" world").ids == [0, 232, 2]
    assert roberta.encode("She likes <mask> cats.").ids == [0, 2515, 3829, 50264, 10017, 4, 2]
    assert roberta.encode("a", "b").ids == [0, 102, 2, 2, 428, 2]
    assert bert.encode("a", "b").ids == [101, 1037, 102, 1038, 102]
    assert bert.encode("a", "b").segments == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_literal_text_never_becomes_a_special_token(family, corpora):
    tokenizer = corpora[family].tokenizer
    assert tokenizer.mask_id in tokenizer.encode("[MASK] <mask>").ids
    assert tokenizer.mask_id not in tokenizer.encode("[MASK] <mask>", literal=True).ids


@given(st.text())
def test_byte_level_bpe_gives_any_text_back(corpora, text):
    tokenizer = corpora["roberta"].tokenizer
    assert tokenizer.decode(tokenizer.encode(text, literal=True).ids) == text


def test_labels_and_decoded_text_are_readable(corpora):
    roberta = corpora["roberta"].tokenizer
    labels = [roberta.label(id) for id in roberta.encode(" the北").ids]
    assert labels == ["<s>", "the", "<e5>", "<8c>", "<97>", "</s>"]
    text = "it's a well-known (old) town, isn't it?我們去北京。"
    for kind in ("bpe", "wordpiece"):
        tokenizer = lmcore.train_tokenizer(kind, [text], 300)
        assert tokenizer.decode(tokenizer.encode(text).ids) == text


def test_training_gives_the_same_ids_in_another_process(text_folder, corpora):
    script = (
        "import json, sys, lmcore; corpus = lmcore.Corpus(sys.argv[1]);"
        "print(json.dumps([lmcore.train_tokenizer(f, corpus, 600).backend.to_str()"
        " for f in sys.argv[2:]]))"
    )
    again = json.loads(run_python("-c", script, text_folder, *FAMILIES).stdout)
    assert again == [corpora[family].tokenizer.backend.to_str() for family in FAMILIES]
    assert [corpus.tokenizer.vocab_size for corpus in corpora.values()] == [600] * 3


@pytest.mark.parametrize("family", FAMILIES)
def test_training_on_chinese_covers_its_characters(family):
    tokenizer = lmcore.train_tokenizer(family, [CHINESE] * 3, 400)
    ids = tokenizer.encode(CHINESE, special_tokens=False).ids
    assert tokenizer.unknown_id not in ids
    assert len(ids) <= len(CHINESE)
    assert tokenizer.decode(ids) == CHINESE


@pytest.mark.parametrize("kind", ["bpe", "wordpiece"])
def test_a_small_vocabulary_keeps_the_frequent_characters(kind):
    tokenizer = lmcore.train_tokenizer(kind, [CHINESE, "北京" * 50], 20)
    assert tokenizer.vocab_size <= 20
    assert tokenizer.unknown_id not in tokenizer.encode("北京").ids


def test_decoding_closes_up_quotes_and_punctuation():
    text = 'he said, "no, i don\'t." then “yes”, and "so'
    tokenizer = lmcore.train_tokenizer("bpe", [text], 100)
    assert tokenizer.decode(tokenizer.encode(text).ids) == text
