"""The three models on the same blank, and a GPT writing."""

import re
import warnings

import streamlit as st

from lmcore.data.kinds import KINDS
from lmcore.errors import InputError
from lmcore.explorer import catalogue, controls, settings
from lmcore.explorer.calls import Call, Variable, call, evaluate
from lmcore.explorer.display import heading, latest, section, show, tell, what_to_notice
from lmcore.explorer.downloads import offer_download
from lmcore.figures.reading import unreadable_notes
from lmcore.models.families import FAMILIES

MAX_BLANKS = 3
# It quotes the visitor's text, so it belongs on their page and not in the server's log.
warnings.filterwarnings("ignore", "This model can't read")

heading(
    "Predict",
    "One sentence, with [MASK] for a blank. To a GPT the blank is the next token. BERT and "
    "RoBERTa also read what comes after it.",
)
with st.container(border=True):
    text = controls.text_box("Text", "She opened the [MASK] and began to read.")
    names = controls.one_of_each(weights=True)

what_to_notice(
    "Change the words after the blank, say to “and went into the room”. The GPT's guesses can't "
    "move, and the other two can. The course models are small and have read only old novels."
)
pieces = re.split(r"\[MASK\]|<mask>", text.value)
if len(pieces) == 1:
    pieces = [text.value.rstrip() + " ", ""]
    st.caption("The text has no [MASK], so the blank is at its end.")
elif len(pieces) > MAX_BLANKS + 1:
    st.caption(f"The text is cut after its first {MAX_BLANKS} blanks.")
blanked = Variable("text", "[MASK]".join(pieces[: MAX_BLANKS + 1]))


def say_if_unreadable(name: str, typed: str) -> None:
    for note in unreadable_notes(evaluate(controls.tokenizer(name)), typed):
        tell(f"{name}: {note}")


def show_guesses(guesses: dict[str, Call]) -> None:
    def figure() -> Call:
        return call("figures.predictions", Variable("results", guesses))

    try:
        latest(figure(), "blanks")
    except InputError:  # One model may be unable to read what the others can.
        for name in list(guesses):
            try:
                evaluate(guesses[name])
            except InputError as error:
                tell(f"{name}: {error}")
                del guesses[name]
    if guesses:
        show(figure(), "blanks")


if text.value.strip():
    for name in names.values():
        say_if_unreadable(name, " ".join(pieces[: MAX_BLANKS + 1]))
    show_guesses(
        {
            name: call("lmcore.fill_mask", controls.checkpoint(name, family), blanked, top_k=8)
            for family, name in names.items()
        }
    )
else:
    tell("There is no text to show. Type a few words.")

section(
    "Let the GPT write",
    "It draws a token, appends it and goes again. At temperature 0 it always takes the likeliest, "
    "and tends to loop. A higher one flattens the odds, and top-k cuts off their long tail.",
)


@st.fragment  # Its controls rerun this part alone.
def let_it_write(gpt: Variable) -> None:
    prompt = controls.text_box("Beginning", "It was late in the evening when", "prompt")
    columns = st.columns(4)
    with columns[0]:
        temperature = st.slider(
            "Temperature", 0.0, 2.0, 0.8, 0.1, key="temperature", bind="query-params"
        )
    with columns[1]:
        top_k = controls.number("Top-k (0 for all)", "top_k", 0, 200, 40)
    with columns[2]:
        tokens = controls.number("Tokens to write", "tokens", 10, 120, 50, 10)
    with columns[3]:
        seed = controls.number("Seed", "seed", 0, 50, 0)
    sampling: dict[str, float] = {"temperature": temperature, "top_k": top_k, "seed": seed}
    say_if_unreadable(names["gpt"], prompt.value)
    show(call("lmcore.generate", gpt, prompt, tokens, **sampling), "writing")


let_it_write(controls.checkpoint(names["gpt"], "gpt"))

section(
    "A fine-tuned model",
    "The same body, under a small head that was trained for one task. Try a text that is unlike "
    "its training data, and see how sure of itself it stays.",
)
tuned = catalogue.names(FAMILIES, finetuned=True)[::-1]  # The reader's own come first.
if not settings.current().hosted:
    st.caption(
        "To make one in a minute, run `lmcore finetune course-bert --task era --out runs/era`, "
        "and give that folder to “Add a model” in the menu."
    )
if not tuned:
    st.caption("This server has no fine-tuned model.")
    st.stop()
left, right = st.columns([1, 2])
with left:
    first = (
        0 if catalogue.MODELS[tuned[0]].origin == "own" else None
    )  # Nothing large loads unasked.
    chosen = st.selectbox("Fine-tuned model", tuned, first, key="tuned", bind="query-params")
    is_ready = chosen is not None and offer_download(chosen, weights=True, place="tuned")
if is_ready:
    model = Variable("model", call("lmcore.load_finetuned", chosen))
    task, more = evaluate(model).task, {}
    with right:
        example = controls.text_box("Text to label", "Ada Lovelace lived in London.", "example")
        form = KINDS[task.kind]
        asks = task.paired or form.questions
        if asks or (task.paired is None and not form.per_word):  # Others' folders don't say.
            question = "Where did she live?" if asks else ""
            more["second"] = controls.text_box("Second text, or question", question, "second")
        if form.choices:
            listed = controls.text_box("Choices, with | between", "London | Paris", "choices")
            more["choices"] = Variable("choices", [c.strip() for c in listed.value.split("|")][:8])
    show(call("figures.task_answer", model, example, **more), "task")
