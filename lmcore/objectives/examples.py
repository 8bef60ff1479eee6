"""A training sequence, first as spans of the corpus and then as the ids that a model reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmcore.errors import InputError
from lmcore.text.tokenized import TokenizedCorpus


@dataclass(frozen=True)
class Example:
    """The text of one training sequence, before any special tokens are added."""

    spans: tuple[range, ...]  # Token positions in the corpus: A and B, or a span per document.
    is_random: bool | None = None  # Whether B is from another document. None if it is no pair.


@dataclass(frozen=True)
class Rows:
    """Examples laid out side by side. The first four arrays are [examples, length].

    ids: the tokens, with the special ones and padding.
    attention_mask: True at real tokens and False at padding.
    segments: 0 for the first text of a pair and 1 for the second.
    word_starts: False where a token continues a word.
    is_random: for pairs, 1 for each whose second text is from another document.
    """

    ids: np.ndarray
    attention_mask: np.ndarray
    segments: np.ndarray
    word_starts: np.ndarray
    is_random: np.ndarray | None


def lay_out(corpus: TokenizedCorpus, examples: Sequence[Example]) -> Rows:
    """[CLS] A [SEP] B [SEP] for BERT; <s> A </s></s> B </s> for RoBERTa; bare text for GPT.

    examples: some of what `build_examples` gave for this corpus.
    """
    if not examples:
        raise InputError("There are no examples to lay out. Build some from a longer text.")
    tokenizer = corpus.tokenizer
    start, separator, padding = -1, -2, -3  # Stand-ins for positions, which are never negative.
    marked = tokenizer.start_id is not None
    is_pair = examples[0].is_random is not None
    between = marked * (tokenizer.pair_separators if is_pair else 1)

    lengths = np.array([sum(map(len, e.spans)) + between * (len(e.spans) - 1) for e in examples])
    columns = np.arange(lengths.max() + 2 * marked)
    attention_mask = columns < (lengths + 2 * marked)[:, None]
    positions = np.where(attention_mask, separator, padding)
    positions[:, 0] = start
    segments = np.zeros_like(positions)
    for row, example in enumerate(examples):
        column = int(marked)
        for number, span in enumerate(example.spans):
            positions[row, column : column + len(span)] = np.arange(span.start, span.stop)
            if is_pair and number == 1:
                segments[row, column : column + len(span) + 1] = 1
            column += len(span) + between

    is_text = positions >= 0
    ids = np.full_like(positions, tokenizer.pad_id or 0)
    ids[is_text] = corpus.ids[positions[is_text]]
    if marked:
        ids[positions == start] = tokenizer.start_id
        ids[positions == separator] = tokenizer.separator_id
    word_starts = ~is_text
    word_starts[is_text] = corpus.word_starts[positions[is_text]]
    is_random = np.array([e.is_random for e in examples], dtype=np.int64) if is_pair else None
    return Rows(ids, attention_mask, segments, word_starts, is_random)
