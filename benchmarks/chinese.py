"""A model on Chinese as it is written, without spaces. Small enough for a CPU.

python -m benchmarks.chinese MODEL --ud zh_gsd-ud-dev.conllu --drcd DRCD_dev.json
"""

import argparse
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import lmcore
from lmcore.text.words import split_words

TEST_SHARE = 0.2
CONTEXT_CHARACTERS = 60  # Beside the answer, in a training passage.


def parts_of_speech(model: str, path: str, tokens: int, settings: dict[str, Any]) -> None:
    """A word is right if both its ends are, as in CoNLL 2018's scoring from raw text."""
    training, test = lmcore.read_dataset(path).split(TEST_SHARE)
    epochs = tokens / sum(len(split_words(item.text)) + 2 for item in training.items)
    run = lmcore.finetune(model, train=training, dev=test, epochs=epochs, **settings)
    # Only the spaces between Latin words were in the original.
    raw = [re.sub(r"(?<![A-Za-z]) | (?![A-Za-z])", "", item.text) for item in test.items]
    guesses = lmcore.predict(run.model, raw)

    def f1(said: Sequence[tuple[Sequence[str], Sequence[str]]], tagged: bool) -> str:
        true = _placed([(item.words, item.label) for item in test.items], tagged)
        found = _placed(said, tagged)
        return f"{200 * len(true & found) / (len(true) + len(found)):.1f}"

    said = [(guess.words, guess.value) for guess in guesses]
    by_rule = [(words, words) for words in map(split_words, raw)]
    print(f"Parts of speech: {len(training)} sentences, {epochs:.1f} epochs, {len(test)} tested")
    print(f"  given the words, accuracy {100 * run.metrics['accuracy']:.1f}", end=" ")
    print(f"({run.baseline_rule}: {100 * run.baseline['accuracy']:.1f})")
    print(f"  from raw text, F1 of words {f1(said, False)} (by rule: {f1(by_rule, False)})")
    print(f"  from raw text, F1 of words with their tags {f1(said, True)}")


def _placed(
    sentences: Sequence[tuple[Sequence[str], Sequence[str]]], tagged: bool
) -> set[tuple[int, tuple[int, int], str]]:
    return {
        (number, ends, tag if tagged else "")
        for number, (words, tags) in enumerate(sentences)
        for ends, tag in zip(pairwise([0, *accumulate(map(len, words))]), tags, strict=True)
    }


def answers(model: str, path: str, tokens: int, tested: int, settings: dict[str, Any]) -> None:
    """Training passages are cut down, so that the tokens pay for more questions.

    The test has whole passages, from other articles.
    """
    training, test = lmcore.read_dataset(path).split(TEST_SHARE)
    short = [_around_answer(item, n) for n, item in enumerate(training.items)]
    mean = sum(len(split_words(item.text + item.pair)) + 3 for item in short) / len(short)
    training = replace(training, items=short).sample(int(tokens / mean))
    run = lmcore.finetune(model, train=training, dev=test.sample(tested), epochs=1, **settings)
    print(f"DRCD: {len(training)} questions, 1 epoch, {min(tested, len(test))} tested")
    for name, value in run.metrics.items():
        print(f"  {name} {100 * value:.1f} ({run.baseline_rule}: {100 * run.baseline[name]:.1f})")


def _around_answer(item: lmcore.Item, number: int) -> lmcore.Item:
    """The answer's place varies, or the model would learn only that."""
    answer = item.label[0]
    start = max(answer.start - number % CONTEXT_CHARACTERS, 0)
    text = item.text[start : start + len(answer.text) + CONTEXT_CHARACTERS]
    return replace(item, text=text, label=(replace(answer, start=answer.start - start),))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--ud", help="a Chinese treebank's .conllu file")
    parser.add_argument("--drcd", help="one of DRCD's .json files")
    parser.add_argument("--tokens", type=int, default=55_000, help="of training, for each task")
    parser.add_argument("--tested", type=int, default=100, help="how many questions")
    parser.add_argument("--learning-rate", type=float, default=1e-4)
    options = parser.parse_args(arguments)
    settings = {"batch_size": 8, "learning_rate": options.learning_rate, "linear_baseline": False}
    if options.ud:
        parts_of_speech(options.model, options.ud, options.tokens, settings)
    if options.drcd:
        answers(options.model, options.drcd, options.tokens, options.tested, settings)


if __name__ == "__main__":
    main()
