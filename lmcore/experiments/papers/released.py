"""Three experiments on the weights that the papers' authors released."""

from dataclasses import replace

from lmcore.experiments.design.declarations import Arm, Claim, Experiment
from lmcore.experiments.design.measures import SERIES
from lmcore.experiments.papers.gpt import table_5
from lmcore.messages import Text

GPT1 = Arm("GPT-1", family="gpt", weights="openai-community/openai-gpt")
BERT = Arm("BERT-base", weights="google-bert/bert-base-uncased")
ROBERTA = Arm("RoBERTa-base", weights="FacebookAI/roberta-base")
_COURSE = Arm("course-roberta", weights="course-roberta")


def _points(*series: str) -> tuple[str, ...]:
    return tuple(measure for name in series for measure in SERIES[name].points.values())


EXPERIMENTS = (
    Experiment(
        name="labels",
        title=Text("What pre-training buys: score against the number of labels"),
        paper="GPT-1",
        source=Text("table 5"),
        arms=(
            ROBERTA,
            BERT,
            GPT1,
            Arm(Text("Google's tiny BERT"), weights="google/bert_uncased_L-2_H-128_A-2"),
            _COURSE,
            Arm(Text("linear model on words"), linear=True),
            replace(BERT, name=Text("BERT-base, random"), pretrained=False),
            replace(_COURSE, name=Text("course size, random"), pretrained=False),
        ),
        held_equal=Text(
            "The labelled examples, the test, and the linear layer that reads a model."
        ),
        measures=_points("sst2-labels", "pos-labels"),
        claims=(
            Claim(
                Text("The gain is from pre-training, not from the architecture"),
                "sst2-labels-256",
                "BERT-base",
                "BERT-base, random",
            ),
            Claim(
                Text("With few labels, GPT-1 beats a linear model"),
                "sst2-labels-256",
                "GPT-1",
                "linear model on words",
            ),
            Claim(
                Text("Even a little pre-training teaches parts of speech"),
                "pos-labels-25",
                "course-roberta",
                "course size, random",
            ),
        ),
        caveat=Text(
            "The models are frozen, and the paper fine-tunes its own on every label. Each has one "
            "set of weights, so a seed here draws the labels and nothing else."
        ),
    ),
    Experiment(
        name="gpt1-ablations",
        title=Text("GPT-1's ablations, on GPT-1"),
        paper="GPT-1",
        source=Text("table 5 and figure 2"),
        arms=(
            replace(GPT1, name=Text("every layer")),
            replace(GPT1, name=Text("no auxiliary loss"), auxiliary_weight=0),
            replace(GPT1, name=Text("half"), transferred_layers=0.5),
            replace(GPT1, name=Text("embeddings only"), transferred_layers=0),
            replace(GPT1, name=Text("no pre-training"), pretrained=False),
        ),
        held_equal=Text("The architecture, the labelled examples and their order."),
        measures=("pos-64",),
        claims=(
            Claim(
                Text("Pre-training helps GPT-1 itself"),
                "pos-64",
                "every layer",
                "no pre-training",
                "CoLA",
            ),
            Claim(
                Text("On a small task, GPT-1 does better without the auxiliary loss"),
                "pos-64",
                "no auxiliary loss",
                "every layer",
                "CoLA",
            ),
            Claim(
                Text("GPT-1's layers transfer, not just its embeddings"),
                "pos-64",
                "every layer",
                "embeddings only",
            ),
        ),
        published=table_5("every layer", "no auxiliary loss", "no pre-training"),
        caveat=Text(
            "All 117M weights are fine-tuned, on 64 sentences where the paper's smallest task has "
            "2,500. The control gets twice the epochs, and a rate that is tuned for it."
        ),
    ),
    Experiment(
        name="frozen-layers",
        title=Text("GPT-1, BERT and RoBERTa, frozen, layer by layer"),
        paper="BERT",
        source=Text("table 1, with RoBERTa's table 8"),
        arms=(ROBERTA, BERT, GPT1),
        held_equal=Text("The depth, the width, the labelled examples and the linear layer."),
        measures=_points("sst2-layers", "pos-layers"),
        claims=(
            Claim(
                Text("BERT classifies a sentence better than GPT-1"),
                "sst2-layers-11",
                "BERT-base",
                "GPT-1",
                "SST-2 test",
            ),
            Claim(Text("BERT tags words better than GPT-1"), "pos-layers-11", "BERT-base", "GPT-1"),
            Claim(
                Text("RoBERTa classifies a sentence better than BERT"),
                "sst2-layers-11",
                "RoBERTa-base",
                "BERT-base",
                "SST-2 dev",
            ),
        ),
        published={
            Text("SST-2 test"): {"GPT-1": 91.3, "BERT-base": 93.5},
            Text("SST-2 dev"): {"BERT-base": 92.7, "RoBERTa-base": 94.8},
        },
        caveat=Text(
            "Layer 0 is the embeddings. The claims are on layer 11, the best single layer in "
            "BERT's table 7. The models also differ in their text, and the papers fine-tune them."
        ),
    ),
)
