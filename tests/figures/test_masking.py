import numpy as np
import pytest
import torch

import lmcore
from lmcore import figures
from tests.figures.support import SENTENCE, wordpiece

TEXT = "a b c unaffable " * 5  # 30 tokens, and 32 with [CLS] and [SEP].


def test_the_rolls_are_the_librarys():
    tokenizer = wordpiece()
    ids = np.tile(tokenizer.encode(TEXT).ids, (50, 1))
    masked = lmcore.mask_tokens(ids, tokenizer, seed=3)
    rolls = figures.masked_text(TEXT, tokenizer, rolls=50, seed=3).data["rolls"]
    for roll, actions, corrupted in zip(rolls, masked.actions, masked.corrupted, strict=True):
        positions, names, labels = map(list, zip(*roll, strict=True))
        assert positions == np.flatnonzero(actions).tolist()
        assert [lmcore.Action[name.upper()] for name in names] == actions[positions].tolist()
        assert labels == tokenizer.tokens(corrupted[positions])


def test_whole_words_are_masked_together():
    masking = lmcore.Masking(whole_word=True, rate=0.4)
    rolls = figures.masked_text("a unaffable b c", wordpiece(), masking).data["rolls"]
    assert {len({2, 3, 4} & {target[0] for target in roll}) for roll in rolls} == {0, 3}


def test_static_masks_repeat_and_dynamic_ones_do_not():
    figure = figures.static_and_dynamic(TEXT, wordpiece(), epochs=12, copies=3)
    static, dynamic = (scheme["rolls"] for scheme in figure.data["schemes"])
    assert static == static[:3] * 4
    assert len({str(roll) for roll in dynamic}) == 12
    assert figure.data["candidates"] == 30


def test_the_running_shares_converge_on_the_mix():
    masking = lmcore.Masking(mask=0.6, random=0.3, keep=0.1)
    traces = figures.masking_convergence(TEXT, wordpiece(), masking, targets=10_000).data
    assert traces[0].x[-1] == 10_000
    assert [trace.y[-1] for trace in traces] == pytest.approx([0.6, 0.3, 0.1], abs=0.02)
    np.testing.assert_allclose(np.sum([trace.y for trace in traces], axis=0), 1)


def test_a_rate_of_zero_has_nothing_to_count():
    nothing = lmcore.Masking(rate=0)
    assert figures.masked_text(TEXT, wordpiece(), nothing, rolls=2).data["rolls"] == [[], []]
    with pytest.raises(lmcore.InputError, match="Raise the rate"):
        figures.masking_convergence(TEXT, wordpiece(), nothing)


def test_the_three_procedures_at_128_tokens():
    bert, fairseq, collator = figures.masking_procedures(128).data
    assert (bert.x, bert.y) == ((19,), (1,))
    assert fairseq.x == (19, 20)
    assert fairseq.y == pytest.approx((0.8, 0.2), abs=0.01)
    assert np.dot(collator.x, collator.y) == pytest.approx(0.15 * 126, abs=0.1)


def test_the_targets_losses_average_to_the_masked_lm_loss():
    checkpoint, masking = lmcore.load("course-bert"), lmcore.Masking(rate=0.5)
    ids = [checkpoint.tokenizer.encode(SENTENCE).ids]
    masked = lmcore.mask_tokens(ids, checkpoint.tokenizer, masking, seed=4)
    logits = checkpoint.model(torch.tensor(masked.corrupted)).logits
    expected = lmcore.token_loss(logits, torch.tensor(masked.labels)).item()
    losses = figures.masked_guesses(SENTENCE, checkpoint, masking, seed=4).data["losses"]
    assert np.mean(losses) == pytest.approx(expected, rel=1e-4)


def test_a_figure_says_why_it_lacks_its_lesson():
    assert "so few masks" in figures.static_and_dynamic("a b c", wordpiece()).data["notes"][0]
    assert figures.static_and_dynamic(TEXT * 2, wordpiece()).data["notes"] == []
    assert "never a target" in figures.masked_text("北京", wordpiece()).data["notes"][0]
