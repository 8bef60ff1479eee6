"""RoBERTa's five experiments. The published numbers are from its tables 1 to 4."""

from lmcore.experiments.design.declarations import Arm, Claim, Experiment
from lmcore.experiments.papers.bert import TASKS

EPOCHS = 20  # Masks can repeat only if the text does. The paper's ablations have about 40.
_FORMATS = ("segment-pair", "sentence-pair", "full-sentences", "doc-sentences")

EXPERIMENTS = (
    Experiment(
        name="dynamic-masking",
        title="Static or dynamic masking",
        paper="RoBERTa",
        source="table 1",
        arms=(
            Arm("static, one copy", epochs=EPOCHS, static_copies=1),
            Arm("static, ten copies", epochs=EPOCHS, static_copies=10),
            Arm("dynamic", epochs=EPOCHS),
        ),
        held_equal=f"The tokens, and a text that is cut down so that they read it {EPOCHS} times.",
        measures=("masked-loss", *TASKS),
        claims=(
            Claim(
                "Dynamic masks edge out ten static ones",
                "commas",
                "dynamic",
                "static, ten copies",
                "SQuAD 2.0",
            ),
            Claim(
                "One static mask is too few",
                "masked-loss",
                "static, ten copies",
                "static, one copy",
            ),
        ),
        published={
            "SQuAD 2.0": {"static, ten copies": 78.3, "dynamic": 78.7},
            "MNLI-m": {"static, ten copies": 84.3, "dynamic": 84.0},
            "SST-2": {"static, ten copies": 92.5, "dynamic": 92.9},
        },
        caveat="The paper has no run with one copy: it gives that as the reason for BERT's ten.",
    ),
    Experiment(
        name="formats",
        title="The four input formats",
        paper="RoBERTa",
        source="table 2",
        arms=tuple(Arm(format, format=format) for format in _FORMATS),
        held_equal="The text, and the tokens in the run and in each batch.",
        measures=(*TASKS, "masked-loss", "next-sentence"),
        claims=(
            Claim(
                "Single sentences hurt", "order-frozen", "segment-pair", "sentence-pair", "MNLI-m"
            ),
            Claim(
                "Dropping NSP helps a little",
                "order-frozen",
                "full-sentences",
                "segment-pair",
                "MNLI-m",
                provided=("segment-pair", "next-sentence"),
            ),
            Claim(
                "Staying in one document helps a little",
                "commas",
                "doc-sentences",
                "full-sentences",
                "SQuAD 2.0",
            ),
        ),
        published={
            "SQuAD 2.0": dict(zip(_FORMATS, (78.7, 76.2, 79.1, 79.7), strict=True)),
            "MNLI-m": dict(zip(_FORMATS, (84.0, 82.9, 84.7, 84.7), strict=True)),
            "RACE": dict(zip(_FORMATS, (64.2, 63.0, 64.8, 65.6), strict=True)),
        },
        caveat="Our tasks have one sentence each, so they ask nothing of a long context. The loss "
        "is on full-sentences for every arm, which favours those without pairs. Our documents "
        "are long, so the last two arms differ in few sequences.",
    ),
    Experiment(
        name="batch-size",
        title="Batch size, at equal tokens",
        paper="RoBERTa",
        source="table 3",
        arms=(
            Arm("an eighth", batch=1 / 8, rate=0.5, retune_rate=True),
            Arm("standard", rate=2, retune_rate=True),
            Arm("four times", batch=4, rate=2, retune_rate=True),
        ),
        held_equal="The text and the tokens. The rate is tuned for each batch.",
        measures=("masked-loss", *TASKS),
        claims=(
            Claim(
                "Eight times the batch predicts better",
                "masked-loss",
                "standard",
                "an eighth",
                "Perplexity",
            ),
            Claim(
                "32 times the batch still does",
                "masked-loss",
                "four times",
                "an eighth",
                "Perplexity",
            ),
        ),
        published={
            "Perplexity": {"an eighth": 3.99, "standard": 3.68, "four times": 3.77},
            "MNLI-m": {"an eighth": 84.7, "standard": 85.2, "four times": 84.6},
        },
        caveat="The paper's batches are 256, 2K and 8K sequences. Ours are in the same proportion, "
        "but far smaller, and even its largest batch has 31,000 steps to learn in.",
    ),
    Experiment(
        name="more-data",
        title="More text, and longer training",
        paper="RoBERTa",
        source="table 4",
        arms=(
            Arm("no pre-training", pretrained=False),
            Arm("a little text", epochs=EPOCHS),
            Arm("all the text"),
            Arm("all the text, longer", duration=2),
        ),
        held_equal="The model and the batch. The longer run has twice the tokens of the others.",
        measures=("masked-loss", *TASKS),
        claims=(
            Claim(
                "More text helps at equal steps",
                "order-frozen",
                "all the text",
                "a little text",
                "MNLI-m",
            ),
            Claim(
                "Longer training helps further",
                "order-frozen",
                "all the text, longer",
                "all the text",
                "MNLI-m",
            ),
        ),
        published={
            "SQuAD 2.0": {
                "a little text": 87.3,
                "all the text": 87.7,
                "all the text, longer": 88.7,
            },
            "MNLI-m": {"a little text": 89.0, "all the text": 89.3, "all the text, longer": 90.0},
        },
        caveat="The paper goes from 16 GB to 160 GB, which also adds new kinds of text, and its "
        "longer run here has three times the steps.",
    ),
    Experiment(
        name="tokenizer",
        title="WordPiece or byte-level BPE",
        paper="RoBERTa",
        source="section 4.4",
        arms=(Arm("WordPiece"), Arm("byte-level BPE", tokenizer="roberta")),
        held_equal="The size of the vocabulary, the text and the tokens read.",
        measures=TASKS,
        claims=(Claim("Bytes are slightly worse", "order-frozen", "WordPiece", "byte-level BPE"),),
        caveat="The paper gives no numbers. Our WordPiece is uncased and the bytes keep case, so "
        "equal tokens hold a little less text.",
    ),
)
