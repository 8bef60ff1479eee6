"""The released GPT-1 reads the tokens that it was trained on."""

import json
import re
from difflib import SequenceMatcher

import ftfy
import pytest
import spacy
import transformers as hf

import lmcore
from lmcore.checkpoints.tokenizer_files import save_tokenizer
from lmcore.text.tokenizers.gpt1_words import with_bert_words
from tests.support import GPT1, long_text, released, small_config, speeches

pytestmark = pytest.mark.hub

TYPESET = "“I wouldn’t—Mr. O’Neill’s café…” \r\n\n she said.Then it’s ﬁne"


@pytest.fixture(scope="module")
def tokenizer():
    return lmcore.load_tokenizer(released(GPT1, weights=False))


def words_by_ftfy_and_spacy(text, english):
    """The steps of OpenAI's release, up to BPE."""
    plain = str.maketrans({"—": "-", "–": "-", "―": "-", "…": "...", "´": "'"})
    text = ftfy.fix_text(text).translate(plain)
    text = re.sub(r'([-~!";?+,()\\/*\[\]{}|_])\1*', r" \g<0> ", text)
    lines = [" ".join(line.split()) for line in text.split("\n") if line.strip()]
    return [word.text.lower().strip(" ") for word in english(" \n ".join(lines))]


def test_ids_agree_with_ftfy_and_spacy_on_a_novel(tokenizer):
    novel = long_text("en_gutenberg_raw/1342-0.txt", "\n\n".join(speeches(8)))
    english, bpe = spacy.blank("en"), tokenizer.backend.model
    same = total = 0
    for paragraph in [*re.split(r"\n\s*\n", novel), TYPESET]:
        words = words_by_ftfy_and_spacy(paragraph, english)
        wanted = [piece.id for word in words for piece in bpe.tokenize(word)]
        ids = tokenizer.encode(paragraph).ids
        total += max(len(ids), len(wanted))
        if ids == wanted:
            same += len(ids)
        else:
            blocks = SequenceMatcher(None, ids, wanted, autojunk=False).get_matching_blocks()
            same += sum(block.size for block in blocks)
    print(f"{same:,} of {total:,} tokens agree")
    assert same >= 0.999 * total > 10_000


def test_typeset_text_has_no_unknown_token_and_keeps_its_offsets(tokenizer):
    encoding = tokenizer.encode(TYPESET)
    wanted = "\" i would n't - mr. o'neill 's café ... \" \n she said . then it 's fine"
    assert encoding.tokens == [word + "</w>" for word in wanted.split(" ")]
    sources = [TYPESET[start:end] for start, end in encoding.offsets]
    assert sources[:11] == "“|I|would|n’t|—|Mr.|O’Neill|’s|café|…|”".split("|")  # noqa: SIM905
    assert sources[-5:] == [".", "Then", "it", "’s", "ﬁne"]


def test_decoding_closes_up_contractions(tokenizer):
    text = "\"i wouldn't,\" she'd said.\nit's mr. o'neill's, and we can't..."
    assert tokenizer.decode(tokenizer.encode(text).ids) == text


def test_a_saved_tokenizer_reads_the_same_here_and_in_transformers(tokenizer, tmp_path):
    save_tokenizer(tokenizer, tmp_path, lmcore.preset("gpt1"))
    config = released(GPT1, weights=False) / "config.json"
    (tmp_path / "config.json").write_bytes(config.read_bytes())
    wanted = tokenizer.encode(TYPESET).ids
    assert lmcore.load_tokenizer(tmp_path).encode(TYPESET).ids == wanted
    assert hf.AutoTokenizer.from_pretrained(tmp_path)(TYPESET)["input_ids"] == wanted


def test_a_run_keeps_the_tokens_that_it_began_with(tokenizer, tmp_path):
    config = small_config("gpt", vocab_size=tokenizer.vocab_size)
    model, earlier = lmcore.build_model(config), with_bert_words(tokenizer.backend)
    train = tmp_path / "train.csv"
    rows = [f"It {verb}n’t {n},{verb}" for n in range(10) for verb in ("is", "was")]
    train.write_text("\n".join(["text,label", *rows]), encoding="utf-8")

    def finetune(tokens):
        source = lmcore.Checkpoint(model, tokens)
        return lmcore.finetune(source, tmp_path / "run", train=train, epochs=1, progress=False)

    finetune(lmcore.Tokenizer(earlier))
    record = tmp_path / "run" / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"result": None}))
    resumed = finetune(tokenizer).model.tokenizer
    assert resumed.encode(TYPESET, special_tokens=False).ids == earlier.encode(TYPESET).ids
