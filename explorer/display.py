"""Puts figures on a page, each with the Python that makes it."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from lmcore.errors import InputError
from lmcore.explorer import settings
from lmcore.explorer.calls import Call, evaluate, source
from lmcore.figures.widget import Widget, describe, script


def heading(title: str, introduction: str) -> None:
    st.title(title, anchor=False)
    chapter, book = st.session_state["_chapter"], settings.current().book
    if book:
        where = f"[Read the chapter]({book}/chapters/{chapter}.html)."
    else:
        where = f"The book explains it in the chapter `{chapter}`."
    st.markdown(f"{introduction} {where}")


def section(title: str, notice: str) -> None:
    st.subheader(title, anchor=False)
    what_to_notice(notice)


def what_to_notice(notice: str) -> None:
    st.markdown(f":primary[**What to notice.**] {notice}")


def show(figure: Call, key: str, fresh: bool = False) -> None:
    """`key` names the figure's place on the page, so that it is redrawn and not replaced.

    fresh: the same call may give another figure, because it reads files that change.
    """
    with polite_errors():
        result = evaluate(figure) if fresh else latest(figure, key)
        if isinstance(result, Widget):
            _component(result.name)(key=f"{key} figure", data={"json": json.dumps(result.payload)})
        elif isinstance(result, str):
            st.container(border=True).text(result)
        else:
            config = {"displayModeBar": False}
            st.plotly_chart(result, key=f"{key} figure", config=config, alt=describe(result))
        _offer_python(figure, key)


def _offer_python(figure: Call, key: str) -> None:
    """Sent only when it is open, or every figure would wait for 1.5 MB of syntax highlighter."""
    label, icon = "The Python for this", ":material/code:"
    drawer = st.expander(label, key=f"{key} python", icon=icon, type="compact", on_change="rerun")
    if drawer.open:
        drawer.code(source(figure), wrap_lines=True)


def latest(figure: Call, key: str) -> Any:
    """A click reruns the whole page, but most figures have not changed.

    Each visitor's own session keeps one result for each place, so no text is shared.
    """
    drawn, program = st.session_state.setdefault("_drawn", {}), source(figure)
    if key not in drawn or drawn[key][0] != program:
        drawn[key] = program, evaluate(figure)
    return drawn[key][1]


@contextmanager
def polite_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        tell(str(error))


def tell(message: str) -> None:
    """Plain text and not st.info, which would read a quoted input as Markdown."""
    box = st.container(border=True, horizontal=True, wrap=False, vertical_alignment="center")
    box.markdown(":primary[:material/info:]", width="content")
    box.text(message)


@cache
def _component(name: str) -> Callable[..., Any]:
    host = Path(__file__).with_name("host.js").read_text(encoding="utf-8")
    return st.components.v2.component(f"lmcore_{name}", js=f"{script(name)}\n{host}")
