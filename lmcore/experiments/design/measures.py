"""The names of what a run can be scored on. `running/scoring.py` computes them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    title: str  # Shown to readers. Records and claims use the key in `MEASURES`.
    meaning: str
    unit: str = "%"  # "%" for a fraction that is shown as a percentage, or "nats".
    lower_is_better: bool = False

    @property
    def factor(self) -> int:
        return 100 if self.unit == "%" else 1

    @property
    def digits(self) -> int:
        return 1 if self.unit == "%" else 3


_ERA = "Accuracy at telling which of four eras a sentence is from"
_COMMAS = "Average precision at finding the words that had a comma after them"
_FROZEN = ", with a linear layer on the frozen model."
MEASURES = {
    "era": Measure("Era", f"{_ERA}, after fine-tuning."),
    "commas": Measure("Commas", f"{_COMMAS}, after fine-tuning."),
    "era-frozen": Measure("Era, frozen", _ERA + _FROZEN),
    "commas-frozen": Measure("Commas, frozen", _COMMAS + _FROZEN),
    "order-frozen": Measure(
        "Word order, frozen", "Accuracy at telling whether four words were reversed" + _FROZEN
    ),
    "masked-loss": Measure(
        "Masked-LM loss", "The loss on the same test sequences and masks.", "nats", True
    ),
    "next-token-loss": Measure("Next-token loss", "The loss on the same test text.", "nats", True),
    "next-sentence": Measure("NSP", "Next-sentence accuracy, on the same segment pairs."),
    "zero-shot": Measure("Zero-shot", "Mean accuracy on three two-way choices, with no training."),
    "zero-shot-setbacks": Measure(
        "Zero-shot setbacks",
        "The falls in zero-shot accuracy from each eighth of the run to the next, added up.",
        lower_is_better=True,
    ),
}
# A model on the plateau ignores word order, so shuffling its input costs it nothing.
MIN_CONTEXT_GAIN = 0.5
