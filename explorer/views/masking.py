"""BERT's masked language model, on the reader's text."""

import streamlit as st

from lmcore.explorer import controls
from lmcore.explorer.calls import Variable, call
from lmcore.explorer.display import heading, section, show, what_to_notice

EXAMPLE = (
    "The old man took off his hat and sat down by the fire. It was a very long time before he "
    "spoke again, and his voice was then so unrecognisable that nobody in the room dared to answer."
)
PROCEDURES = {"bert": "BERT", "fairseq": "fairseq", "huggingface": "Hugging Face"}

heading(
    "Masking",
    "BERT picks 15% of the tokens as targets and must say what each one was. Of those, 80% are "
    "replaced by a mask token, 10% are replaced by a random token, and 10% are kept.",
)
with st.container(border=True):
    left, right = st.columns([2, 1])
    with left:
        text = controls.text_box("Text", EXAMPLE, tall=True)
    with right:
        name = controls.model_name("Model", "course-bert", controls.MASKED_FAMILIES, weights=False)
        whole_word = controls.switch(
            "Whole words", "whole_word", help="Pick all the pieces of a word, or none of them."
        )
    columns = st.columns(4)
    with columns[0]:
        rate = controls.number("Tokens that are targets", "rate", 0, 100, 15, unit="%")
    with columns[1]:
        masked = controls.number("Targets masked", "masked", 0, 100, 80, 5, "%")
    with columns[2]:
        wanted = controls.number("Targets made random", "random", 0, 100, 10, 5, "%")
    with columns[3]:
        procedure = controls.menu("Count targets like", "procedure", PROCEDURES, "bert")
    random = min(wanted, 100 - masked)
    if random < wanted:
        st.caption(f"With {masked}% masked, only {random}% are left to make random.")

mix = {"mask": masked / 100, "random": random / 100, "keep": (100 - masked - random) / 100}
options = mix | {"whole_word": whole_word, "count": procedure}
masking = Variable("masking", call("lmcore.Masking", rate=rate / 100, **options))
tokenizer = controls.tokenizer(name)


def one_mask() -> None:
    what_to_notice(
        "The model sees no colours. To it, any token might be a kept or a random target, so it "
        "has to read them all with care. Re-roll, and watch the counts close in on the ticks."
    )
    show(call("figures.masked_text", text, tokenizer, masking), "rolls")


def the_average() -> None:
    section(
        "The mix is an average",
        f"One text is seldom exactly {masked}/{random}/{100 - masked - random}. Each target "
        "gets its own draw, and the shares settle only after hundreds of them.",
    )
    show(call("figures.masking_convergence", text, tokenizer, masking), "convergence")


def static_or_dynamic() -> None:
    section(
        "Static and dynamic masking",
        "BERT masked 10 copies of its data once, and reused them for about 40 epochs. RoBERTa "
        "draws a new mask every time. With static masks, a token that no copy picked is never a "
        "target.",
    )
    with st.container(width=320):
        copies = controls.number("Static copies", "copies", 1, 20, 10)
    show(
        call("figures.static_and_dynamic", text, tokenizer, masking, copies=copies),
        "epochs",
    )


def the_loss() -> None:
    section(
        "What the model is scored on",
        "Only the targets count. A kept target is usually cheap, since its answer is in plain "
        "sight. A random one tends to cost most, because the model trusts what it reads.",
    )
    with st.container(width=320):
        seed = controls.number("Mask number", "seed", 0, 50, 0)
    checkpoint = controls.checkpoint(controls.ready(name, weights=True))
    show(call("figures.masked_guesses", text, checkpoint, masking, seed=seed), "guesses")


def ways_to_count() -> None:
    section(
        "Three programs, three ways to count",
        "BERT's code rounds, so sequences of one length all get the same number of targets. "
        "RoBERTa's fairseq rounds up or down at random. Hugging Face's collator tosses a coin "
        "for each token.",
    )
    with st.container(width=320):
        length = controls.number("Sequence length", "length", 8, 512, 128, 8)
    show(call("figures.masking_procedures", length, rate / 100), "procedures")


controls.tabs(
    {
        "one-mask": ("One mask", one_mask),
        "average": ("The average", the_average),
        "static": ("Static or dynamic", static_or_dynamic),
        "loss": ("The loss", the_loss),
        "counts": ("Ways to count", ways_to_count),
    }
)
