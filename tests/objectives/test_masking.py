import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmcore
from lmcore import IGNORE, Action, Masking, mask_tokens
from lmcore.text.tokenizers import pipelines
from tests.support import BERT, CHINESE_BERT, ROBERTA, released

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
TEN = lmcore.Tokenizer(pipelines.wordpiece({t: n for n, t in enumerate([*SPECIAL, *"abcde"])}))


def sequences(rows, length):
    return np.tile([2, *[5] * (length - 2), 3], (rows, 1))


def target_counts(ids, **options):
    return (mask_tokens(ids, TEN, Masking(**options)).labels != IGNORE).sum(axis=1)


def hub_tokenizer(name):
    return lmcore.load_tokenizer(released(name, weights=False))


@pytest.mark.hub
@pytest.mark.parametrize("count", ["bert", "fairseq", "huggingface"])
def test_special_tokens_and_padding_are_never_targets(count):
    masked = mask_tokens([101, 1037, 102, 0, 0], hub_tokenizer(BERT), Masking(rate=1, count=count))
    assert masked.labels.tolist() == [IGNORE, 1037, IGNORE, IGNORE, IGNORE]


@pytest.mark.parametrize(("pool", "wanted"), [("ordinary", range(5, 10)), ("all", range(10))])
def test_the_pool_of_random_tokens(pool, wanted):
    masking = Masking(rate=1, mask=0, random=1, keep=0, pool=pool)
    assert set(mask_tokens([5] * 1000, TEN, masking).corrupted) == set(wanted)


def test_a_short_text_always_has_a_target():
    assert target_counts(sequences(100, 3)).tolist() == [1] * 100


def test_a_million_targets_split_80_10_10():
    actions = mask_tokens(np.full((2000, 500), 5), TEN, Masking(rate=1)).actions
    shares = np.bincount(actions.ravel()) / actions.size
    assert shares.tolist() == pytest.approx([0, 0.8, 0.1, 0.1], abs=0.0016)  # Four standard errors.


def test_each_reference_programs_number_of_targets():
    for length, wanted in [(128, 19), (512, 77), (30, 4)]:
        assert set(target_counts(sequences(50, length))) == {wanted}
    fairseq = target_counts(sequences(4000, 128), count="fairseq")
    assert set(fairseq) == {19, 20}
    assert fairseq.mean() == pytest.approx(19.2, abs=0.03)
    coins = target_counts(sequences(4000, 128), count="huggingface")
    assert (coins.mean(), coins.std()) == pytest.approx((18.9, 4.0), abs=0.2)


def test_every_position_is_as_likely_as_any_other():
    chosen = mask_tokens(sequences(20_000, 20), TEN).labels != IGNORE
    assert chosen.mean(axis=0)[1:-1].tolist() == pytest.approx([3 / 18] * 18, abs=0.012)


@pytest.mark.hub
@pytest.mark.parametrize("name", [BERT, ROBERTA])
def test_a_words_pieces_are_chosen_together_and_corrupted_apart(name):
    tokenizer = hub_tokenizer(name)
    encoding = tokenizer.encode("unaffable is what he was to all of us")
    pieces = [n for n, (start, end) in enumerate(encoding.offsets) if start < end <= 9]
    assert len(pieces) == 3
    masking = Masking(rate=0.4, whole_word=True)
    ids, starts = (np.tile(row, (3000, 1)) for row in (encoding.ids, encoding.word_starts))
    actions = mask_tokens(ids, tokenizer, masking, 0, starts).actions[:, pieces]
    assert set((actions != Action.NONE).sum(axis=1)) == {0, 3}
    chosen = actions[actions[:, 0] != Action.NONE]
    assert (chosen == Action.MASK).mean() == pytest.approx(0.8, abs=0.03)
    assert (chosen == Action.MASK).all(axis=1).mean() == pytest.approx(0.8**3, abs=0.06)


@pytest.mark.hub
@pytest.mark.parametrize("name", [CHINESE_BERT, ROBERTA])
def test_chinese_words_are_masked_whole(name):
    tokenizer = hub_tokenizer(name)
    encoding = tokenizer.encode("我喜欢北京", words=["我", "喜欢", "北京"])
    beijing = [n for n, (start, _) in enumerate(encoding.offsets) if start >= 3]
    ids, starts = (np.tile(row, (200, 1)) for row in (encoding.ids, encoding.word_starts))
    labels = mask_tokens(ids, tokenizer, Masking(rate=0.4, whole_word=True), 0, starts).labels
    assert set((labels[:, beijing] != IGNORE).sum(axis=1)) == {0, len(beijing)}


@given(
    st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1, max_size=40),
    st.floats(0, 1),
    st.sampled_from(["bert", "fairseq", "huggingface"]),
    st.booleans(),
    st.integers(0, 99),
)
def test_actions_labels_and_corruption_always_agree(tokens, rate, count, whole_word, seed):
    ids, starts = map(np.array, zip(*tokens, strict=True))
    masking = Masking(rate=rate, count=count, whole_word=whole_word)
    masked = mask_tokens(ids, TEN, masking, seed, starts)
    is_target = masked.actions != Action.NONE
    assert not is_target[ids < 5].any()
    assert (masked.labels == np.where(is_target, ids, IGNORE)).all()
    assert (masked.corrupted[masked.actions == Action.MASK] == 4).all()
    untouched = np.isin(masked.actions, [Action.NONE, Action.KEEP])
    assert (masked.corrupted[untouched] == ids[untouched]).all()
    assert (mask_tokens(ids, TEN, masking, seed, starts).corrupted == masked.corrupted).all()


@pytest.mark.parametrize(
    "options", [{"rate": 1.5}, {"rate": float("nan")}, {"mask": 0.9}, {"mask": 1.0, "keep": -0.1}]
)
def test_impossible_settings_are_refused(options):
    with pytest.raises(lmcore.InputError, match="must be"):
        Masking(**options)
