"""Who may look at whom."""

import streamlit as st

from lmcore.explorer import controls
from lmcore.explorer.calls import call
from lmcore.explorer.display import heading, section, show, what_to_notice

heading(
    "Attention masks",
    "A mask says which tokens each token may look at. It is the main difference between GPT-1's "
    "architecture and BERT's.",
)
with st.container(border=True):
    left, right = st.columns([2, 1])
    with left:
        text = controls.text_box("Text", "She sat on the bank of the river.")
        second = controls.text_box(
            "Second text, for pairs and packed documents", "The water was cold.", "second"
        )
    with right:
        name = controls.model_name("Model", "course-bert", weights=False)
        padding = controls.number("Padding tokens", "padding", 0, 12, 3)

what_to_notice(
    "In the example, only “river” tells you which kind of “bank” it is. Pick “bank”: under the "
    "causal mask, it can't see “river”. Then switch to bidirectional."
)
kinds = ["causal", "bidirectional", "padding"] + ["pair", "documents"] * bool(second.value.strip())
tokenizer = controls.tokenizer(name)
show(
    call("figures.attention_mask", text, tokenizer, kinds, second=second, padding=padding), "masks"
)

section(
    "The causal test",
    "Change one token and run the same model under each mask. Under the causal one, nothing "
    "before that token moves at all. Use this test on any decoder that you write.",
)
with st.container(width=320):
    replacement = controls.text_box("Replace it with", "city", "replacement")
checkpoint = controls.checkpoint(controls.ready(name, weights=True))
show(call("figures.causal_test", text, checkpoint, replacement=replacement), "causal test")
