"""One text through several tokenizers, and BPE one merge at a time."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from lmcore.checkpoints.hub import ENGLISH_MODELS
from lmcore.errors import InputError, require_at_least
from lmcore.figures import colours
from lmcore.figures.reading import as_tokenizer, legible, unreadable_notes
from lmcore.figures.widget import Widget
from lmcore.storage import PathLike
from lmcore.text.tokenizers.pipelines import END_OF_WORD
from lmcore.text.tokenizers.tokenizer import Tokenizer, token_bytes

MAX_CHARACTERS = 300
MAX_MERGED_CHARACTERS = 40
_KINDS = {"bpe": "BPE", "wordpiece": "WordPiece", "byte-bpe": "byte-level BPE"}


def token_comparison(
    text: str, tokenizers: Sequence[str] | Mapping[str, Tokenizer | PathLike] = ENGLISH_MODELS
) -> Widget:
    """Each tokenizer's tokens and ids. Pick one to see its bytes and its match in the others."""
    named = tokenizers if isinstance(tokenizers, Mapping) else {name: name for name in tokenizers}
    require_at_least("The number of tokenizers", len(named), 1)
    text, notes = _shorten(text, MAX_CHARACTERS)
    loaded = {name: as_tokenizer(tokenizer) for name, tokenizer in named.items()}
    panels = [_panel(name, tokenizer, text) for name, tokenizer in loaded.items()]
    notes += [f"{name}: {n}" for name in loaded for n in unreadable_notes(loaded[name], text)]
    counts = "; ".join(
        f"{panel['title']} makes {len(panel['tokens'])} tokens, {panel['unknown']} of them unknown"
        for panel in panels
    )
    description = f"A text of {len(text)} characters: {counts}."
    return Widget("token_comparison", description, {"panels": panels, "notes": notes})


def _panel(name: str, tokenizer: Tokenizer, text: str) -> dict[str, Any]:
    encoding = tokenizer.encode(text, special_tokens=False, literal=True)
    tokens = []
    for id, token, (start, stop) in zip(
        encoding.ids, encoding.tokens, encoding.offsets, strict=True
    ):
        source = text[start:stop]
        raw = token_bytes(token) if tokenizer.kind == "byte-bpe" else source.encode()
        tokens.append(
            {"id": id, "spelling": legible(token), "source": legible(source), "span": (start, stop)}
            | {"bytes": raw[:16].hex(" ") + " …" * (len(raw) > 16)}
            | {"unknown": id == tokenizer.unknown_id}
        )
    return {
        "title": name,
        "kind": _KINDS[tokenizer.kind],
        "vocabulary": tokenizer.vocab_size,
        "colour": colours.model_colour(name) or colours.NEUTRAL,
        "tokens": tokens,
        "unknown": sum(token["unknown"] is True for token in tokens),
        "lossless": tokenizer.decode(encoding.ids) == text,
    }


def bpe_merges(text: str, tokenizer: Tokenizer | PathLike = "course-gpt") -> Widget:
    """From characters (or bytes) to tokens. Each step joins the pair that was learnt earliest."""
    tokenizer = as_tokenizer(tokenizer)
    if tokenizer.kind == "wordpiece":
        raise InputError("WordPiece has no merges: it takes the longest match. Choose a BPE.")
    text, notes = _shorten(text, MAX_MERGED_CHARACTERS)
    ranks, words = _ranks(tokenizer), _symbols(text, tokenizer)
    steps: list[dict[str, Any]] = []
    while pairs := [pair for word in words for pair in pairwise(word) if pair in ranks]:
        earliest = min(pairs, key=ranks.__getitem__)
        steps.append({"words": words, "pair": earliest, "rank": ranks[earliest] + 1})
        words = [_merge(word, earliest) for word in words]
    steps.append({"words": words, "pair": None})
    symbols = {symbol for word in words for symbol in word}
    data = {
        "steps": steps,
        "merges": len(ranks),
        "unknown": sorted(s for s in symbols if tokenizer.backend.token_to_id(s) is None),
        "colour": "gpt" if tokenizer.mask_id is None else "roberta",
        "notes": notes + unreadable_notes(tokenizer, text),
    }
    tokens = " ".join(symbol for word in words for symbol in word)
    description = f"Byte-pair encoding takes {len(steps) - 1} merges to reach the tokens {tokens}."
    return Widget("bpe_merges", description, data)


def _shorten(text: str, limit: int) -> tuple[str, list[str]]:
    if not text[:limit].strip():
        raise InputError("There is no text to show. Type a few words.")
    return text[:limit], [f"Only the first {limit} characters are shown."] * (len(text) > limit)


@lru_cache(maxsize=4)
def _ranks(tokenizer: Tokenizer) -> dict[tuple[str, str], int]:
    merges = json.loads(tokenizer.backend.to_str())["model"]["merges"]
    return {(left, right): rank for rank, (left, right) in enumerate(merges)}


def _symbols(text: str, tokenizer: Tokenizer) -> list[list[str]]:
    """Each word as BPE first sees it."""
    backend = tokenizer.backend
    if backend.normalizer is not None:
        text = backend.normalizer.normalize_str(text)
    ending = END_OF_WORD if tokenizer.kind == "bpe" else ""
    words = [word for word, _ in backend.pre_tokenizer.pre_tokenize_str(text)]
    return [[*word[:-1], word[-1] + ending] for word in words]


def _merge(word: list[str], pair: tuple[str, str]) -> list[str]:
    merged: list[str] = []
    for symbol in word:
        if merged and (merged[-1], symbol) == pair:
            merged[-1] += symbol
        else:
            merged.append(symbol)
    return merged
