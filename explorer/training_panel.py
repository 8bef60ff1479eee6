"""The controls and the live curve for training on an uploaded text."""

import streamlit as st

import lmcore
from lmcore import figures
from lmcore.explorer import controls
from lmcore.explorer.display import polite_errors, tell
from lmcore.explorer.training import Training, read_uploads
from lmcore.models.families import FAMILIES

BUDGETS = {"300k": "300 thousand", "2m": "2 million", "6m": "6 million"}
TOKENS = {"300k": 300_000, "2m": 2_000_000, "6m": 6_000_000}
ENCODINGS = {"detect": "detect it"} | {
    name: name for name in ("utf-8", "utf-16", "cp1252", "big5", "gb18030")
}
# The explorer on your own machine has one reader, so a run outlives a reload of the page.
_latest: list[Training] = []


def training_panel() -> None:
    running = bool(_latest) and _latest[0].thread.is_alive()
    with st.container(border=True):
        uploads = st.file_uploader(
            "Your text: plain text or JSON Lines, gzipped or not. With none, the default corpus.",
            accept_multiple_files=True,
        )
        first, second, third = st.columns(3)
        family = first.selectbox("Family", FAMILIES, key="family", bind="query-params")
        with second:
            tokens = TOKENS[controls.menu("Tokens", "budget", BUDGETS, "2m")]
        with third:
            encoding = controls.menu("Encoding", "encoding", ENCODINGS, "detect")
        corpus = None
        with polite_errors():
            corpus = _corpus(uploads, None if encoding == "detect" else encoding)
        with st.container(horizontal=True):
            start = st.button("Start", type="primary", disabled=running or corpus is None)
            if st.button("Stop", disabled=not running):
                _latest[0].stopping.set()
    if start and corpus is not None and not running:
        _latest[:] = [Training(family, corpus, tokens)]
        st.rerun()
    if _latest:
        st.fragment(_progress, run_every=1 if running else None)(_latest[0], running)
    with st.expander("The Python for training", icon=":material/code:", type="compact"):
        text = ', "my_text.txt"' * bool(uploads)
        call = f'lmcore.pretrain("{family}", "runs/mine"{text}, tokens={tokens:_})'
        st.markdown(f"```python\nimport lmcore\n\n{call}\n```")


def _corpus(uploads: list, encoding: str | None) -> "lmcore.Corpus":  # type: ignore[type-arg]
    """Read once, and not again at every click."""
    key = ([upload.file_id for upload in uploads], encoding)
    if st.session_state.get("_upload", (None,))[0] != key:
        if uploads:
            texts, read_as = read_uploads(((f.name, f.getvalue()) for f in uploads), encoding)
            summary = (
                f"{len(texts):,} document(s) and {sum(map(len, texts)):,} characters, read as "
                f"{read_as}. It begins: {texts[0][:120]}"
            )
            st.session_state["_upload"] = key, lmcore.Corpus(texts=texts), summary
        else:
            st.session_state["_upload"] = key, lmcore.Corpus(encoding="utf-8"), ""
    corpus: lmcore.Corpus = st.session_state["_upload"][1]
    if summary := st.session_state["_upload"][2]:
        st.text(summary)
    return corpus


def _progress(training: Training, was_running: bool) -> None:
    history, running = training.history, training.thread.is_alive()
    if was_running and not running:
        st.rerun()  # The whole page, for the sake of its buttons.
    if not running:
        tell(training.outcome)
    elif training.stopping.is_set() or not history:
        st.progress(0.0, "Stopping" if training.stopping.is_set() else "Learning a vocabulary")
    else:
        from lmcore.training.runs.watchers import status_line

        st.progress(history[-1]["step"] / history[-1]["steps"], status_line(history))
    if history:
        curve, config = figures.loss_curve(history), {"displayModeBar": False}
        st.plotly_chart(curve, key="live loss", config=config, alt=figures.describe(curve))
