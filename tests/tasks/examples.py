"""Small made-up data sets, one of each kind, that a tiny model can learn."""

import random
from dataclasses import replace

import torch

import lmcore
from lmcore import Answer, Dataset, Item, Task
from lmcore.tasks.transfer import Body, attach_head
from tests.support import scrambled, small_config

FILLER = ["the", "of", "and", "to", "in", "a", "that", "be", "by", "it", "is", "for"]


def filler(rng, count=4):
    return " ".join(rng.choices(FILLER, k=rng.randint(2, count)))


def made_up(kind, count=64, paired=False, seed=0):
    """The word "not" decides each label."""
    rng, items = random.Random(seed), []
    for n in range(count):
        before, after, word = filler(rng), filler(rng), ["not", "all"][n % 2]
        text, pair = f"{before} {word} {after}", filler(rng) if paired else ""
        if kind == "choice":
            choices = (f"{filler(rng)} not", f"{filler(rng)} all")[:: 1 - 2 * (n % 2)]
            items.append(Item(before, after, n % 2, choices))
        elif kind == "span":
            answers = (Answer(len(before) + 1, word),) if word == "not" else ()
            items.append(Item(text, "which", answers))
        elif kind == "multi-label":  # And "we" decides a second one.
            names = ("no",) * (word == "not") + ("us",) * (n % 3 == 0)
            items.append(Item(text + " we" * (n % 3 == 0), pair, names))
        elif kind == "tags":
            items.append(Item(text, "", tuple("B-NO" if w == "not" else "O" for w in text.split())))
        else:
            items.append(Item(text, pair, ["no", "yes"][n % 2] if kind == "classes" else n % 2.0))
    named = {"classes": ("no", "yes"), "multi-label": ("no", "us"), "tags": ("O", "B-NO")}
    labels = named.get(kind, ())
    paired = paired or kind in ("choice", "span")
    return Dataset(
        Task(kind=kind, labels=labels, paired=paired, unanswerable=kind == "span"), items
    )


def checkpoint(corpora, family, **changes):
    tokenizer = corpora[family].tokenizer
    shape = {"vocab_size": tokenizer.vocab_size, "max_length": 48}
    if family != "gpt":
        shape["pad_id"] = tokenizer.pad_id
    torch.manual_seed(0)
    return lmcore.Checkpoint(lmcore.build_model(small_config(family, **shape | changes)), tokenizer)


def untrained(corpora, family, task, length=48, **changes):
    finetuned = attach_head(Body.of(checkpoint(corpora, family, **changes)), task, dropout=0)
    scrambled(finetuned.model)
    return replace(finetuned, max_length=length)
