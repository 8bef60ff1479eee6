"""BERT's three experiments. The published numbers are from its tables 5, 6 and 8."""

from lmcore.experiments.design.declarations import Arm, Claim, Experiment
from lmcore.objectives.masking import Masking

TASKS = ("commas", "commas-frozen", "order-frozen", "era-frozen")
_MIXES = ("80/10/10", "100/0/0", "80/0/20", "80/20/0", "0/20/80", "0/0/100")
_OBJECTIVES = ("masked LM with NSP", "masked LM", "left to right")


def _mix(name: str) -> Arm:
    """The name is mask/keep/random, in the order of the paper's table."""
    mask, keep, random = (int(share) / 100 for share in name.split("/"))
    return Arm(name, masking=Masking(mask=mask, keep=keep, random=random))


def _column(arms: tuple[str, ...], *scores: float) -> dict[str, float]:
    return dict(zip(arms, scores, strict=True))


_SIZES = ("half the layers", "standard", "twice the layers, wider")

EXPERIMENTS = (
    Experiment(
        name="objective",
        title="Masked LM with NSP, without it, and left to right",
        paper="BERT",
        source="table 5",
        arms=(
            Arm("masked LM with NSP", format="segment-pair"),
            Arm("masked LM"),
            Arm("left to right", format="contiguous"),
        ),
        held_equal="The architecture, the vocabulary, the text and the tokens read.",
        measures=(*TASKS, "next-sentence"),
        claims=(
            Claim(
                "Tagging needs both directions", "commas", "masked LM", "left to right", "SQuAD F1"
            ),
            Claim(
                "Both directions help with a sentence",
                "order-frozen",
                "masked LM",
                "left to right",
                "MNLI-m",
            ),
            Claim(
                "Next-sentence prediction helps",
                "order-frozen",
                "masked LM with NSP",
                "masked LM",
                "MNLI-m",
                provided=("masked LM with NSP", "next-sentence"),
            ),
        ),
        published={
            "MNLI-m": _column(_OBJECTIVES, 84.4, 83.9, 82.1),
            "QNLI": _column(_OBJECTIVES, 88.4, 84.9, 84.3),
            "MRPC": _column(_OBJECTIVES, 86.7, 86.5, 77.5),
            "SQuAD F1": _column(_OBJECTIVES, 88.5, 87.9, 77.8),
        },
        caveat="Without NSP our input is no longer a pair. None of our tasks has pairs, which is "
        "where the paper saw most gain from NSP.",
    ),
    Experiment(
        name="masking-mix",
        title="The six mixes of mask, keep and random",
        paper="BERT",
        source="table 8",
        arms=tuple(map(_mix, _MIXES)),
        held_equal="Everything but what is done to a target. 15% of the tokens are targets.",
        measures=TASKS,
        claims=(
            Claim(
                "Always using [MASK] hurts frozen features",
                "commas-frozen",
                "80/10/10",
                "100/0/0",
                "NER, frozen",
            ),
            Claim(
                "Always using a random token hurts", "order-frozen", "80/10/10", "0/0/100", "MNLI"
            ),
        ),
        published={
            "MNLI": _column(_MIXES, 84.2, 84.3, 84.1, 84.4, 83.7, 83.6),
            "NER, fine-tuned": _column(_MIXES, 95.4, 94.9, 95.2, 95.2, 94.8, 94.9),
            "NER, frozen": _column(_MIXES, 94.9, 94.0, 94.6, 94.7, 94.6, 94.6),
        },
        caveat="Arms are named mask/keep/random. No loss is shown, because any one way of masking "
        "the test would favour the arm that was trained on it.",
    ),
    Experiment(
        name="model-size",
        title="Model size",
        paper="BERT",
        source="table 6",
        arms=(
            Arm("half the layers", depth=0.5),
            Arm("standard"),
            Arm("twice the layers, wider", depth=2, width=1.5, rate=2 / 3),
        ),
        held_equal="The text, the tokens, the batch and the vocabulary.",
        measures=("masked-loss", *TASKS),
        claims=(
            Claim(
                "A larger model predicts better",
                "masked-loss",
                "twice the layers, wider",
                "half the layers",
                "Perplexity",
            ),
            Claim(
                "A larger model transfers better",
                "order-frozen",
                "twice the layers, wider",
                "half the layers",
                "MNLI-m",
            ),
        ),
        published={
            "Perplexity": _column(_SIZES, 4.68, 3.99, 3.23),
            "MNLI-m": _column(_SIZES, 81.9, 84.4, 86.6),
            "MRPC": _column(_SIZES, 84.8, 86.7, 87.8),
        },
        caveat="The paper's rows are 6 and 12 layers of width 768, and 24 of 1,024. Our wider "
        "model's rate falls in proportion to its width.",
    ),
)
