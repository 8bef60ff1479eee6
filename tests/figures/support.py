"""Texts that have broken other people's figures, and tokenizers small enough to work by hand."""

from lmcore.text.tokenizers import pipelines
from lmcore.text.tokenizers.tokenizer import Tokenizer
from tests.support import CHINESE

SENTENCE = "The old man took off his hat and sat down by the fire."
MARKUP = '</script><img src="x" onerror="window.injected = 1"><b id="injected">bold</b>'
NO_TEXT = {"empty": "", "spaces": "  \t "}
AWKWARD_TEXTS = {
    "long": "word after word. " * 5_883,
    "one long word": "a" * 100_000,
    "chinese": CHINESE,
    "emoji": "👩‍👩‍👧 went 🏠",
    "right to left": "שלום עולם \u202e مرحبا",
    "special tokens": "[MASK] <mask> [SEP] </s> [PAD] <pad>",
    "html": MARKUP,
    "markdown": "# injected **bold** [link](x) ![image](x) :red[red] $x$ `a` \\ \"'",
    "one letter": "a",
}


def wordpiece() -> Tokenizer:
    """[PAD] 0, [UNK] 1, [CLS] 2, [SEP] 3, [MASK] 4, a 5, b 6, c 7, un 8, ##aff 9, ##able 10."""
    tokens = [*pipelines.SPECIAL_TOKENS["wordpiece"], "a", "b", "c", "un", "##aff", "##able"]
    return Tokenizer(pipelines.wordpiece({token: id for id, token in enumerate(tokens)}))


def byte_bpe() -> Tokenizer:
    """The 256 bytes after RoBERTa's five special tokens, and three merges."""
    from tokenizers.pre_tokenizers import ByteLevel

    merges = [("l", "o"), ("lo", "w"), ("e", "r")]
    special = pipelines.SPECIAL_TOKENS["byte-bpe"]
    tokens = [*special, *sorted(ByteLevel.alphabet()), *map("".join, merges)]
    return Tokenizer(pipelines.byte_bpe({token: id for id, token in enumerate(tokens)}, merges))
