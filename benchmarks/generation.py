"""Greedy generation at GPT-1's size, beside transformers: python -m benchmarks.generation"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import torch

import lmcore
from benchmarks.rivals import their_model
from benchmarks.timing import Work, print_row, race
from lmcore.hardware import Hardware, choose_hardware
from lmcore.inference import token_stream

PROMPT = list(range(1, 9))


def ours(config: lmcore.ModelConfig, tokens: int, hardware: Hardware) -> Work:
    model = lmcore.build_model(config).to(hardware.device).eval()
    return lambda number: len(list(islice(token_stream(model, PROMPT), tokens if number else 2)))


def theirs(config: lmcore.ModelConfig, tokens: int, hardware: Hardware) -> Work:
    model = their_model(config).to(hardware.device).eval()
    prompt = torch.tensor([PROMPT], device=hardware.device)

    def generate(number: int) -> int:
        count = tokens if number else 2  # Round 0 only warms up.
        written = model.generate(prompt, max_new_tokens=count, min_new_tokens=count)
        return len(written[0]) - len(PROMPT)

    return generate


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="gpt1")
    parser.add_argument("--tokens", type=int, default=256)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args(arguments)
    hardware, config = choose_hardware(precision="fp32"), lmcore.preset(options.preset)
    rivals = {
        "lmcore": ours(config, options.tokens, hardware),
        "transformers' GPT-1, which has no cache": theirs(config, options.tokens, hardware),
        "transformers' GPT-2 of that size, with its cache": theirs(
            replace(config, pre_norm=True), options.tokens, hardware
        ),
    }
    speeds = race(list(rivals.values()), options.rounds, hardware)
    print(f"{hardware.describe()}\n")
    print_row(["Model", "Tokens a second", "lmcore is faster by"], header=True)
    for name, speed in zip(rivals, speeds, strict=True):
        print_row([name, f"{speed:,.1f}", f"{speeds[0] / speed:.2f}"])


if __name__ == "__main__":
    main()
