"""Checks the masker and the pairs by their statistics, and the rest by cases."""

import random
from collections import Counter
from functools import partial
from itertools import count, pairwise
from statistics import fmean
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from lmcore.assignments.checks.comparing import require_gradient
from lmcore.assignments.solutions import objectives as solutions
from lmcore.exercises import roberta
from lmcore.exercises.checking import (
    Function,
    Names,
    answer,
    as_plain,
    exercise,
    random_tensors,
    require,
)
from lmcore.messages import Message

PAD, CLS, SEP, MASK, VOCAB_SIZE, IGNORE = 0, 2, 3, 4, 1000, -100
SPECIAL = {PAD, 1, CLS, SEP, MASK}
Sizes = list[list[int]]  # The length of each sentence of each document.
SHORT_DOCUMENTS = [[3, 2, 4, 2, 3], [2, 9, 2], [4], [9, 3, 2, 2], [2, 3], [3, 3, 2, 4, 2, 3]]
LONG_DOCUMENTS = [[3] * 33] * 2


def _require_own_rng(draw: Function) -> None:
    results = [draw(random.Random(1)) for _ in range(12)]
    repeats = results == results[:1] * 12
    require(repeats, "The same seed gives different results. Draw every random number from `rng`.")


def _masked(mask: Function, ids: list[int], rng: random.Random) -> list[tuple[int, int]]:
    """Each target's place, and what the model reads there."""
    given = list(ids)
    inputs, labels = as_plain(mask(given, set(SPECIAL), MASK, VOCAB_SIZE, rng))
    require(given == ids, "The list of ids was changed. Copy it first.")
    require(len(inputs) == len(labels) == len(ids), "Both lists must be as long as the ids.")
    for token, read, label in zip(ids, inputs, labels, strict=True):
        require(
            label in (token, IGNORE),
            "A target's label is its original id, and every other label is -100.",
        )
        require(
            token not in SPECIAL or (read, label) == (token, IGNORE),
            "A special token, such as [SEP] or padding, must never be a target.",
        )
        require(label != IGNORE or read == token, "A token was changed, but it has no label.")
        require(0 <= read < VOCAB_SIZE, "A random token's id must be from 0 to vocab_size - 1.")
    return [(place, inputs[place]) for place, label in enumerate(labels) if label != IGNORE]


def _require_mix(ids: list[int], targets: list[tuple[int, int]], slack: float) -> None:
    require(targets, "A short sequence never gets a target.")
    masked = fmean(read == MASK for _, read in targets)
    kept = fmean(read == ids[place] for place, read in targets)
    shares = (masked, 1 - masked - kept, kept)
    require(kept, "No target is ever left as it is. A target that stays has a label too.")
    require(
        all(
            abs(share - right) < slack for share, right in zip(shares, (0.8, 0.1, 0.1), strict=True)
        ),
        "In sequences of {count} tokens, {masked:.0%} of the targets are masked, "
        "{swapped:.0%} are random and {kept:.0%} stay. Make one draw for each target, "
        "and compare it with 0.8 and with 0.9.",
        count=len(ids),
        masked=shares[0],
        swapped=shares[1],
        kept=shares[2],
    )


def check_masker(names: Names) -> str:
    mask, rng = answer(names, "mask_tokens"), random.Random(0)
    ids = [CLS, *range(500, 560), SEP, *range(560, 600), SEP, *[PAD] * 25]
    rows = [_masked(mask, ids, rng) for _ in range(400)]
    targets = [target for row in rows for target in row]
    rate = len(targets) / (100 * len(rows))
    require(
        abs(rate - 0.15) < 0.011,
        "{rate:.1%} of the ordinary tokens have a label, and 15% should. Count without "
        "the padding, and label all three kinds of target.",
        rate=rate,
    )
    places = Counter(place for place, _ in targets)
    require(
        len(places) == 100 and max(places.values()) < 0.3 * len(rows),
        "Some places are chosen far more often than others. Draw new places at each call.",
    )
    _require_mix(ids, targets, 0.025)
    short = [CLS, *range(500, 512), SEP]
    _require_mix(short, [each for _ in range(1000) for each in _masked(mask, short, rng)], 0.045)
    require(
        abs(fmean(row[0][1] == MASK for row in rows if row) - 0.8) < 0.1,
        "A target's action depends on its place. Draw each one's action at random.",
    )
    swaps = {read for place, read in targets if read not in (MASK, ids[place])}
    require(len(swaps - set(ids)) > 150, "Draw each random token anew, from the whole vocabulary.")
    _require_own_rng(partial(_masked, mask, ids))
    _masked(mask, [CLS, SEP], rng)
    return Message(
        "Correct. Of {count:,} tokens, {rate:.1%} became targets.", count=100 * len(rows), rate=rate
    )


def _documents(sizes: Sizes = SHORT_DOCUMENTS) -> list[list[list[int]]]:
    """The ids count upwards, so each says where it is from."""
    numbers = [count(100 * (number + 1)) for number in range(len(sizes))]
    return [
        [[next(ids) for _ in range(size)] for size in document]
        for ids, document in zip(numbers, sizes, strict=True)
    ]


def _pair(
    make: Function, length: int, rng: random.Random, sizes: Sizes = SHORT_DOCUMENTS
) -> tuple[list[int], list[int], bool]:
    documents = _documents(sizes)
    ids, segments, is_random = as_plain(make(documents, length, CLS, SEP, rng))
    require(
        documents == _documents(sizes), "The documents were changed. Copy what you take from them."
    )
    require(
        ids[:1] == [CLS] and ids[-1] == SEP and ids.count(SEP) == 2,
        "The ids must be [CLS] A [SEP] B [SEP], even when the pair is shortened.",
    )
    require(len(ids) <= length, "The pair is too long. [CLS] and the two [SEP] take three places.")
    a, b = ids[1 : ids.index(SEP)], ids[ids.index(SEP) + 1 : -1]
    require(a and b, "A or B is empty. Cut between two sentences, and shorten the longer side.")
    require(
        segments == [0] * (len(a) + 2) + [1] * (len(b) + 1),
        "Segment 0 is [CLS], A and the first [SEP]. Segment 1 is B and the second [SEP].",
    )
    require(
        all(second == first + 1 for span in (a, b) for first, second in pairwise(span)),
        "A and B must each be consecutive text from one document.",
    )
    return a, b, bool(is_random)


def check_pairs(names: Names) -> str:
    make, rng = answer(names, "make_pair"), random.Random(0)
    whole, short = ([_pair(make, length, rng) for _ in range(700)] for length in (64, 10))
    pairs = whole + short
    follows = [a[0] // 100 == b[0] // 100 for a, b, _ in pairs]
    labels = [is_random for _, _, is_random in pairs]
    require(follows != labels, "The label is the wrong way round. It is True when B is random.")
    for is_same, (a, b, is_random) in zip(follows, pairs, strict=True):
        require(not (is_random and is_same), "A random B must come from another document.")
        require(is_random or (is_same and b[0] > a[-1]), "A B that is not random must follow A.")
    starts = {sentence[0] for document in _documents() for sentence in document}
    for a, b, is_random in whole:
        require(is_random or b[0] == a[-1] + 1, "A B that is not random starts where A ends.")
        require(a[0] in starts and b[0] in starts, "A and B start where sentences start.")
    share = fmean(labels)
    require(
        abs(share - 0.5) < 0.05,
        "{share:.0%} of the pairs are random, and half should be.",
        share=share,
    )
    require(len({a[-1] for a, _, _ in whole}) > 10, "Draw the document and the cut at random.")
    require(
        len({b[0] for _, b, is_random in whole if is_random}) > len(_documents()),
        "A random B always starts its document, which gives it away. Draw its first sentence.",
    )
    # BERT's code loses a few tokens at the cut, so a gap smaller than a pair passes.
    long = [_pair(make, 16, rng, LONG_DOCUMENTS) for _ in range(100)]
    require(
        fmean(b[0] - a[-1] for a, b, is_random in long if not is_random) < 16,
        "In a long document, B no longer follows A. Shorten A from its start, and B from its end.",
    )
    _require_own_rng(partial(_pair, make, 64))
    return Message(
        "Correct. Of {count:,} pairs, {share:.1%} are random.", count=len(pairs), share=share
    )


def _batch_cases() -> list[tuple[Any, ...]]:
    examples = [
        ([2, 4, 3, 8, 3], [0, 0, 0, 1, 1], [IGNORE, 7, IGNORE, IGNORE, IGNORE]),
        (
            [2, 9, 0, 3, 4, 6, 3],
            [0, 0, 0, 0, 1, 1, 1],
            [IGNORE, IGNORE, 5, IGNORE, 8, IGNORE, IGNORE],
        ),
    ]
    return [(examples, 0), (examples[::-1], 1)]


def _require_types(pad: Function) -> None:
    types = [getattr(each, "dtype", None) for each in pad(*_batch_cases()[0])]
    is_right = types == [torch.long, torch.long, torch.bool, torch.long]
    require(is_right, "Return tensors: is_real of torch.bool, and the rest of torch.long.")


@exercise(
    _batch_cases,
    further_check=_require_types,
    id="Pad the ids with pad_id, which is not always 0.",
    labels="Padding is not a target. Pad the labels with -100.",
    inverted="is_real is True at real tokens, and False at padding.",
    by_id="A random token may have padding's id. Make is_real from the examples' lengths.",
)
def pad_batch(examples: Any, pad_id: int, mistake: str = "") -> tuple[Tensor, ...]:
    ids, segments, is_real, labels = solutions.pad_batch(examples, 0 if mistake == "id" else pad_id)
    if mistake == "labels":
        labels = labels.masked_fill(~is_real, pad_id)
    masks = {"inverted": ~is_real, "by_id": ids != pad_id}
    return ids, segments, masks.get(mistake, is_real), labels


def _loss_cases() -> list[tuple[Any, ...]]:
    labels = torch.tensor([[IGNORE, 0, 4, 1], [IGNORE, IGNORE, 2, IGNORE]])
    logits = random_tensors((2, 4, 5), (2, 2))
    return [(*logits, labels, torch.tensor(is_random)) for is_random in ([0, 1], [1, 1])]


@exercise(
    _loss_cases,
    further_check=lambda loss: require_gradient(loss, _loss_cases()[0]),
    slots="Divide by the number of targets, and not by the number of positions.",
    rows="Take one mean over all the batch's targets, and not a mean for each row.",
    swapped="Class 0 is “B follows A”, and class 1 is “B is random”.",
    one="Add the next-sentence loss.",
    halved="The two losses are added, and not averaged.",
)
def pretraining_loss(
    tokens: Tensor, pairs: Tensor, labels: Tensor, is_random: Tensor, mistake: str = ""
) -> Any:
    each = F.cross_entropy(tokens.mT, labels, reduction="none")
    counts = (labels != IGNORE).sum(dim=1)
    mistakes = {"slots": each.mean(), "rows": (each.sum(dim=1) / counts).mean()}
    masked = mistakes.get(mistake, each.sum() / counts.sum())
    second = F.cross_entropy(pairs, 1 - is_random if mistake == "swapped" else is_random)
    return (masked + second * (mistake != "one")) / (2 if mistake == "halved" else 1)


@exercise(
    lambda: [
        ([[[5, 6], [7, 8, 9]], [[10], [11, 12]]], 9, 0, 2),
        ([[[5, 6, 7]], [[8, 9]], [[10]]], 7, 0, 2),
        ([[[5], [6, 7, 8, 9, 10, 11, 12], [13]]], 6, 1, 3),
        ([], 8, 0, 2),
    ],
    **roberta.pack.hints,
    documents="That is DOC-SENTENCES. Here a sequence runs on into the next document.",
    joined="Put a separator where two documents meet inside a sequence.",
    cut="The end of a long sentence is lost. Its remainder counts as a sentence.",
    markers="The first and the last token take two of the `length` places.",
)
def pack(documents: Any, length: int, start: int, sep: int, mistake: str = "") -> list[list[int]]:
    if mistake == "documents":
        return [row for each in documents for row in solutions.pack([each], length, start, sep)]
    if mistake == "joined":
        documents = [[sentence for document in documents for sentence in document]]
    if mistake == "cut":
        documents = [[sentence[: length - 2] for sentence in each] for each in documents]
    rows = solutions.pack(
        documents, length + {"markers": 2, "exact": -1}.get(mistake, 0), start, sep
    )
    return rows[:-1] if mistake == "last" else rows
