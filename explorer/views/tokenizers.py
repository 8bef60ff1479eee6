"""One text through all three tokenizers."""

import streamlit as st

from lmcore.explorer import controls
from lmcore.explorer.calls import call, evaluate
from lmcore.explorer.display import heading, section, show, what_to_notice

UNITS = {"characters": "characters", "bytes": "bytes"}  # Each identifier and its label.

heading(
    "Tokenizers",
    "A model reads ids, not letters. All three tokenizers keep common words whole and cut rare "
    "ones into pieces. GPT-1's and BERT's pieces are made of characters, and RoBERTa's of bytes.",
)
with st.container(border=True):
    text = controls.text_box("Text", "Zoë's unaffable landlady left for 北京 🙂")
    names = controls.one_of_each(weights=False)

what_to_notice(
    "`</w>` ends a word, `##` continues one, and `Ġ` is a leading space. A character that the "
    "tokenizer never met is lost as unknown, unless the tokenizer can fall back on bytes."
)
loaded = {name: call("lmcore.load_tokenizer", name) for name in names.values()}
show(call("figures.token_comparison", text, loaded), "comparison")

section(
    "Byte-pair encoding, step by step",
    "In training, BPE joined the commonest pair again and again, and wrote the merges down. To "
    "tokenize, it replays them in that order, so frequent pairs form first wherever they stand.",
)
left, right = st.columns([2, 1])
with left:
    word = controls.text_box("A word or two", "the understanding", "word")
with right:
    units = controls.choice("Start from", "units", UNITS, "characters")
name = names["gpt" if units == "characters" else "roberta"]
# GPT-2, which the GPT's menu above offers, merges bytes too.
name = "course-gpt" if units == "characters" and evaluate(loaded[name]).kind != "bpe" else name
show(call("figures.bpe_merges", word, controls.tokenizer(name)), "merges")
