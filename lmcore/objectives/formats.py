"""The ways to cut a corpus into sequences: RoBERTa's four formats, and GPT's plain blocks."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

import numpy as np

from lmcore.errors import InputError, require_at_least, require_choice
from lmcore.objectives.examples import Example
from lmcore.objectives.pairs import segment_pairs, sentence_pairs
from lmcore.text.tokenized import TokenizedCorpus

Format = Literal["segment-pair", "sentence-pair", "full-sentences", "doc-sentences", "contiguous"]
PAIR_FORMATS = ("segment-pair", "sentence-pair")
MASKED_FORMATS = (*PAIR_FORMATS, "full-sentences", "doc-sentences")
FORMATS = (*MASKED_FORMATS, "contiguous")
MIN_LENGTH = 8

Passage = list[tuple[int, range]]  # Consecutive text: (document, some of its sentences) pairs.


def build_examples(
    corpus: TokenizedCorpus,
    format: str,
    length: int,
    seed: int | np.random.Generator = 0,
    passage: Passage | None = None,
) -> Iterator[Example]:
    """One pass, in reading order, over the corpus or over a passage of it.

    format: one of the input formats that `Objective` lists.
    length: the most tokens in a sequence, counting the special ones.
    passage: pairs of a document's number and a range of its sentences. With none, all the text.
    """
    require_choice("input format", format, FORMATS)
    require_at_least("The sequence length", length, MIN_LENGTH)
    if format in MASKED_FORMATS and corpus.tokenizer.separator_id is None:
        raise InputError(f"{format} needs separator tokens. Use BERT's or RoBERTa's tokenizer.")
    rng = np.random.default_rng(seed)
    if passage is None:
        passage = [(number, corpus.sentences(number)) for number in range(len(corpus.documents))]

    if format == "full-sentences":
        return pack_sentences(corpus, [sentences for _, sentences in passage], length)
    if format == "doc-sentences":
        by_document = (pack_sentences(corpus, [sentences], length) for _, sentences in passage)
    elif format == "contiguous":
        by_document = (contiguous_blocks(corpus, sentences, length) for _, sentences in passage)
    else:
        pairs = segment_pairs if format == "segment-pair" else sentence_pairs
        by_document = (pairs(corpus, *piece, length, rng) for piece in passage)
    return chain.from_iterable(by_document)


def pack_sentences(
    corpus: TokenizedCorpus, documents: Iterable[range], length: int
) -> Iterator[Example]:
    """Fill each sequence with whole sentences, running on into the next of `documents`."""
    spans: list[range] = []
    room = length - 1  # The start token takes one place, and each span's separator another.
    for sentences in documents:
        starts = corpus.sentence_starts[sentences.start : sentences.stop + 1]
        position, end = int(starts[0]), int(starts[-1])
        while position < end:
            stop = int(starts[starts.searchsorted(position + room - 1, side="right") - 1])
            if room < 2 or stop <= position:  # The next sentence does not fit.
                stop = position if spans else position + room - 1  # Alone and too long: cut it.
            if stop > position:
                spans.append(range(position, stop))
                room -= stop - position + 1
                position = stop
            if position < end:
                yield Example(tuple(spans))
                spans, room = [], length - 1
    if spans:
        yield Example(tuple(spans))


def contiguous_blocks(corpus: TokenizedCorpus, sentences: range, length: int) -> Iterator[Example]:
    """Blocks of `length` inputs, each with one more token: the last input's target."""
    text = corpus.span(sentences.start, sentences.stop)
    if corpus.tokenizer.start_id is not None:  # A left-to-right BERT: its markers take two places.
        length -= 2
    for start in range(0, len(text) - 1, length):
        yield Example((text[start : start + length + 1],))
