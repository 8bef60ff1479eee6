"""Keeps each control's value in the address: a number, a text or an identifier, never a label."""

import re
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4
from zlib import crc32

import streamlit as st

from lmcore.explorer import visit
from lmcore.explorer.menu import PAGES

# Version 0.1.0 wrote English labels in addresses, and those bookmarks still open.
_FORMER_VALUES = {
    "view": {
        "One mask": "one-mask",
        "The average": "average",
        "Static or dynamic": "static",
        "The loss": "loss",
        "Ways to count": "counts",
        "By part": "parts",
        "Side by side": "comparison",
        "Rough to exact": "formula",
        "Vocabulary": "vocabulary",
        "Training cost": "cost",
    },
    "procedure": {"BERT": "bert", "Hugging Face": "huggingface"},
    "budget": {"300 thousand": "300k", "2 million": "2m", "6 million": "6m"},
    "encoding": {"detect it": "detect"},
    "experiment": {
        "GPT-1: Pre-training or none": "pretraining",
        "GPT-1: The auxiliary loss, or none": "auxiliary-loss",
        "GPT-1: Transformer or LSTM": "lstm",
        "GPT-1: How many layers are transferred": "layers",
        "GPT-1: Zero-shot scores along pre-training": "zero-shot",
        "BERT: Masked LM with NSP, without it, and left to right": "objective",
        "BERT: The six mixes of mask, keep and random": "masking-mix",
        "BERT: Model size": "model-size",
        "RoBERTa: Static or dynamic masking": "dynamic-masking",
        "RoBERTa: The four input formats": "formats",
        "RoBERTa: Batch size, at equal tokens": "batch-size",
        "RoBERTa: More text, and longer training": "more-data",
        "RoBERTa: WordPiece or byte-level BPE": "tokenizer",
    },
}
_FORMER_HEAD = re.compile(r"layer (\d+) head (\d+)")


def read(key: str, query: visit.Query | None = None) -> list[str]:
    former = _FORMER_VALUES.get(key, {})
    values = (visit.current().query if query is None else query).get(key, [])
    return [former.get(value, value) for value in values]


def read_options(key: str, options: Collection[str], query: visit.Query | None = None) -> list[str]:
    values = read(key, query)
    named = (value if value in options else _FORMER_HEAD.sub(r"\1.\2", value) for value in values)
    return [value for value in dict.fromkeys(named) if value in options]


def bound(
    key: str,
    default: object,
    spell: Callable[[Any], list[str]] = lambda state: [str(state)],
    options: Collection[str] = (),
) -> dict[str, Any]:
    """The arguments that make a widget write its state in the address, unless it is the default.

    A widget takes its value only when it is new, so other defaults or options make another widget.
    """
    here = visit.current()
    widget = f"{key} {here.edition}{crc32(ascii((default, *options)).encode()):x}"

    def write() -> None:
        state = st.session_state[widget]
        here.edits[key] = [] if state == default else spell(state)
        if key in visit.CARRIED:
            here.renew()

    return {"key": widget, "on_change": write}


def publish(place: str = "address") -> None:
    """Hands the edits to `address.js`, which puts them in the browser's present history entry."""
    here, left = visit.current(), list(visit.ended().values())[-1:]
    data = {
        "session": st.session_state.setdefault("_session", uuid4().hex),
        "run": uuid4().hex,  # The script is called only when its data has changed.
        "pages": [page.name for page in PAGES],
        "page": here.page,
        "language": here.language,
        "visit": here.id,
        "edits": {each.id: each.edits for each in (*left, here)},
    }
    _writer()(key=f"unseen {place}", data=data)


@cache
def _writer() -> Callable[..., Any]:
    script = Path(__file__).with_name("address.js").read_text(encoding="utf-8")
    return st.components.v2.component("lmcore_address", js=script)
