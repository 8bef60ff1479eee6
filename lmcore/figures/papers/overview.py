"""The three papers in one picture. It needs no PyTorch, so that a first page can show at once."""

import re

from lmcore.errors import InputError
from lmcore.figures.chart import short_count
from lmcore.figures.reading import legible
from lmcore.figures.widget import Widget
from lmcore.messages import Text
from lmcore.models.config import BERT_BASE, GPT1, ROBERTA_BASE
from lmcore.models.parameters import count_parameters

MAX_WORDS = 8
_WORD = re.compile(r"[\u3400-\u9fff]|[^\s\u3400-\u9fff]+")  # In Chinese, a character.
_PAPERS = [
    ("Radford et al., 2018", Text("Pre-train, then fine-tune"), GPT1, None),
    ("Devlin et al., 2019", Text("Read in both directions"), BERT_BASE, "[MASK]"),
    ("Liu et al., 2019", Text("Train BERT better"), ROBERTA_BASE, "<mask>"),
]
# As the papers report them.
_SETTINGS: dict[str, tuple[str, ...]] = {
    Text("Attention"): (Text("left to right"), Text("both directions"), Text("both directions")),
    Text("Predicts"): (
        Text("the next token"),
        Text("masked tokens, next sentence"),
        Text("masked tokens"),
    ),
    Text("Masks"): (Text("none"), Text("drawn once"), Text("drawn every time")),
    Text("Tokenizer"): ("BPE", "WordPiece", Text("byte-level BPE")),
    Text("Training text"): (
        Text("books"),
        Text("books and Wikipedia"),
        Text("those, news and web: 160 GB"),
    ),
    Text("Batch"): (Text("64 sequences"), Text("256 sequences"), Text("8K sequences")),
}


def three_papers(sentence: str = "she opened the door and went in") -> Widget:
    """What each model sees when it guesses one word, and what changed from paper to paper."""
    words = [legible(word) for word in _WORD.findall(sentence)[:MAX_WORDS]]
    if len(words) < 2:
        raise InputError(Text("The picture needs two words at least. Give a longer sentence."))
    papers = []
    for number, (authors, idea, config, mask) in enumerate(_PAPERS):
        facts = {name: values[number] for name, values in _SETTINGS.items()}
        facts[Text("Vocabulary")] = f"{config.vocab_size:,}"
        facts[Text("Parameters")] = short_count(count_parameters(config).total)
        papers.append(
            {"title": config.traits.title, "authors": authors, "idea": idea, "mask": mask}
            | {"colour": config.family, "facts": facts}
        )
    description = Text(
        "GPT-1 guesses a word from the words before it. BERT and RoBERTa replace it with a mask "
        "token and guess it from both sides."
    )
    note = Text(
        "▸ marks a change from the paper before. The settings are the papers' own. Parameters are "
        "counted for the base size, with the pre-training heads."
    )
    data = {"words": words, "papers": papers, "headings": {name: name for name in facts}}
    return Widget("three_papers", description, data | {"notes": [note]})
