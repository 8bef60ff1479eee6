import pytest

import lmcore
from lmcore import figures
from tests.figures.support import byte_bpe, wordpiece
from tests.support import speeches


def test_merges_by_hand():
    steps = figures.bpe_merges("lower", byte_bpe()).data["steps"]
    assert [" ".join(step["words"][0]) for step in steps] == [
        "l o w e r",
        "lo w e r",
        "low e r",
        "low er",
    ]
    assert [step.get("rank") for step in steps] == [1, 2, 3, None]


@pytest.mark.parametrize("name", ["course-gpt", "course-roberta"])
def test_the_merges_end_at_the_tokenizers_own_tokens(name):
    tokenizer = lmcore.load_tokenizer(name)
    speech = " ".join(speeches(1)[0].split())
    for text in ["Zoë's aaaa lllll 北京", *(speech[n : n + 40] for n in range(0, 4_000, 40))]:
        data = figures.bpe_merges(text, tokenizer).data
        pieces = [piece for word in data["steps"][-1]["words"] for piece in word]
        tokens = ["<unk>" if piece in data["unknown"] else piece for piece in pieces]
        assert tokens == tokenizer.encode(text, special_tokens=False).tokens


def test_wordpiece_has_no_merges():
    with pytest.raises(lmcore.InputError, match="longest match"):
        figures.bpe_merges("a", wordpiece())


def test_only_bytes_lose_nothing():
    figure = figures.token_comparison("a北", {"pieces": wordpiece(), "bytes": byte_bpe()})
    pieces, by_bytes = figure.data["panels"]
    assert [token["bytes"] for token in pieces["tokens"]] == ["61", "e5 8c 97"]
    assert [token["bytes"] for token in by_bytes["tokens"]] == ["61", "e5", "8c", "97"]
    assert (pieces["unknown"], pieces["lossless"]) == (1, False)
    assert (by_bytes["unknown"], by_bytes["lossless"]) == (0, True)


def test_merging_bytes_shows_their_characters():
    steps = figures.bpe_merges("lo北", byte_bpe()).data["steps"]
    assert steps[-1]["sources"] == [["", "北₁", "北₂", "北₃"]]
