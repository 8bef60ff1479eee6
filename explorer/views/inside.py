"""A trained model's attention, and what each head is worth."""

import streamlit as st

from lmcore.explorer import controls
from lmcore.explorer.calls import Variable, call, evaluate
from lmcore.explorer.display import heading, section, show, what_to_notice

heading(
    "Inside the model",
    "Each head decides, for each token, how much to take from every token that it may see. "
    "A released model's heads found their habits unaided. The course models' heads began with a "
    "lean towards their neighbours.",
)
with st.container(border=True):
    left, right = st.columns([2, 1])
    with left:
        text = controls.text_box("Text", "The old man took off [MASK] hat and sat down.")
    with right:
        checkpoint = controls.checkpoint(name := controls.model_name("Model", "course-bert"))

config = evaluate(checkpoint).model.config
before, blank, _ = text.value.partition("[MASK]")
if config.causal and blank and before.strip():
    st.caption("A GPT has no mask token. It reads up to the blank, and guesses what comes next.")
    text = Variable("text", before.rstrip())
what_to_notice(
    "Look for a line beside the diagonal: a head that reads the previous or the next token. "
    "Pick a head, then point at a cell to see the arithmetic behind it."
)
attention = st.container()  # Filled last, because it depends on the control below.

section(
    "Switch heads off",
    "A head that is off adds nothing to its layer. Some are hardly missed, and others carry "
    "the prediction. Try the ones with the sharpest patterns.",
)
heads = {
    f"{layer}.{head}": (layer, head)
    for layer in range(config.layers)
    for head in range(config.heads)
}
labels = {key: f"layer {layer} head {head}" for key, (layer, head) in heads.items()}
# Each model has a list of its own, since another may not have the same heads.
picked = controls.several("Heads that are off", f"{name}.off", labels, "Choose heads")
silenced = Variable("silenced", [heads[key] for key in picked])
show(call("figures.silenced_heads", text, checkpoint, silenced), "prediction")
with attention:
    show(call("figures.attention_heads", text, checkpoint, silenced=silenced), "heads")
