"""Keeps a control's choice in the address as an identifier, whatever label the reader sees.

Streamlit's own `bind="query-params"` writes the label, so a translation would break bookmarks.
It serves where the value is a number, a text or a name, and `bound` serves where it is labelled.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

import streamlit as st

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


def bound(
    key: str,
    options: Collection[str],
    default: str | None,
    held_as: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Sets a widget from the address, and gives the arguments that make it write the address.

    default: None for a widget that takes several options, and starts with none.
    held_as: for a widget whose state is not the identifier, its state for each option.
    """
    states = held_as or {option: option for option in options}
    identifiers = {state: option for option, state in states.items()}
    asked = [states[option] for option in dict.fromkeys(_read(key)) if option in options]
    state = asked if default is None else [states[default], *asked][-1]
    if st.session_state.get(key) != state:
        st.session_state[key] = state

    def write() -> None:
        picked = st.session_state[key]
        chosen = [identifiers[one] for one in (picked if default is None else [picked])]
        if chosen and chosen != [default]:
            st.query_params[key] = chosen
        else:
            st.query_params.pop(key, None)

    return {"key": key, "on_change": write}


def _read(key: str) -> list[str]:
    former = _FORMER_VALUES.get(key, {})
    values = st.query_params.get_all(key)
    return [_FORMER_HEAD.sub(r"\1.\2", former.get(value, value)) for value in values]
