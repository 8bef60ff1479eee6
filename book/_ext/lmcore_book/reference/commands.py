"""Reads every command and flag from the parser that the `lmcore` command itself uses."""

import argparse
from collections.abc import Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Flag:
    spelling: str  # As in "--top-k N".
    description: str
    group: str


@dataclass(frozen=True)
class Command:
    name: str  # As in "lmcore experiment run".
    summary: str
    flags: list[Flag]
    examples: list[str]


def commands(parser: argparse.ArgumentParser, known: Mapping[str, str]) -> Iterator[Command]:
    """`known` describes the arguments that have no help, under keys such as "tokenize.text"."""
    flags = []
    children: list[argparse.ArgumentParser] = []
    for number, group in enumerate(parser._action_groups):
        title = (group.title or "") if number > 1 else ""  # The first two are argparse's own.
        for action in group._group_actions:
            if isinstance(action, argparse._SubParsersAction):
                children += action.choices.values()
            elif action.help != argparse.SUPPRESS and not isinstance(action, argparse._HelpAction):
                key = ".".join([*parser.prog.split()[1:], action.dest])
                text = action.help % vars(action) if action.help else known.get(key, "")
                flags.append(Flag(_spelling(action), text and _with_facts(text, action), title))
    shown = [line.strip() for line in (parser.epilog or "").splitlines()]
    examples = [line for line in shown if line.startswith("lmcore ")]
    yield Command(parser.prog, parser.description or "", flags, examples)
    for child in children:
        yield from commands(child, known)


def _spelling(action: argparse.Action) -> str:
    value = str(action.metavar or action.dest.upper()) + " ..." * (action.nargs in ("+", "*"))
    names = ", ".join(action.option_strings)
    return names if action.nargs == 0 else f"{names} {value}".strip()


def _with_facts(text: str, action: argparse.Action) -> str:
    facts = [text.rstrip(".")]
    if action.choices:
        facts.append("One of " + ", ".join(f"`{choice}`" for choice in action.choices))
    has_default = action.nargs != 0 and action.default not in (None, "", [], ())
    if has_default and "default" not in text:
        facts.append(f"The default is `{action.default}`")
    if action.required and action.option_strings:
        facts.append("It is required")
    return ". ".join(facts) + "."
