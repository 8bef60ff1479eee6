"""The three papers' tokenizers."""

import re
import string
import unicodedata
from collections import Counter
from itertools import pairwise
from typing import Any


def split_words(text: str) -> list[str]:
    """The words that the uncased BERT sees: lower-cased, without accents, split at white space.

    An accent is a character of category "Mn" in the text's NFD form. These are each a word alone:
    a character in string.punctuation, one whose Unicode category begins with "P", and a Chinese
    character (U+4E00 to U+9FFF).
    """
    spaced = ""
    for character in unicodedata.normalize("NFD", text.lower()):
        category = unicodedata.category(character)
        is_punctuation = character in string.punctuation or category.startswith("P")
        if is_punctuation or 0x4E00 <= ord(character) <= 0x9FFF:
            spaced += f" {character} "
        elif category != "Mn":
            spaced += character
    return spaced.split()


def encode_wordpiece(text: str, vocabulary: dict[str, int]) -> list[int]:
    """The ids of "[CLS]", of each word's pieces, and of "[SEP]".

    Take the longest piece that fits, again and again. After a word's first piece, a piece is
    spelt with "##" in front. A word that can't be finished in that way is one "[UNK]".
    """
    tokens = ["[CLS]"]
    for word in split_words(text):
        pieces: list[str] = []
        while word:
            mark = "##" if pieces else ""
            fitting = [n for n in range(1, len(word) + 1) if mark + word[:n] in vocabulary]
            if not fitting:
                pieces = ["[UNK]"]
                break
            pieces.append(mark + word[: fitting[-1]])
            word = word[fitting[-1] :]
        tokens += pieces
    return [vocabulary[token] for token in [*tokens, "[SEP]"]]


def merge_pair(symbols: list[Any], pair: tuple[Any, Any]) -> list[Any]:
    """Return a new list, with each occurrence of `pair` joined into one, from left to right."""
    merged: list[Any] = []
    for symbol in symbols:
        if merged and (merged[-1], symbol) == pair:
            merged[-1] += symbol
        else:
            merged.append(symbol)
    return merged


def learn_merges(word_counts: dict[str, int], count: int) -> list[tuple[str, str]]:
    """GPT-1's byte-pair encoding: the first `count` merges, or fewer if no pair is left.

    A word begins as its characters, with "</w>" joined to the last: "low" is l, o, w</w>. Each
    round merges the commonest pair of neighbours. Of pairs that tie, take the one that sorts first.
    """
    words = {word: [*word[:-1], word[-1] + "</w>"] for word in word_counts}
    merges = []
    for _ in range(count):
        pairs: Counter[tuple[str, str]] = Counter()
        for word, symbols in words.items():
            for pair in pairwise(symbols):
                pairs[pair] += word_counts[word]
        if not pairs:
            break
        best = min(pairs, key=lambda pair: (-pairs[pair], pair))
        merges.append(best)
        words = {word: merge_pair(symbols, best) for word, symbols in words.items()}
    return merges


def apply_merges(word: str, merges: list[tuple[str, str]]) -> list[str]:
    """A word's pieces. Start as learn_merges does, and make the merges in the order given."""
    symbols = [*word[:-1], word[-1] + "</w>"]
    for pair in merges:
        symbols = merge_pair(symbols, pair)
    return symbols


class ByteTokenizer:
    """RoBERTa's byte-level BPE. Ids 0 to 255 are the bytes, and each merge adds one more id."""

    def __init__(self, text: str, merges: int) -> None:
        """Learn that many merges at most from the UTF-8 bytes of `text`, commonest pair first.

        A word keeps the one space before it, as in " cat". No merge crosses from word to word.
        """
        counts = Counter(re.findall(r" ?\S+|\s", text))
        words = {word: [bytes([byte]) for byte in word.encode()] for word in counts}
        self.merges: list[tuple[bytes, bytes]] = []
        for _ in range(merges):
            pairs: Counter[tuple[bytes, bytes]] = Counter()
            for word, symbols in words.items():
                for pair in pairwise(symbols):
                    pairs[pair] += counts[word]
            if not pairs:
                break
            [(best, _)] = pairs.most_common(1)
            self.merges.append(best)
            words = {word: merge_pair(symbols, best) for word, symbols in words.items()}
        self.tokens = [bytes([byte]) for byte in range(256)] + [a + b for a, b in self.merges]
        self.ids = {token: number for number, token in enumerate(self.tokens)}

    def encode(self, text: str) -> list[int]:
        """The ids of any text, whether or not it is like the training text."""
        ids = []
        for word in re.findall(r" ?\S+|\s", text):
            symbols = [bytes([byte]) for byte in word.encode()]
            for pair in self.merges:
                symbols = merge_pair(symbols, pair)
            ids += [self.ids[symbol] for symbol in symbols]
        return ids

    def decode(self, ids: list[int]) -> str:
        """The exact text that was encoded. Bytes that are not valid UTF-8 become U+FFFD."""
        return b"".join(self.tokens[number] for number in ids).decode(errors="replace")
