"""Fetches a released model, but only when the reader asks: a link alone never starts a download."""

import threading
from contextlib import suppress
from pathlib import Path

import streamlit as st

from lmcore.checkpoints.hub import model_folder
from lmcore.checkpoints.hub_download import hub_address, is_downloaded
from lmcore.errors import InputError
from lmcore.explorer.catalogue import MODELS


def offer_download(name: str, weights: bool, place: str) -> bool:
    """Whether the model is on this machine. If not, `place` gets a button that fetches it."""
    entry = MODELS[name]
    if entry.origin != "released" or is_downloaded(name, weights):
        return True
    size = f"about {entry.weight_bytes / 1e6:,.0f} MB" if weights else "its tokenizer only"
    stand_in = "" if entry.finetuned else " Until then, the course model is shown."
    if not st.button(f"Download ({size})", key=f"download {place}", icon=":material/download:"):
        st.caption(f"It comes from {hub_address()}, once.{stand_in}")
        return False
    succeeded = threading.Event()
    causes: list[str] = []

    def fetch() -> None:
        try:
            model_folder(name, weights=weights)
            succeeded.set()
        except InputError as error:
            causes.append(str(error.__cause__ or error))

    # A daemon, so that Ctrl-C stops the explorer without waiting for the download.
    download = threading.Thread(target=fetch, daemon=True)
    download.start()
    bar = st.progress(0.0, "Connecting")
    while download.is_alive():
        download.join(timeout=0.3)
        if weights and (fetched := _bytes_fetched(name)):
            bar.progress(
                min(fetched / entry.weight_bytes, 1.0), f"{fetched / 1e6:,.0f} MB of {size}"
            )
    bar.empty()
    if not succeeded.is_set():
        st.warning(f"The download failed: {' '.join(causes)}{stand_in}")
    return succeeded.is_set()


def _bytes_fetched(name: str) -> int:
    from huggingface_hub.constants import HF_HUB_CACHE

    blobs = Path(HF_HUB_CACHE) / f"models--{name.replace('/', '--')}" / "blobs"
    with suppress(OSError):  # A file is renamed when it is complete.
        return sum(file.stat().st_size for file in blobs.iterdir())
    return 0
