"""`fill-mask` and `generate`: ask a pre-trained model."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING

import lmcore
from lmcore.cli.common import (
    Commands,
    Report,
    add_command,
    add_hardware,
    add_model,
    table,
    text_argument,
)

if TYPE_CHECKING:
    from lmcore.checkpoints.checkpoint import Checkpoint


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "fill-mask",
        fill_mask,
        "guess the token behind each [MASK]",
        ['"She opened the [MASK] and went in."', '"Paris is in [MASK]." --model roberta-base'],
    )
    parser.add_argument("text", metavar="TEXT", type=text_argument)
    add_model(parser, "course-bert")
    parser.add_argument("--top-k", metavar="N", type=int, default=5, help="guesses (default: 5)")
    add_hardware(parser, precision=None)

    parser = add_command(
        commands,
        "generate",
        generate,
        "continue a text with a GPT",
        [
            '"It was late in the evening when"',
            '"My name is" --model openai-community/openai-gpt --greedy',
        ],
    )
    parser.add_argument("text", metavar="TEXT", type=text_argument)
    add_model(parser, "course-gpt")
    add = parser.add_argument
    add("--max-tokens", metavar="N", type=int, default=50, help="how many to add (default: 50)")
    add("--greedy", action="store_true", help="always take the likeliest token")
    add("--temperature", type=float, default=0.8, help="higher is more varied (default: 0.8)")
    add("--top-k", metavar="N", type=int, default=40, help="draw from the N best; 0 for all (40)")
    add("--seed", metavar="N", type=int, help="makes the text repeatable")
    add_hardware(parser, precision=None)


def fill_mask(options: argparse.Namespace) -> Report:
    blanks = lmcore.fill_mask(_load(options), options.text, options.top_k)
    tables = [
        f"Blank {number}\n" + table([(f"{p.probability:8.1%}", p.token) for p in guesses], "rl")
        for number, guesses in enumerate(blanks, start=1)
    ]
    predictions = [[asdict(guess) for guess in guesses] for guesses in blanks]
    return Report({"predictions": predictions}, "\n\n".join(tables))


def generate(options: argparse.Namespace) -> Report:
    sampling = {name: getattr(options, name) for name in ("greedy", "temperature", "top_k", "seed")}
    text = lmcore.generate(_load(options), options.text, options.max_tokens, **sampling)
    return Report({"text": text}, text)


def _load(options: argparse.Namespace) -> "Checkpoint":
    from lmcore.checkpoints.hub import model_folder

    model_folder(options.model)  # A wrong name fails before the wait for PyTorch.
    from lmcore.hardware import choose_hardware

    return lmcore.load(options.model, choose_hardware(options.device).device)
