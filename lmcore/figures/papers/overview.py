"""The three papers in one picture. It needs no PyTorch, so that a first page can show at once."""

from lmcore.errors import InputError
from lmcore.figures.chart import short_count
from lmcore.figures.reading import legible
from lmcore.figures.widget import Widget
from lmcore.models.config import BERT_BASE, GPT1, ROBERTA_BASE
from lmcore.models.parameters import count_parameters

MAX_WORDS = 8
_PAPERS = [
    ("Radford et al., 2018", "Pre-train, then fine-tune", GPT1, None),
    ("Devlin et al., 2019", "Read in both directions", BERT_BASE, "[MASK]"),
    ("Liu et al., 2019", "Train BERT better", ROBERTA_BASE, "<mask>"),
]
# As the papers report them.
_SETTINGS = {
    "Attention": ("left to right", "both directions", "both directions"),
    "Predicts": ("the next token", "masked tokens, next sentence", "masked tokens"),
    "Masks": ("none", "drawn once", "drawn every time"),
    "Tokenizer": ("BPE", "WordPiece", "byte-level BPE"),
    "Text": ("books", "books and Wikipedia", "those, news and web: 160 GB"),
    "Batch": ("64 sequences", "256 sequences", "8K sequences"),
}


def three_papers(sentence: str = "she opened the door and went in") -> Widget:
    """What each model sees when it guesses one word, and what changed from paper to paper."""
    words = [legible(word) for word in sentence.split()[:MAX_WORDS]]
    if len(words) < 2:
        raise InputError("The picture needs two words at least. Give a longer sentence.")
    papers = []
    for number, (authors, idea, config, mask) in enumerate(_PAPERS):
        facts = {name: values[number] for name, values in _SETTINGS.items()}
        facts["Vocabulary"] = f"{config.vocab_size:,}"
        facts["Parameters"] = short_count(count_parameters(config).total)
        papers.append(
            {"title": config.traits.title, "authors": authors, "idea": idea, "mask": mask}
            | {"colour": config.family, "facts": facts}
        )
    description = (
        "GPT-1 guesses a word from the words before it. BERT and RoBERTa replace it with a mask "
        "token and guess it from both sides."
    )
    note = (
        "▸ marks a change from the paper before. The settings are the papers' own. Parameters are "
        "counted for the base size, with the pre-training heads."
    )
    return Widget("three_papers", description, {"words": words, "papers": papers, "notes": [note]})
