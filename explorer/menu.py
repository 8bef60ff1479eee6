"""The pages, in the order of the menu."""

from dataclasses import dataclass

from lmcore.messages import Text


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
    Page("home", Text("Home"), "home", "why-pretrain"),
    Page(
        "masks",
        Text("Attention masks"),
        "grid_on",
        "attention",
        Text("Which tokens may a token look at?"),
    ),
    Page(
        "masking",
        Text("Masking"),
        "password",
        "masked-lm",
        Text("How does BERT make a puzzle out of text?"),
    ),
    Page(
        "parameters",
        Text("Parameters"),
        "bar_chart",
        "parameters",
        Text("Where do a model's weights go?"),
    ),
    Page(
        "tokenizers",
        Text("Tokenizers"),
        "content_cut",
        "tokenizers",
        Text("How does text become numbers?"),
    ),
    Page(
        "inputs", Text("Inputs"), "view_week", "bert-inputs", Text("What goes into one sequence?")
    ),
    Page(
        "inside",
        Text("Inside the model"),
        "hub",
        "block",
        Text("What has each attention head learnt?"),
    ),
    Page(
        "predict",
        Text("Predict"),
        "edit_note",
        "side-by-side",
        Text("How do the three fill one blank?"),
    ),
    Page(
        "learning",
        Text("Watch it learn"),
        "play_circle",
        "gpt-pretraining",
        Text("What is learnt first?"),
    ),
    Page(
        "experiments", Text("Experiments"), "science", "side-by-side", Text("Which claims hold up?")
    ),
]


def page_named(name: str) -> Page:
    return next(page for page in PAGES if page.name == name)
