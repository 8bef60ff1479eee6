"""The three papers in one picture, and where to start."""

import streamlit as st

from lmcore.explorer import visit
from lmcore.explorer.calls import call
from lmcore.explorer.display import heading, show, what_to_notice
from lmcore.explorer.menu import PAGES
from lmcore.messages import current_language, tr, translate

COLUMNS = 3

heading(
    tr(
        "Three papers, one Transformer block. Each learns by guessing words in plain text. They "
        "differ in what the model may see while it guesses, and in how it is trained."
    ),
    title=tr("GPT-1, BERT and RoBERTa"),
)
what_to_notice(
    tr(
        "Pick a word to guess. GPT-1 has only the words before it. BERT and RoBERTa have both "
        "sides, and the same picture as each other: RoBERTa changed the training."
    )
)
show(call("figures.three_papers"), "papers")

st.subheader(tr("Where to start"), anchor=False)
st.markdown(
    tr("Take the pages in order. Each keeps its state in its address, so you can bookmark it.")
)
for start in range(1, len(PAGES), COLUMNS):
    for column, page in zip(st.columns(COLUMNS), PAGES[start:], strict=False):
        with column.container(border=True, height="stretch", gap=None):
            label, query = f"**{translate(page.title)}**", visit.link_query(page.name)
            st.page_link(page.script, label=label, icon=page.icon, query_params=query)
            st.markdown(translate(page.question))
if current_language() != "en":
    st.caption(
        tr(
            "These pages are model-translated from English. To correct one, send a change to "
            "`{file}` in the project's repository.",
            file=f"lmcore/locale/{current_language()}/explorer.po",
        )
    )
