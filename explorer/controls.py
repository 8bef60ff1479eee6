"""The controls that pages share. Each keeps its value in the URL, under its key."""

from collections.abc import Callable, Mapping, Sequence

import streamlit as st

from lmcore.explorer import catalogue
from lmcore.explorer.address import bound
from lmcore.explorer.calls import Variable, call
from lmcore.explorer.display import polite_errors, tell
from lmcore.explorer.downloads import offer_download
from lmcore.models.families import FAMILIES, TRAITS

MAX_CHARACTERS = 2_000  # More than any figure shows, and few enough for a URL.
TITLES = ("GPT", "BERT", "RoBERTa")
MASKED_FAMILIES = [family for family in FAMILIES if TRAITS[family].masked_lm]


def text_box(label: str, example: str, key: str = "text", *, tall: bool = False) -> Variable:
    def shorten() -> None:
        # Streamlit's own max_chars would refuse a long paste outright, and say nothing.
        if len(st.session_state[key]) > MAX_CHARACTERS:
            st.session_state[key] = st.session_state[key][:MAX_CHARACTERS]

    if tall:
        text = st.text_area(label, example, key=key, bind="query-params", on_change=shorten)
    else:
        text = st.text_input(
            label, example, key=key, bind="query-params", on_change=shorten, live=True
        )
    if len(text) >= MAX_CHARACTERS:
        st.caption(f"Only the first {MAX_CHARACTERS:,} characters are kept.")
    # A browser can send half of an emoji, which is not valid text.
    return Variable(key, text[:MAX_CHARACTERS].encode(errors="replace").decode())


def number(
    label: str, key: str, low: int, high: int, value: int, step: int = 1, unit: str = ""
) -> int:
    shown = "%,d" + unit.replace("%", "%%")
    return st.slider(label, low, high, value, step, shown, key=key, bind="query-params")


def switch(label: str, key: str, value: bool = False, help: str | None = None) -> bool:
    return st.toggle(label, value, key=key, help=help, bind="query-params")


def choice(label: str, key: str, options: Mapping[str, str], default: str) -> str:
    """A row of buttons. `options` has each identifier's label, as in `menu` and `several`."""
    binding = bound(key, options, default)
    picked = st.pills(
        label, list(options), format_func=options.__getitem__, required=True, wrap=True, **binding
    )
    return picked or default


def menu(label: str, key: str, options: Mapping[str, str], default: str) -> str:
    binding = bound(key, options, default)
    picked = st.selectbox(label, list(options), format_func=options.__getitem__, **binding)
    return picked or default


def several(label: str, key: str, options: Mapping[str, str], placeholder: str) -> list[str]:
    binding = bound(key, options, None)
    return st.multiselect(
        label, list(options), format_func=options.__getitem__, placeholder=placeholder, **binding
    )


def tabs(views: Mapping[str, tuple[str, Callable[[], None]]]) -> None:
    """Each view's label and what draws it. Redrawing the closed ones would slow every control."""
    labels = {name: label for name, (label, _) in views.items()}
    drawn = st.tabs(list(labels.values()), **bound("view", views, next(iter(views)), labels))
    for tab, (_, draw) in zip(drawn, views.values(), strict=True):
        if tab.open:
            with tab:
                draw()


def model_name(
    label: str,
    default: str,
    families: Sequence[str] = FAMILIES,
    key: str = "model",
    *,
    weights: bool = True,
) -> str:
    names = catalogue.names(families)
    name = st.selectbox(label, names, names.index(default), key=key, bind="query-params")
    return ready(name, weights=weights, place=key)


def one_of_each(*, weights: bool) -> dict[str, str]:
    """A model's name for each family, from three menus side by side."""
    names: dict[str, str] = {}
    for column, family, title in zip(st.columns(3), FAMILIES, TITLES, strict=True):
        with column:
            names[family] = model_name(title, f"course-{family}", [family], family, weights=weights)
    return names


def ready(name: str, *, weights: bool, place: str = "weights") -> str:
    """The model, or its family's course model for as long as it has not been downloaded."""
    return (
        name if offer_download(name, weights, place) else f"course-{catalogue.MODELS[name].family}"
    )


def tokenizer(name: str) -> Variable:
    return Variable("tokenizer", call("lmcore.load_tokenizer", name))


def checkpoint(name: str, variable: str = "checkpoint") -> Variable:
    return Variable(variable, call("lmcore.load", name))


def model_adder() -> None:
    """Its text is never in the address, so a link can't make the explorer open anything."""
    drawer = st.expander("Add a model", key="adding", icon=":material/add:", on_change="rerun")
    if not drawer.open:  # The form's scripts would queue ahead of the first figure's.
        return
    with drawer, st.form("add", border=False):
        name = st.text_input("A checkpoint folder or a Hugging Face id", max_chars=1000).strip()
        if st.form_submit_button("Add") and name:
            with polite_errors(), st.spinner("Opening it"):
                finetuned = catalogue.add(name).finetuned
                tell("It is on the Predict page." if finetuned else "It is in the model menus.")
