"""Keeps each control's value in the address: a number, a text or an identifier, never a label."""

from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4
from zlib import crc32

import streamlit as st

from lmcore.explorer import visit
from lmcore.explorer.menu import PAGES


def read(key: str, query: visit.Query | None = None) -> list[str]:
    return (visit.current().query if query is None else query).get(key, [])


def read_options(key: str, options: Collection[str], query: visit.Query | None = None) -> list[str]:
    return [value for value in dict.fromkeys(read(key, query)) if value in options]


def bound(
    key: str,
    default: object,
    spell: Callable[[Any], list[str]] = lambda state: [str(state)],
    options: Collection[str] = (),
) -> dict[str, Any]:
    """The arguments that make a widget write its state in the address, unless it is the default.

    A widget takes its value only when it is new, so other defaults or options make another widget.
    """
    here = visit.current()
    # Nothing else changes the language, and a new widget would lose the keyboard's focus.
    version = here.id[:8] if key == "lang" else here.widget_version
    widget = f"{key} {version}{crc32(ascii((default, *options)).encode()):x}"

    def write() -> None:
        state, before = st.session_state[widget], here.query
        here.edits[key] = [] if state == default else spell(state)
        # After a run that was cut short, Streamlit may report a change where there is none.
        if key in visit.SHARED_KEYS and here.query != before:
            here.reset_widgets()

    return {"key": widget, "on_change": write}


def publish(place: str = "address") -> None:
    """Has `address.js` put the visit's state in the browser's present history entry.

    The one in `app.py` also hears what the reader picks inside figures.
    """
    listens, key = place == "address", f"unseen {place}"
    if listens and visit.hear(st.session_state.get(key, {}).get("picks") or {}):
        st.rerun()
    here, left = visit.current(), list(visit.ended().values())[-1:]
    data = {
        "session": st.session_state.setdefault("_session", uuid4().hex),
        "run": uuid4().hex,  # The script is called only when its data has changed.
        "pages": [page.name for page in PAGES],
        "page": here.page,
        "language": here.language,
        "visit": here.id,
        "listens": listens,
        "visits": {v.id: {"query": v.query, "version": v.widget_version} for v in (*left, here)},
    }
    _writer()(key=key, data=data, on_picks_change=lambda: None)


@cache
def _writer() -> Callable[..., Any]:
    script = Path(__file__).with_name("address.js").read_text(encoding="utf-8")
    return st.components.v2.component("lmcore_address", js=script)
