"""How text becomes the sequences that BERT and RoBERTa train on."""

import streamlit as st

from lmcore.explorer import controls
from lmcore.explorer.calls import ADDRESSES, Variable, call
from lmcore.explorer.display import heading, section, show, what_to_notice

heading(
    "Inputs",
    "BERT's attention has no sense of order, and no idea where one text ends. All that the model "
    "knows about either has to be put into its input.",
)
with st.container(border=True):
    left, right = st.columns([2, 1])
    with left:
        text = controls.text_box("Text A", "The door was open.")
        second = controls.text_box("Text B, if any", "She shut the door.", "second")
    with right:
        name = controls.model_name("Model", "course-bert", weights=False)
        padding = controls.number("Padding tokens", "padding", 0, 12, 0)
pair = {"second": second} if second.value.strip() else {}

what_to_notice(
    "BERT marks B with segment 1. Switch to RoBERTa: it has no segments, puts two separators "
    "between the texts, and counts positions from 2."
)
show(call("figures.input_rows", text, controls.tokenizer(name), **pair, padding=padding), "rows")

section(
    "The embeddings are added up",
    "Each number above picks a vector from a table. In the example, pick one “door” and then the "
    "other: the token vector stays, and the rest change.",
)
checkpoint = controls.checkpoint(controls.ready(name, weights=True))
show(call("figures.embedding_sum", text, checkpoint, **pair), "embeddings")

section(
    "GPT-1's four transformations",
    "Every task becomes one or more plain sequences, with three new tokens as markers. Only the "
    "last token has seen everything, so the head reads that. BERT's head reads the first.",
)
left, right = st.columns([2, 1])
with left:
    other = controls.text_box("Another answer, for multiple choice", "She ate the door.", "other")
with right:
    tuned = controls.model_name("Laid out for", "course-gpt", key="tuned", weights=False)
laid_out = call("figures.task_inputs", text, second, controls.tokenizer(tuned), choices=[other])
show(laid_out, "transformations")


def addresses(model: str) -> Variable:
    texts = Variable("addresses", ADDRESSES)
    return Variable("corpus", call("lmcore.tokenize_corpus", texts, controls.tokenizer(model)))


section(
    "Next-sentence prediction",
    "These pairs are cut from State of the Union addresses by BERT's procedure. A random B is "
    "from another document, so its topic often gives it away. The course model has read only "
    "novels, so you have the advantage.",
)
bert = controls.checkpoint("course-bert")
show(call("figures.next_sentence_pairs", addresses("course-bert"), bert), "pairs")

section(
    "RoBERTa's four formats",
    "Two single sentences leave most of a long sequence empty, so RoBERTa gave that format larger "
    "batches. Only FULL-SENTENCES carries on from one document into the next.",
)
with st.container(width=320):
    length = controls.number("Sequence length", "length", 32, 512, 512, 32)
show(call("figures.input_formats", addresses("course-roberta"), length), "formats")
