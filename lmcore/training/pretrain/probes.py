"""What a model makes of a few sentences, kept along a run so that readers can watch it learn."""

import gzip
import json
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from lmcore.checkpoints.checkpoint import Checkpoint
from lmcore.checkpoints.hub import model_folder
from lmcore.errors import InputError
from lmcore.models.architectures import evaluating
from lmcore.storage import MAX_JSON_BYTES, PathLike, write_atomically

FORMAT_VERSION = 1
PROBES_FILE = "probes.json.gz"
GUESSES = 8


@dataclass(frozen=True)
class Probe:
    """One sentence at one moment."""

    text: str  # With its answer in brackets: "She opened the [door]."
    tokens: list[str]  # What the model read. A GPT reads only what comes before the answer.
    position: int  # The token whose output is the guess.
    guesses: list[tuple[str, float]]
    answer_probability: float
    attention: list[list[list[list[int]]]]  # [layer][head][query][key], in percent.


@dataclass(frozen=True)
class Snapshot:
    tokens: int  # How many the model had been trained on.
    loss: float | None  # The training loss then. None before the first step.
    probes: list[Probe]


def take_probe(checkpoint: Checkpoint, text: str) -> Probe:
    model, tokenizer = checkpoint.model, checkpoint.tokenizer
    parts = re.fullmatch(r"(.+?)( ?)\[(.+)\](.*)", text)
    if parts is None:
        raise InputError('Put the answer in brackets, as in "She opened the [door]."')
    before, space, answer, after = parts.groups()
    answer_id = tokenizer.encode(space + answer, special_tokens=False).ids[0]
    if tokenizer.mask_id is None:
        ids = tokenizer.encode(before).ids
        position = len(ids) - 1
    else:
        ids = tokenizer.encode(before + tokenizer.tokens([tokenizer.mask_id])[0] + after).ids
        position = ids.index(tokenizer.mask_id)
    with evaluating(model):
        output = model(torch.tensor([ids], device=model.output_weight.device), inspect=True)
    probabilities = output.logits[0, position].softmax(dim=0)
    best = probabilities.topk(GUESSES).indices.tolist()
    return Probe(
        text,
        [tokenizer.label(id) for id in ids],
        position,
        [(tokenizer.label(id), round(float(probabilities[id]), 5)) for id in best],
        round(float(probabilities[answer_id]), 6),
        (100 * torch.cat(output.attentions)).round().int().tolist(),
    )


def write_snapshots(folder: Path, snapshots: list[Snapshot]) -> None:
    record = {"format_version": FORMAT_VERSION, "snapshots": snapshots}
    text = json.dumps(record, default=vars, separators=(",", ":"))
    write_atomically(folder / PROBES_FILE, gzip.compress(text.encode(), mtime=0))


def read_snapshots(model: PathLike) -> list[Snapshot]:
    """A course model's snapshots, earliest first. Empty for a model that has none."""
    path = model_folder(model, weights=False) / PROBES_FILE
    if not path.is_file():
        return []

    def probe(fields: dict[str, Any]) -> Probe:
        fields["guesses"] = list(map(tuple, fields["guesses"]))
        return Probe(**fields)

    try:
        with gzip.open(path) as file:  # Past the limit it is cut short, and so is no JSON.
            stored = json.loads(file.read(MAX_JSON_BYTES))["snapshots"]
        return [Snapshot(s["tokens"], s["loss"], list(map(probe, s["probes"]))) for s in stored]
    except (
        OSError,
        EOFError,
        zlib.error,
        ValueError,
        RecursionError,
        LookupError,
        TypeError,
    ) as error:
        raise InputError(f"{path} is damaged or far too large. Copy it again.") from error
