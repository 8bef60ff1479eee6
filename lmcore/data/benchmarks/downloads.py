"""Fetches a benchmark's files into the cache. Only a whole, checked file is ever kept."""

import os
import shutil
import tempfile
import urllib.request
from http.client import HTTPException
from pathlib import Path

from tqdm import tqdm

from lmcore.data.benchmarks.catalogue import Source
from lmcore.errors import InputError
from lmcore.storage import cache_folder, writing_to

TIMEOUT_SECONDS = 30


def download(source: Source, split: str) -> Path:
    """The "train" or "dev" file. `$HF_ENDPOINT` names a mirror, as it does for models."""
    name = f"{source.folder}/{'train' if split == 'train' else source.dev}-00000-of-00001.parquet"
    path = cache_folder() / "benchmarks" / source.repository / source.revision[:12] / name
    if path.is_file():
        return path
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    url = f"{hub}/datasets/{source.repository}/resolve/{source.revision}/{name}"
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            partial = Path(scratch) / path.name
            if problem := _fetch(url, partial) or _check(partial, source.rows[split != "train"]):
                raise InputError(
                    f"Can't download {url}: {problem}. Nothing was kept. Try again, give the "
                    "files with --data, or choose a task that needs no network, such as era."
                )
            partial.replace(path)
    return path


def _fetch(url: str, path: Path) -> str | None:
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as answer:
            size = int(answer.headers.get("Content-Length") or 0)
            watched = tqdm.wrapattr(answer, "read", size or None, desc="Downloading", delay=1)
            with watched as stream, path.open("wb") as file:
                shutil.copyfileobj(stream, file)
    except (OSError, HTTPException, ValueError) as error:
        return str(getattr(error, "reason", "") or error) + (
            f" ({error.code})" if hasattr(error, "code") else ""
        )
    return "the transfer was cut short" if path.stat().st_size < size else None


def _check(path: Path, rows: int) -> str | None:
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            found = pyarrow.parquet.read_table(file).num_rows
    except (pyarrow.ArrowException, OSError):
        return "the answer is not a parquet file, and may be a login or an error page"
    return None if found == rows else f"it has {found:,} rows and should have {rows:,}"
