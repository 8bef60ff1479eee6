"""Three tasks made from the default corpus. Every tenth address is in the dev set."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from lmcore.data.benchmarks.catalogue import BENCHMARKS
from lmcore.data.items import Dataset, Item
from lmcore.text.corpus import default_corpus_folder
from lmcore.text.sentences import split_sentences

OFFLINE_TASKS = ("era", "next-sentence", "next-choice")
ERA_ENDS = (1860, 1912, 1968)
PER_ADDRESS = 40


def offline_task(name: str, split: str) -> Dataset:
    dev = dev_addresses()
    addresses = [each for each in _addresses() if (each[0] in dev) == (split == "dev")]
    rng = np.random.default_rng(int(split == "dev"))
    task = BENCHMARKS[name].task

    def elsewhere(own: int) -> str:
        pairs = addresses[(own + rng.integers(1, len(addresses))) % len(addresses)][1]
        return pairs[rng.integers(len(pairs))][1]

    def items() -> Iterator[Item]:
        for own, (address, pairs) in enumerate(addresses):
            for n in rng.permutation(len(pairs))[:PER_ADDRESS]:
                first, second = pairs[n]
                if name == "era":
                    era = task.labels[sum(int(address[:4]) > end for end in ERA_ENDS)]
                    yield Item(first, "", era, group=address)
                elif name == "next-sentence":
                    label = task.labels[rng.integers(2)]
                    pair = second if label == "next" else elsewhere(own)
                    yield Item(first, pair, label, group=address)
                else:
                    choices, right = [elsewhere(own) for _ in range(3)], int(rng.integers(4))
                    choices.insert(right, second)
                    yield Item(first, "", right, tuple(choices), address)

    return Dataset(task, list(items()), f"the default corpus ({split})")


def dev_addresses() -> set[str]:
    return {name for name, _ in _addresses()[5::10]}


@cache
def _addresses() -> list[tuple[str, list[tuple[str, str]]]]:
    """Each address's name, which begins with its year, and its pairs of adjacent sentences."""
    found = []
    for path in sorted(default_corpus_folder().glob("*.txt")):
        lines = path.read_text(encoding="utf-8").splitlines()
        sentences = [sentence.strip() for line in lines for sentence in split_sentences(line)]
        pairs = list(zip(sentences[::2], sentences[1::2], strict=False))
        if pairs := [pair for pair in pairs if all(40 <= len(s) <= 240 for s in pair)]:
            found.append((path.stem, pairs))
    return found
