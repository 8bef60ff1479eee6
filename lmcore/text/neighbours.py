"""Which tokens stand next to which, counted over a corpus."""

import numpy as np

from lmcore.text.tokenized import TokenizedCorpus

BLOCK = 2**16
MAX_BLOCKS = 256  # Enough text for the counts to settle, however long the corpus is.


def neighbour_counts(corpus: TokenizedCorpus, neighbours: np.ndarray) -> np.ndarray:
    """[token, side, neighbour]: how often each of `neighbours` comes before it, and after it."""
    column = np.full(len(corpus.counts), len(neighbours))  # The last column takes all the others.
    column[neighbours] = np.arange(len(neighbours))
    counts = np.zeros((len(column), 2, len(neighbours) + 1), np.float32)
    blocks = [
        slice(start, min(start + BLOCK + 1, stop))
        for first, stop in corpus.sentence_starts[corpus.documents].tolist()
        for start in range(first, stop, BLOCK)
    ]
    stride = -(-corpus.tokens // (BLOCK * MAX_BLOCKS))
    flat, width, one = counts.reshape(-1), counts.shape[2], np.float32(1)
    for block in blocks[::stride]:
        ids = corpus.ids[block].astype(np.int64)
        np.add.at(flat, 2 * width * ids[1:] + column[ids[:-1]], one)
        np.add.at(flat, 2 * width * ids[:-1] + width + column[ids[1:]], one)
    return counts
