"""GPT-1's five experiments. The published numbers are from its table 5."""

from dataclasses import replace

from lmcore.experiments.design.declarations import Arm, Claim, Experiment

# Twice the layers, so that there are some to leave out. Every token is a target, so fewer serve.
GPT = Arm("Transformer", family="gpt", depth=2, duration=0.5)
LSTM = replace(GPT, name="LSTM", lstm=True, depth=1)
# The course's starting weights with next to no training, to show what those alone are worth.
HEAD_START = replace(GPT, name="head start only", duration=1e-6, rate=1e-6)
_HEAD_START_NOTE = (
    "Pre-training begins from the course's head start, in which heads lean towards neighbours, "
    "and new blocks don't. “Head start only” shows how much of a gain is due to that."
)
TASKS = ("era", "commas")
_TABLE_5 = {
    "full": {"Mean of 8 tasks": 74.7, "CoLA": 45.4, "SST-2": 91.3, "MNLI": 81.8},
    "no pre-training": {"Mean of 8 tasks": 59.9, "CoLA": 18.9, "SST-2": 84.0, "MNLI": 75.7},
    "no auxiliary loss": {"Mean of 8 tasks": 75.0, "CoLA": 47.9, "SST-2": 92.0, "MNLI": 81.1},
    "LSTM": {"Mean of 8 tasks": 69.1, "CoLA": 30.3, "SST-2": 90.5, "MNLI": 73.7},
}


def _table_5(full: str, other: str) -> dict[str, dict[str, float]]:
    columns = _TABLE_5["full"].items()
    return {column: {full: score, other: _TABLE_5[other][column]} for column, score in columns}


EXPERIMENTS = (
    Experiment(
        name="pretraining",
        title="Pre-training or none",
        paper="GPT-1",
        source="table 5",
        arms=(
            replace(GPT, name="pre-trained"),
            replace(GPT, name="no pre-training", pretrained=False),
            HEAD_START,
        ),
        held_equal="The architecture, the labelled examples and the fine-tuning recipe.",
        measures=TASKS,
        claims=(
            Claim(
                "Pre-training helps with syntax",
                "commas",
                "pre-trained",
                "no pre-training",
                "CoLA",
            ),
            Claim(
                "Pre-training helps to classify a sentence",
                "era",
                "pre-trained",
                "no pre-training",
                "SST-2",
            ),
            Claim(
                "Pre-training adds to our head start", "commas", "pre-trained", "head start only"
            ),
        ),
        published=_table_5("pre-trained", "no pre-training"),
        caveat=f"{_HEAD_START_NOTE} The fine-tuning recipe is not retuned for random weights, "
        "which widens the gap.",
    ),
    Experiment(
        name="auxiliary-loss",
        title="The auxiliary loss, or none",
        paper="GPT-1",
        source="table 5",
        arms=(
            replace(GPT, name="auxiliary loss"),
            replace(GPT, name="no auxiliary loss", auxiliary_weight=0),
        ),
        held_equal="The pre-trained weights, the labelled examples and their order.",
        measures=TASKS,
        claims=(
            Claim(
                "A small task does better without the auxiliary loss",
                "era",
                "no auxiliary loss",
                "auxiliary loss",
                "SST-2",
            ),
        ),
        published=_table_5("auxiliary loss", "no auxiliary loss"),
        caveat="The paper found the loss useful on large data sets, and all of ours are small.",
    ),
    Experiment(
        name="lstm",
        title="Transformer or LSTM",
        paper="GPT-1",
        source="table 5",
        arms=(GPT, LSTM),
        held_equal="The text, the tokens, the vocabulary, and both recipes.",
        measures=(*TASKS, "next-token-loss"),
        claims=(
            Claim(
                "A Transformer transfers better than an LSTM",
                "commas",
                "Transformer",
                "LSTM",
                "CoLA",
            ),
        ),
        published=_table_5("Transformer", "LSTM"),
        caveat="The LSTM has the paper's ratio of units to width, which gives it nearly as many "
        "weights as our Transformer. The rate and the head start are made for the Transformer.",
    ),
    Experiment(
        name="layers",
        title="How many layers are transferred",
        paper="GPT-1",
        source="figure 2, left",
        arms=(
            replace(GPT, name="embeddings only", transferred_layers=0),
            replace(GPT, name="a quarter", transferred_layers=0.25),
            replace(GPT, name="half", transferred_layers=0.5),
            replace(GPT, name="three quarters", transferred_layers=0.75),
            replace(GPT, name="every layer"),
            HEAD_START,
        ),
        held_equal="The depth, the pre-trained weights and the fine-tuning recipe.",
        measures=TASKS,
        claims=(
            Claim(
                "Layers transfer, not just embeddings", "commas", "every layer", "embeddings only"
            ),
            Claim("The upper layers add to the lower", "commas", "every layer", "half"),
        ),
        caveat=f"The paper draws a curve, with a gain of up to 9% on MNLI. {_HEAD_START_NOTE}",
    ),
    Experiment(
        name="zero-shot",
        title="Zero-shot scores along pre-training",
        paper="GPT-1",
        source="figure 2, right",
        arms=(GPT, LSTM, replace(GPT, name="Transformer, a tenth as long", duration=0.05)),
        held_equal="The text, the vocabulary, the recipe and the questions.",
        measures=("zero-shot", "zero-shot-setbacks"),
        claims=(
            Claim(
                "Zero-shot scores rise with pre-training",
                "zero-shot",
                "Transformer",
                "Transformer, a tenth as long",
            ),
            Claim(
                "A Transformer's rise is steadier than an LSTM's",
                "zero-shot-setbacks",
                "Transformer",
                "LSTM",
            ),
        ),
        caveat="The paper draws curves and gives no table. Ours use its methods for CoLA, DPRD "
        "and RACE, on easier questions.",
    ),
)
