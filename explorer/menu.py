"""The pages, in the order of the menu."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    name: str  # Of its script, and of its address.
    title: str
    symbol: str
    chapter: str  # The page of the book that explains it.
    question: str = ""  # What the page answers, for the home page.

    @property
    def script(self) -> str:
        return f"views/{self.name}.py"

    @property
    def icon(self) -> str:
        return f":material/{self.symbol}:"


PAGES = [
    Page("home", "Home", "home", "why-pretrain"),
    Page("masks", "Attention masks", "grid_on", "attention", "Which tokens may a token look at?"),
    Page("masking", "Masking", "password", "masked-lm", "How does BERT make a puzzle out of text?"),
    Page("parameters", "Parameters", "bar_chart", "parameters", "Where do a model's weights go?"),
    Page("tokenizers", "Tokenizers", "content_cut", "tokenizers", "How does text become numbers?"),
    Page("inputs", "Inputs", "view_week", "bert-inputs", "What goes into one sequence?"),
    Page("inside", "Inside the model", "hub", "block", "What has each attention head learnt?"),
    Page("predict", "Predict", "edit_note", "side-by-side", "How do the three fill one blank?"),
    Page("learning", "Watch it learn", "play_circle", "gpt-pretraining", "What is learnt first?"),
    Page("experiments", "Experiments", "science", "side-by-side", "Which claims hold up?"),
]
