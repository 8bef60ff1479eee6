"""The three papers' tokenizers, assembled from the parts of the `tokenizers` library."""

from typing import Literal

from tokenizers import (
    AddedToken,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
)

Kind = Literal["bpe", "wordpiece", "byte-bpe"]
Merges = list[tuple[str, str]]

END_OF_WORD = "</w>"
CONTINUATION = "##"
SPECIAL_TOKENS: dict[Kind, list[str]] = {
    "bpe": ["<unk>"],
    "wordpiece": ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"],
    "byte-bpe": ["<s>", "<pad>", "</s>", "<unk>", "<mask>"],
}


def gpt1_bpe(vocabulary: dict[str, int], merges: Merges) -> Tokenizer:
    """Lower-cased BPE over characters, with `</w>` on each word's last piece."""
    model = models.BPE(vocabulary, merges, unk_token="<unk>", end_of_word_suffix=END_OF_WORD)
    tokenizer = Tokenizer(model)
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.BPEDecoder(suffix=END_OF_WORD)
    tokenizer.add_special_tokens([token for token in SPECIAL_TOKENS["bpe"] if token in vocabulary])
    return tokenizer


def wordpiece(vocabulary: dict[str, int], lowercase: bool = True) -> Tokenizer:
    """Longest match first, with `##` on each piece that continues a word."""
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece(prefix=CONTINUATION)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[(token, vocabulary[token]) for token in ("[CLS]", "[SEP]")],
    )
    tokenizer.add_special_tokens(SPECIAL_TOKENS["wordpiece"])
    return tokenizer


def byte_bpe(vocabulary: dict[str, int], merges: Merges) -> Tokenizer:
    """BPE over UTF-8 bytes, so no text is unknown. A leading space shows as Ġ."""
    tokenizer = Tokenizer(models.BPE(vocabulary, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    if "<s>" in vocabulary:  # GPT-2 shares the merges but has none of RoBERTa's markers.
        tokenizer.post_processor = processors.RobertaProcessing(
            ("</s>", vocabulary["</s>"]), ("<s>", vocabulary["<s>"]), add_prefix_space=False
        )
    # <mask> swallows the space before it, because the word that it hides would include it.
    tokenizer.add_special_tokens(
        [
            AddedToken(token, lstrip=token == "<mask>", special=True)
            for token in [*SPECIAL_TOKENS["byte-bpe"], "<|endoftext|>"]
            if token in vocabulary
        ]
    )
    return tokenizer
