"""Fetches a released model, but only when the reader asks: a link alone never starts a download."""

import threading
from contextlib import suppress
from pathlib import Path

import streamlit as st

from lmcore.checkpoints.hub import model_folder
from lmcore.checkpoints.hub_download import hub_address, is_downloaded
from lmcore.errors import InputError
from lmcore.explorer import catalogue
from lmcore.explorer.display import fragment, tell
from lmcore.messages import tr, translate


class Download(threading.Thread):
    """It goes on by itself, so the page works meanwhile, however long the hub takes to answer."""

    def __init__(self, model: str, weights: bool) -> None:
        super().__init__(daemon=True)  # So that Ctrl-C stops the explorer without waiting for it.
        self.model, self.weights = model, weights
        self.failure: BaseException | None = None

    def run(self) -> None:
        try:
            model_folder(self.model, weights=self.weights)
        except InputError as error:
            self.failure = error.__cause__ or error


_downloads: dict[str, Download] = {}  # The latest of each model.


def offer_download(name: str, weights: bool, place: str) -> bool:
    """Whether the model is on this machine. If not, `place` gets a button that fetches it."""
    entry = catalogue.entry(name)
    if entry.origin != "released" or is_downloaded(name, weights):
        return True
    download = _downloads.get(name)
    if download and download.is_alive():
        with st.container(key=f"progress {place}"):
            fragment(_progress, run_every=0.5)(download)
    else:
        if download and download.failure:
            tell(tr("The download failed: {cause}", cause=translate(download.failure)))
        if weights:
            label = tr("Download (about {size:,} MB)", size=entry.megabytes)
        else:
            label = tr("Download (its tokenizer only)")
        key, icon = f"download {place}", ":material/download:"
        st.button(label, key=key, icon=icon, on_click=_start, args=(name, weights))
    if entry.finetuned:
        st.caption(tr("It comes from {hub}, once.", hub=hub_address()))
    else:
        st.caption(
            tr("It comes from {hub}, once. Until then, a course model is shown.", hub=hub_address())
        )
    return False


def _start(name: str, weights: bool) -> None:
    if name not in _downloads or not _downloads[name].is_alive():
        _downloads[name] = Download(name, weights)
        _downloads[name].start()


def _progress(download: Download) -> None:
    if not download.is_alive():
        st.rerun()
    size, fetched = catalogue.entry(download.model).megabytes, _megabytes_fetched(download.model)
    if download.weights and fetched:
        words = tr("{fetched:,} MB of about {size:,}", fetched=fetched, size=size)
        st.progress(min(fetched / size, 1.0), words)
    else:
        st.progress(0.0, tr("Connecting"))


def _megabytes_fetched(name: str) -> int:
    from huggingface_hub.constants import HF_HUB_CACHE

    blobs = Path(HF_HUB_CACHE) / f"models--{name.replace('/', '--')}" / "blobs"
    with suppress(OSError):  # A file is renamed when it is complete.
        return sum(file.stat().st_size for file in blobs.iterdir()) // 10**6
    return 0
