"""Cuts text into words as the released GPT-1's training text was cut.

OpenAI repaired the text with ftfy, evened out its punctuation, and split it with spaCy. These rules
do nearly the same with parts of the `tokenizers` library, so that offsets hold and tokenizer.json
can store them.
"""

from tokenizers import Regex, Tokenizer, normalizers, pre_tokenizers

from lmcore.text.tokenizers.pipelines import END_OF_WORD

_REPLACEMENTS = {
    "[‘-‛ʼ´]": "'",
    "[“-‟]": '"',
    "[–—―]": "-",
    "…": "...",
    "ﬀ": "ff",
    "ﬁ": "fi",
    "ﬂ": "fl",
    "[\x00-\x08\x0b\x0e-\x1f\x7f\ufeff]": "",
    r"(?<=\p{Ll})\.(?=\p{Lu})": " . ",  # A sentence with no space after it.
    "[\r\x85\u2028\u2029]": "\n",
    r"[^\S\n]+": " ",
    r" ?\n\s*": "\n",
}

_LETTER = r"[\p{L}\p{M}\p{N}]"
_END = rf"(?!{_LETTER})"
_TAKES_A_VERB = "i|you|he|she|it|we|they|who|what|when|where|why|how|there|that"
_TAKES_NOT = "ca|wo|do|does|did|is|are|was|were|has|have|had|could|should|would|ai"
_ABBREVIATIONS = "mrs?|ms|messrs|dr|prof|rev|gen|gov|sen|st|mt|jr|co|corp|inc|ltd|bros|vs|ph\\.d"
# At each place, the first of these that matches is the next word.
_WORDS = [
    r"(?<=.)\n(?=.)",  # A break between lines is a token.
    r"-+|~+|/+|\\+|\|+|\.\.+|''",
    rf"(?:{_ABBREVIATIONS})\.(?!\.)|(?:\p{{L}}\.)+(?!\.){_END}",  # mr. and u.s.
    rf"(?:{_TAKES_A_VERB})(?='(?:m|d|ll|re|ve){_END})",  # she|'ll
    rf"(?:could|should|might|must)(?='ve{_END})|(?:{_TAKES_NOT})(?=nt{_END})",
    rf"can(?=not{_END})|gon(?=na{_END})|got(?=ta{_END})",
    rf"(?:n't|'(?:s|m|d|ll|re|ve|em|cause|cos|bout)|(?:doin|goin|nothin|somethin|ol)'){_END}",
    # Any other word runs through inner marks (o'clock, 7:30), but stops before n't and 's.
    rf"{_LETTER}(?:(?!(?:n't|'s){_END})(?:{_LETTER}|[.'&@](?={_LETTER})|:(?=\d)))*",
    r"\S",
]


def with_gpt1_words(tokenizer: Tokenizer) -> Tokenizer:
    """A copy that cuts words by these rules. Its vocabulary and merges are unchanged."""
    tokenizer = Tokenizer.from_str(tokenizer.to_str())
    repairs = [normalizers.Replace(Regex(old), new) for old, new in _REPLACEMENTS.items()]
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFC(), *repairs, normalizers.Lowercase()]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex("|".join(_WORDS)), "removed", invert=True)
    return tokenizer


def with_bert_words(tokenizer: Tokenizer) -> Tokenizer:
    """A copy that cuts words as transformers does for GPT-1."""
    tokenizer = Tokenizer.from_str(tokenizer.to_str())
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


def is_gpt1_vocabulary(tokenizer: Tokenizer) -> bool:
    """Whether this is OpenAI's. No vocabulary learnt from BERT's words has either token."""
    return all(tokenizer.token_to_id(word + END_OF_WORD) is not None for word in ("n't", "\n"))
