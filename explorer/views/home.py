"""The three papers in one picture, and where to start."""

import streamlit as st

from lmcore.explorer.calls import call
from lmcore.explorer.display import heading, show, what_to_notice
from lmcore.explorer.menu import PAGES

COLUMNS = 3

heading(
    "GPT-1, BERT and RoBERTa",
    "Three papers, one Transformer block. Each learns by guessing words in plain text. They "
    "differ in what the model may see while it guesses, and in how it is trained.",
)
what_to_notice(
    "Pick a word to guess. GPT-1 has only the words before it. BERT and RoBERTa have both sides, "
    "and the same picture as each other: RoBERTa changed the training."
)
show(call("figures.three_papers"), "papers")

st.subheader("Where to start", anchor=False)
st.markdown("Take the pages in order. Each keeps its state in its address, so you can bookmark it.")
for start in range(1, len(PAGES), COLUMNS):
    for column, page in zip(st.columns(COLUMNS), PAGES[start:], strict=False):
        with column.container(border=True, height="stretch", gap=None):
            st.page_link(page.script, label=f"**{page.title}**", icon=page.icon)
            st.markdown(page.question)
