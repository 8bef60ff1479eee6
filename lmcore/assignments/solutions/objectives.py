"""What BERT and RoBERTa are pre-trained on."""

import random

import torch
from torch import Tensor, nn


def mask_tokens(
    ids: list[int], special_ids: set[int], mask_id: int, vocab_size: int, rng: random.Random
) -> tuple[list[int], list[int]]:
    """Return two new lists: what the model reads, and the labels. Draw only from `rng`.

    15% of the tokens that are not special become targets. Each target becomes `mask_id` (80%),
    becomes a random token (10%) or stays (10%). A target's label is its original id, and every
    other label is -100.
    """
    inputs, labels = list(ids), [-100] * len(ids)
    candidates = [place for place, token in enumerate(ids) if token not in special_ids]
    count = max(1, round(0.15 * len(candidates))) if candidates else 0
    for place in rng.sample(candidates, count):
        labels[place] = ids[place]
        draw = rng.random()  # One draw decides among all three actions.
        if draw < 0.8:
            inputs[place] = mask_id
        elif draw < 0.9:
            inputs[place] = rng.randrange(vocab_size)
    return inputs, labels


def make_pair(
    documents: list[list[list[int]]], length: int, cls_id: int, sep_id: int, rng: random.Random
) -> tuple[list[int], list[int], bool]:
    """Return the ids of [CLS] A [SEP] B [SEP], their segments, and whether B is random.

    A document is a list of sentences, and a sentence is a list of ids. A and B are each one or
    more consecutive sentences. Half of the time B follows A, and otherwise it is from another
    document. Shorten A from its start and B from its end, so that the whole has `length` ids at
    most. Draw only from `rng`.
    """
    number = rng.choice([n for n, document in enumerate(documents) if len(document) > 1])
    cut = rng.randrange(1, len(documents[number]))
    before, after = documents[number][:cut], documents[number][cut:]
    is_random = rng.random() < 0.5
    if is_random:
        other = rng.choice(documents[:number] + documents[number + 1 :])
        after = other[rng.randrange(len(other)) :]
    a = [token for sentence in before for token in sentence]
    b = [token for sentence in after for token in sentence]

    room = length - 3
    a = a[-max(room - len(b), room // 2) :]  # A gets half, and whatever B does not need.
    b = b[: room - len(a)]
    segments = [0] * (len(a) + 2) + [1] * (len(b) + 1)
    return [cls_id, *a, sep_id, *b, sep_id], segments, is_random


def pad_batch(
    examples: list[tuple[list[int], list[int], list[int]]], pad_id: int
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """From each example's (inputs, segments, labels) to the tensors ids, segments, is_real, labels.

    Each is [batch, longest example]. `is_real` is boolean, and the others are torch.long. Padding
    goes at the end: it has the id `pad_id`, segment 0 and the label -100.
    """
    inputs, segments, labels = zip(*examples, strict=True)
    longest = max(map(len, inputs))

    def padded(rows: tuple[list[int], ...], filler: int) -> Tensor:
        return torch.tensor([row + [filler] * (longest - len(row)) for row in rows])

    is_real = torch.tensor([[place < len(row) for place in range(longest)] for row in inputs])
    return padded(inputs, pad_id), padded(segments, 0), is_real, padded(labels, -100)


def pretraining_loss(
    token_logits: Tensor, next_logits: Tensor, labels: Tensor, is_random: Tensor
) -> Tensor:
    """The mean cross-entropy over the batch's targets, plus the mean over its pairs.

    The logits are BERT's two results. `labels` is [batch, length], with -100 where there is no
    target. `is_random` is [batch], of torch.long: 0 if B follows A, and 1 if B is random.
    """
    cross_entropy = nn.functional.cross_entropy
    masked = cross_entropy(token_logits.flatten(0, 1), labels.flatten(), ignore_index=-100)
    return masked + cross_entropy(next_logits, is_random)


def pack(
    documents: list[list[list[int]]], length: int, start_id: int, sep_id: int
) -> list[list[int]]:
    """Pack whole sentences, in order, into sequences of `length` ids at most.

    A sequence begins with `start_id` and ends with `sep_id`. One more `sep_id` stands wherever
    two documents meet inside it. First cut any sentence of more than `length` - 2 ids into pieces
    of that size and a remainder, which then count as sentences.
    """
    sequences: list[list[int]] = []
    current: list[int] = []
    room = length - 2
    for document in documents:
        pieces = [each[at : at + room] for each in document for at in range(0, len(each), room)]
        for number, piece in enumerate(pieces):
            boundary = [sep_id] if current and number == 0 else []
            if len(current) + len(boundary) + len(piece) > room:
                sequences.append([start_id, *current, sep_id])
                current, boundary = [], []
            current += boundary + piece
    if current:
        sequences.append([start_id, *current, sep_id])
    return sequences
