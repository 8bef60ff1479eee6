"""Fetches a benchmark's files into the cache. Only a whole, checked file is ever kept."""

import os
import tempfile
from pathlib import Path

from lmcore.data.benchmarks.catalogue import Source
from lmcore.errors import InputError
from lmcore.storage import cache_folder, writing_to


def download(source: Source, split: str) -> Path:
    """The "train" or "dev" file. `$HF_ENDPOINT` names a mirror, as it does for models."""
    name = f"{source.folder}/{'train' if split == 'train' else source.dev}-00000-of-00001.parquet"
    path = cache_folder() / "benchmarks" / source.repository / source.revision[:12] / name
    if path.is_file():
        return path
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        # The hub's own cache would keep a file before its rows are checked.
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            fetched, rows = Path(scratch) / name, source.rows[split != "train"]
            if problem := _fetch(source, name, scratch) or _check(fetched, rows):
                raise InputError(
                    f"Can't download {name} from the Hugging Face data set {source.repository}: "
                    f"{problem}. Nothing was kept. Try again, give the files with --data, or "
                    "choose a task that needs no network, such as era."
                )
            fetched.replace(path)
    return path


def _fetch(source: Source, name: str, folder: str) -> str | None:
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(
            source.repository,
            name,
            repo_type="dataset",
            revision=source.revision,
            local_dir=folder,
            endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None,  # Even if set late.
            token=False,  # The data is public, so a mirror has no need to see the user's token.
        )
    except Exception as error:  # The hub client's errors share no base across its versions.
        return _cause(error)
    return None


def _cause(error: Exception) -> str:
    for each in (error, error.__cause__):  # The client words most refusals as "not in the cache".
        if (response := getattr(each, "response", None)) is not None:
            return f"the server answered {response.status_code}"
    detail = " ".join(str(error.__cause__ or error).split()).rstrip(".")
    return f"the transfer failed or was cut short ({detail})"


def _check(path: Path, rows: int) -> str | None:
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            found = pyarrow.parquet.read_table(file).num_rows
    except (pyarrow.ArrowException, OSError):
        return "the answer is not a parquet file, and may be a login or an error page"
    return None if found == rows else f"it has {found:,} rows and should have {rows:,}"
