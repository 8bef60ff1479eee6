"""Starting embeddings from counts, as word vectors were made before neural networks.

Tokens with the same neighbours get similar vectors. A model would learn this too, but it meets a
rare token only a few times in a short run, where counting reads the whole text in a second.
"""

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from lmcore.text.neighbours import neighbour_counts
from lmcore.text.tokenized import TokenizedCorpus

NEIGHBOURS = 1024  # Only the commonest tokens are counted as neighbours.


def word_vectors(corpus: TokenizedCorpus, width: int) -> Float[Tensor, "vocabulary width"]:
    """The main directions of each token's pointwise mutual information with its neighbours."""
    common = np.argsort(-corpus.counts, kind="stable")[:NEIGHBOURS]
    counts = torch.from_numpy(neighbour_counts(corpus, common))
    seen = counts[:, 0].sum(dim=1) + 1
    frequency = seen / seen.sum()
    # How much more often a pair occurs than it would by chance. The ones keep rare pairs near 0.
    information = counts.add_(1).log_()
    information[..., -1] = 0
    information[..., :-1] -= torch.outer(seen, frequency[common]).log1p_()[:, None]
    information[..., :-1] *= frequency[common] ** 0.25  # Common pairs are the better measured.
    row_weights = frequency[:, None] ** 0.25
    weighted = information.flatten(1).mul_(row_weights)

    rank = min(width, *weighted.shape)
    _, strengths, directions = torch.svd_lowrank(weighted, min(rank + 16, *weighted.shape), niter=4)
    vectors = weighted @ directions[:, :rank] / row_weights / (strengths[:rank] + 1e-6).sqrt()
    vectors -= vectors.mean(dim=0)
    vectors /= vectors.norm(dim=1, keepdim=True).sqrt().clamp(min=1e-6)  # Even out the lengths.
    # A random rotation spreads the strong directions over all the dimensions, as Adam prefers.
    vectors = vectors @ torch.linalg.qr(torch.randn(width, width)).Q[:rank]
    scaled: Tensor = vectors / vectors.std().clamp(min=1e-6)
    return scaled
