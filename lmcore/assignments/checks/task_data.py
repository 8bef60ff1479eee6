"""Checks the inputs, the labels and the loss of a task, and the decoding of a span, by cases."""

from itertools import product
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from lmcore.assignments.checks.comparing import require_gradient
from lmcore.exercises.checking import Function, exercise, random_tensors, require

IGNORE = -100


@exercise(
    lambda: [
        ("classification", [[5, 6, 7]], 90, 91, 92),
        ("entailment", [[5, 6], [7]], 90, 91, 92),
        ("similarity", [[5], [6, 7]], 40, 41, 42),
        ("choice", [[5, 6], [7], [8, 9], [4]], 90, 91, 92),
        ("choice", [[5], [6], [7]], 1, 2, 3),
    ],
    one_order="Similarity has no natural order, so it gives two sequences, one for each order.",
    both_orders="Entailment has an order. It gives one sequence, with the premise first.",
    one_sequence="Each answer gets a sequence of its own, after the same context.",
    no_end="Every sequence closes with the end token, where the answer is read.",
    no_start="Every sequence opens with the start token.",
    delimiter="A single text has no delimiter.",
    bare="Always return a list of sequences, even if it has only one.",
)
def transform(kind: str, texts: Any, start: int, between: int, end: int, mistake: str = "") -> Any:
    parts = [[texts[0], answer] for answer in texts[1:]]
    if kind == "classification":
        parts = [[texts[0], []] if mistake == "delimiter" else texts]
    if len(texts) > 2 and mistake == "one_sequence":
        parts = [texts]
    if (kind, mistake) == ("entailment", "both_orders") or (
        kind == "similarity" and mistake != "one_order"
    ):
        parts = [texts, texts[::-1]]
    joined = [[id for text in each for id in (between, *text)][1:] for each in parts]
    rows = [
        [start] * (mistake != "no_start") + ids + [end] * (mistake != "no_end") for ids in joined
    ]
    return rows[0] if mistake == "bare" and len(rows) == 1 else rows


def _loss_cases() -> list[tuple[Any, ...]]:
    logits, token_logits = random_tensors((2, 3), (2, 2, 5, 6))
    ids = torch.randint(6, (2, 2, 5), generator=torch.Generator().manual_seed(0))
    is_real = torch.arange(5) < torch.tensor([[5, 3], [2, 4]])[..., None]
    labels = torch.tensor([2, 0])
    return [
        (logits, labels, token_logits, ids, is_real, 0.5),
        (logits, labels, token_logits[:, 1:].clone(), ids[:, 1:].clone(), is_real[:, 1:], 2.0),
    ]


@exercise(
    _loss_cases,
    further_check=lambda loss: require_gradient(loss, _loss_cases()[0]),
    unshifted="The logits at a position predict the token at the next one. Shift the targets.",
    padding="Padding counts as a target. Leave out each target where is_real is False.",
    mask_unshifted="The last real token is asked to predict padding. Shift is_real with the ids.",
    slots="Divide by the number of targets, and not by the number of positions.",
    rows="Take one mean over all the batch's targets, and not a mean for each row.",
    wrong_term="The weight belongs to the next-token loss, and not to the task's.",
    half="Use the weight that is given. It is not always 0.5.",
    unweighted="Multiply the next-token loss by the weight.",
)
def finetuning_loss(
    logits: Tensor,
    labels: Tensor,
    token_logits: Tensor,
    ids: Tensor,
    is_real: Tensor,
    weight: float,
    mistake: str = "",
) -> Tensor:
    guesses, targets, counts = token_logits[..., :-1, :], ids[..., 1:], is_real[..., 1:]
    if mistake == "unshifted":
        guesses, targets, counts = token_logits, ids, is_real
    counts = {"padding": counts | True, "mask_unshifted": is_real[..., :-1]}.get(mistake, counts)
    each = -guesses.log_softmax(dim=-1).gather(-1, targets[..., None])[..., 0] * counts
    means = {"slots": each.mean(), "rows": (each.sum(dim=-1) / counts.sum(dim=-1)).mean()}
    auxiliary, task = means.get(mistake, each.sum() / counts.sum()), F.cross_entropy(logits, labels)
    if mistake == "wrong_term":
        return weight * task + auxiliary
    return task + {"half": 0.5, "unweighted": 1}.get(mistake, weight) * auxiliary


@exercise(
    lambda: [
        ([None, 0, 1, 1, 1, 2, None], [3, 5, 0]),
        ([None, 0, 0, 1, 2, 2, None, None], [4, 4, 1, 2]),
        ([0, 1], [0, 7]),
    ],
    every_piece="Only a word's first piece has its tag. The other pieces get -100.",
    last_piece="The tag goes on a word's first piece, and not on its last.",
    special="A special token gets -100. The label 0 is a real tag.",
    word_zero="The first word has the number 0, which Python counts as false. Test for None.",
    by_tag="Two neighbouring words can have the same tag. Compare the words' numbers.",
)
def align_tags(words: Any, tags: list[int], mistake: str = "") -> list[int]:
    labels = []
    for place, word in enumerate(words):
        near = words[place + 1 :][:1] if mistake == "last_piece" else words[:place][-1:]
        if word is None or (mistake == "word_zero" and not word):
            labels.append(0 if mistake == "special" else IGNORE)
        elif mistake == "by_tag" and near not in ([], [None]) and tags[near[0]] == tags[word]:
            labels.append(IGNORE)
        else:
            labels.append(IGNORE if near == [word] and mistake != "every_piece" else tags[word])
    return labels


def _span_cases() -> list[tuple[Any, ...]]:
    in_passage = torch.tensor([False, False, True, True, True, True, True, False])
    scores = [
        ([0, 0, 1, 0, 5, 0, 0, 0], [0, 0, 0, 6, 0, 3, 0, 0], 4),  # The best end comes too soon.
        ([0, 9, 0, 2, 0, 0, 0, 0], [0, 0, 0, 1, 3, 0, 0, 9], 8),  # The best lie outside.
        ([0, 0, 5, 0, 0, 0, 0, 0], [0, 0, 0, 1, 2, 3, 4, 0], 3),  # The best span is too long.
        ([0, 0, 0, 4, 0, 0, 0, 0], [0, 0, 0, 4, 1, 0, 0, 0], 3),  # It has one token.
        ([9, 0, 0, 2, 0, 0, 0, 0], [-3, 0, 0, 0, 2, 0, 0, 0], 3),  # There is no answer.
        ([-9, 0, -5, -1, -5, -6, -7, 0], [0, 0, -5, -6, -2, -7, -8, 0], 3),  # All are below 0.
    ]
    return [
        (torch.tensor(start).float(), torch.tensor(end).float(), in_passage, longest)
        for start, end, longest in scores
    ]


def _require_no_answer(decode: Function) -> None:
    is_right = decode(*_span_cases()[4]) is None
    require(is_right, "When position 0 scores more than the best span, return None.")


@exercise(
    lambda: [case for number, case in enumerate(_span_cases()) if number != 4],
    further_check=_require_no_answer,
    backwards="An end before its start is not a span. Choose the two together.",
    outside="The span lies in the question, or on a special token. Use in_passage for both ends.",
    any_length="A span may have `longest` tokens at most.",
    one_more="A span from i to j has j - i + 1 tokens.",
    two_tokens="An answer can be one token, which is both its start and its end.",
    past_the_end="Return the position of the last token, and not the one after it.",
    zeroed="Scores can be negative, so a span that is ruled out needs minus infinity, and not 0.",
)
def decode_span(
    start: Tensor, end: Tensor, in_passage: Tensor, longest: int, mistake: str = ""
) -> tuple[int, int]:
    def score(span: tuple[int, int]) -> float:
        tokens = span[1] - span[0] + 1
        fewest = {"backwards": -len(start), "two_tokens": 2}.get(mistake, 1)
        most = {"any_length": len(start), "one_more": longest + 1}.get(mistake, longest)
        is_inside = in_passage[list(span)].all() or mistake == "outside"
        if is_inside and fewest <= tokens <= most:
            return float(start[span[0]] + end[span[1]])
        return 0 if mistake == "zeroed" else -torch.inf

    first, last = max(product(range(len(start)), range(len(start))), key=score)
    return first, last + (mistake == "past_the_end")
