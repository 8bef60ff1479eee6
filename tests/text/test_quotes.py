import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmcore
from lmcore.text.tokenizers.quotes import tighten_quotes


@pytest.mark.parametrize(
    "text",
    [
        '"come here," she said, "and sit down."',
        'the so-called "house" was empty.',
        # These begin or end in the middle of a speech, as a model's writing does.
        'he is away." "do you know me?" "no."',
        'and you are right," said she, "and he is in a hurry."',
        '"i will go. he turned and said, "wait for me."',
    ],
)
def test_decoding_puts_each_space_outside_its_quote(text):
    tokenizer = lmcore.load_tokenizer("course-gpt")
    assert tokenizer.decode(tokenizer.encode(text).ids) == text


@given(st.lists(st.sampled_from(['"', ",", ".", "said", "he", " "])).map("".join))
def test_only_spaces_change(text):
    assert tighten_quotes(text).replace(" ", "") == text.replace(" ", "")
